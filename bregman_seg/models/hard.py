"""What the two k-means estimators share: Lloyd's algorithm in ``fit``, and the greedy rule in their streams."""

from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from bregman_seg.emissions import Divergence, get_divergence
from bregman_seg.learning.hard.centres import Centres, generator_of
from bregman_seg.learning.hard.frames import Frames
from bregman_seg.learning.hard.lloyd import Lloyd, Outcome, number_by_appearance, partition_for
from bregman_seg.learning.online.centre_stream import CentreDriver
from bregman_seg.learning.parallel import spread
from bregman_seg.models.base import SequenceModel, next_lineage
from bregman_seg.models.inputs import Domain, Input, read_input, refuse_positional_lengths
from bregman_seg.models.settings import MAX_COMPONENTS, MAX_TABLE, as_array, check_means, check_n_jobs
from bregman_seg.models.streaming import LabelStream
from bregman_seg.parameters import check_flag, check_integer, check_number, check_option
from bregman_seg.rollback import all_or_nothing
from bregman_seg.state import Fields, State, attributes

REPORTS = ("labels", "inertia", "n_iter", "converged")


class HardStream(LabelStream):
    """A stream whose labels are decisions, with no probabilities behind them."""

    _n_labels = 0

    @property
    def confidences(self) -> np.ndarray:
        """1 for each label that the latest call returned."""
        return np.ones(self._n_labels)

    def _nothing(self) -> np.ndarray:
        return self._given(np.empty(0, dtype=np.intp))

    def _given(self, labels: np.ndarray) -> np.ndarray:
        self._n_labels = len(labels)
        return labels


class CentreStream(HardStream):
    """A stream of k-means. The first frame of a cold one makes the centres."""

    def __init__(self, estimator: "HardModel", divergence: Divergence, lag: int, memory: float | None) -> None:
        super().__init__(estimator, Domain(divergence, False), lag)
        self.divergence, self.memory, self.lineage = divergence, memory, 0
        self.driver: CentreDriver | None = None

    def _take(self, X: np.ndarray) -> np.ndarray:
        estimator = self.estimator
        if self.driver is None:
            if not estimator.__sklearn_is_fitted__():
                estimator._learner = estimator._cold(self.divergence, X[:1].astype(np.float64))
            self.lineage, self.driver = estimator._learner.lineage, estimator._driver(int(self.latency), self.memory)
        centres = self._centres()
        if not centres.generator.is_compiled:
            self.divergence.potential(X)  # its own errors come before anything is learned
        return self._given(self.driver.push(centres, X))

    def _flush(self) -> np.ndarray:
        return self._nothing() if self.driver is None else self._given(self.driver.flush(self._centres()))

    def _centres(self) -> Centres:
        if self.estimator._learner.lineage != self.lineage:
            raise ValueError("The estimator was fitted anew while this stream was open; open a new one with stream().")
        return self.estimator._learner


class HardModel(SequenceModel):
    """The methods of k-means. A subclass spells out the parameters, and may put a price on a switch."""

    _sticky: ClassVar[bool] = False
    _most_clusters: ClassVar[int] = MAX_COMPONENTS
    n_clusters: int
    init: Any
    n_init: int
    max_iter: int
    tol: float
    memory: float | None
    warm_start: bool
    n_jobs: int | None
    random_state: Any
    verbose: int

    def fit(self, X: Any, y: Any = None, *, lengths: Any = None) -> Self:
        """Learn the centres from all the frames at once.

        Parameters
        ----------
        X : array of shape (n_frames, n_features), or a list of them
            One sequence or several. A list may also hold paths of .npy files, or functions that return a sequence.
        y : None
            Ignored.
        lengths : list of int, optional
            The lengths of sequences that are stacked in `X`.

        Returns
        -------
        self
        """
        refuse_positional_lengths(X, y)
        with all_or_nothing(self):
            before = vars(self).get("_learner")
            warm = check_flag(self.warm_start, "warm_start") and before is not None
            divergence = self._check_parameters()
            data = read_input(self, X, Domain(divergence, False), lengths=lengths, reset=not warm)
            frames = Frames(data.corpus)
            start = self._warm_centres(divergence) if warm else self._given_centres(divergence)
            outcome = self._optimise(frames, divergence, start)
            self._learner = centres = outcome.centres
            centres.n_seen = centres.born_at = len(frames)
            centres.lineage = next_lineage(before)
            centres.penalty_weight = np.inf if np.any(centres.penalty) else 0.0
            self.reset_stream()
            self.labels_, self.inertia_ = data.gather(frames.split(outcome.labels)), outcome.objective
            self.n_iter_, self.converged_ = outcome.n_iter, outcome.converged
        return self

    def predict(self, X: Any, *, lengths: Any = None) -> Any:
        """Return the labels that cost least under the present centres.

        Parameters
        ----------
        X : array of shape (n_frames, n_features), or a list of them
            One sequence or several.
        lengths : list of int, optional
            The lengths of sequences that are stacked in `X`.

        Returns
        -------
        ndarray of shape (n_frames,), or a list of them
        """
        data, frames = self._read(X, lengths)
        return data.gather(frames.split(partition_for(frames, self._learner, summing=False).labels))

    def score(self, X: Any, y: Any = None, *, lengths: Any = None) -> float:
        """Return minus the total cost of the labels that `predict` gives.

        It cannot compare different features, divergences or penalties, and rises with ``n_clusters``; the scorers in
        :mod:`bregman_seg.metrics` can.

        Parameters
        ----------
        X : array of shape (n_frames, n_features), or a list of them
            One sequence or several.
        y : None
            Ignored.
        lengths : list of int, optional
            The lengths of sequences that are stacked in `X`.

        Returns
        -------
        float
        """
        refuse_positional_lengths(X, y)
        frames = self._read(X, lengths)[1]
        return -partition_for(frames, self._learner, summing=False).objective(self._learner)

    @property
    def cluster_centers_(self) -> np.ndarray:
        """Each cluster's mean, which sums to 1 under ``"kl"``. An unborn cluster shows that of cluster 0."""
        centres = self._fitted()
        return centres.divergence.as_means(centres.averages[centres.standing_in()])

    @property
    def n_clusters_(self) -> int:
        """How many clusters are in use; they come first."""
        return self._fitted().n_born

    @property
    def _n_features_out(self) -> int:
        return len(self._fitted().sizes)

    def _fitted(self) -> Centres:
        check_is_fitted(self)
        return self._learner

    def _read(self, X: Any, lengths: Any) -> tuple[Input, Frames]:
        data = read_input(self, X, Domain(self._fitted().divergence, False), lengths=lengths)
        return data, Frames(data.corpus)

    def _transform(self, X: Any, lengths: Any) -> Any:
        (data, frames), results = self._read(X, lengths), []
        for part in frames.parts:
            X = part.frames()
            results.append(np.empty((len(X), self._n_features_out), dtype=X.dtype))
            for piece, rows in frames.cut(X, 8 * self._n_features_out):
                np.minimum(self._learner.divergences(piece), np.finfo(X.dtype).max, out=results[-1][rows])
        return data.gather(results)

    def _check_parameters(self) -> Divergence:
        check_integer(self.n_clusters, "n_clusters", 1, self._most_clusters)
        if isinstance(self.init, str):
            check_option(self.init, "init, if it is not an array of centres,", ("k-means++", "random", "uniform"))
        check_integer(self.n_init, "n_init", 1, 10_000)
        check_integer(self.max_iter, "max_iter", 1)
        check_number(self.tol, "tol")
        if self.memory is not None:
            check_number(self.memory, "memory", 2, 1e15)
        if not isinstance(self.verbose, bool):
            check_integer(self.verbose, "verbose", 0)
        check_n_jobs(self.n_jobs)
        self._given_penalty()
        return get_divergence(self.divergence)

    def _given_penalty(self) -> float | np.ndarray | None:
        """Return the checked price of a switch, or None if it is left to the data."""
        return 0.0

    def _penalty(self, frames: Frames, divergence: Divergence) -> float | np.ndarray:
        return 0.0

    def _given_centres(self, divergence: Divergence) -> np.ndarray | None:
        """Return the checked `init`, if it is an array. The number of features must be known."""
        shape = (self.n_clusters, self.n_features_in_)
        if shape[0] * shape[1] > MAX_TABLE or shape[1] > divergence.max_features:
            raise ValueError(
                f"{shape[0]:,} clusters of {shape[1]:,} features are past the limit of {MAX_TABLE:,} parameters and "
                f"{divergence.max_features:,} features."
            )
        if isinstance(self.init, str):
            return None
        centres = as_array(self.init, "init")
        if centres.shape != shape:
            raise ValueError(f"init must be a name, or centres of shape {shape}; got shape {centres.shape}.")
        check_means(centres, "init", divergence)
        return centres

    def _warm_centres(self, divergence: Divergence) -> np.ndarray:
        centres = self._learner
        if type(divergence) is not type(centres.divergence) or self.n_clusters != len(centres.sizes):
            raise ValueError("warm_start=True cannot change n_clusters or the divergence; fit with warm_start=False.")
        return centres.averages[centres.standing_in()]

    def _optimise(self, frames: Frames, divergence: Divergence, start: np.ndarray | None) -> Outcome:
        penalty = self._penalty(frames, divergence)
        lloyd = Lloyd(frames, divergence, penalty, self.max_iter, self.tol, _report if self.verbose else None)
        if start is not None:
            return lloyd.run(start)
        attempts = list(enumerate(check_random_state(self.random_state).randint(2**31, size=self.n_init).tolist()))
        restart, outcomes = partial(lloyd.restart, self.n_clusters, self.init), []
        for begin in range(0, len(attempts), 16):  # each outcome holds a label for every frame
            outcomes += spread(restart, attempts[begin : begin + 16], self.n_jobs)
            outcomes = [min(outcomes, key=lambda outcome: outcome.objective)]
        return outcomes[0] if np.ndim(penalty) else number_by_appearance(outcomes[0], frames)

    def _cold(self, divergence: Divergence, first: np.ndarray) -> Centres:
        """Return the centres for a stream with this first frame: the given ones, or else one."""
        given = self._given_centres(divergence)
        if given is None:
            return Centres.unborn(divergence, self.n_clusters, first)
        return Centres.at(divergence, given, divergence.prior_frame(given))

    def _driver(self, lag: int, memory: float | None) -> CentreDriver:
        penalty = self._given_penalty() if memory is not None else self._learner.penalty
        if penalty is not None:
            self._learner.penalty = penalty
        return CentreDriver(self._learner, lag, memory, sticky=self._sticky, measuring=penalty is None)

    def _to_state(self) -> State:
        if not self.__sklearn_is_fitted__():
            return State({}, {})
        centres = self._learner
        fitted = {"cluster_means": centres.averages, "n_clusters": centres.n_born, "switch_penalty": centres.penalty}
        resume = {
            "divergence": centres.divergence.name,
            "cluster_sizes": centres.sizes,
            "pseudo_frame": centres.prior,
            "penalty_weight": centres.penalty_weight,
            "worst_misfit": centres.reach,
            "recent_frames": centres.recent,
            "n_seen": centres.n_seen,
            "last_birth": centres.born_at,
            "next_split_search": centres.split_at,
        }
        return State(fitted | attributes(self, *REPORTS), resume)

    def _from_state(self, fitted: Fields, resume: Fields) -> None:
        divergence, n_features = get_divergence(resume["divergence"]), fitted["n_features_in"]
        means = fitted.doubles("cluster_means", (None, n_features))
        n = check_integer(len(means), "The number of clusters", 1, min(MAX_COMPONENTS, MAX_TABLE // n_features))
        prior, recent = resume.doubles("pseudo_frame", (n_features,)), resume["recent_frames"]
        if recent is not None:
            divergence.check_domain(resume.doubles("recent_frames", (None, n_features)))
        divergence.check_domain(np.vstack([means, prior]))
        is_matrix = isinstance(fitted["switch_penalty"], np.ndarray)
        self._learner = Centres(
            divergence,
            means,
            resume.doubles("cluster_sizes", (n,), 0),
            prior,
            generator_of(divergence, n_features).table(means),
            fitted.count("n_clusters", 1, n),
            penalty=fitted.doubles("switch_penalty", (n, n), 0) if is_matrix else fitted.number("switch_penalty"),
            penalty_weight=np.inf if resume["penalty_weight"] == np.inf else resume.number("penalty_weight"),
            reach=resume.doubles("worst_misfit", (1,), 0),
            n_seen=resume.count("n_seen"),
            born_at=resume.count("last_birth"),
            split_at=resume.count("next_split_search"),
            recent=recent,
        )
        fitted.restore(self, *REPORTS)

    def _open(self, learn: bool, lag: int) -> CentreStream:
        divergence = self._check_parameters()
        if self.__sklearn_is_fitted__():
            divergence = self._learner.divergence
        return CentreStream(self, divergence, lag, float(self.memory or np.inf) if learn else None)


def _report(iteration: int, objective: float) -> None:
    print(f"Iteration {iteration}: inertia {objective:.8g}")
