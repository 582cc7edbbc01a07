"""What every mixture and chain has: the parameters of its emissions and of online EM, inference, and streams."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from bregman_seg.chains.base import ChainSpec
from bregman_seg.learning import passes
from bregman_seg.learning.corpus import Part
from bregman_seg.learning.learner import EMLearner
from bregman_seg.learning.model import Model
from bregman_seg.learning.specification import Specification
from bregman_seg.models import saving
from bregman_seg.models.base import SequenceModel
from bregman_seg.models.em_stream import EMStream
from bregman_seg.models.inputs import Domain, Input, read_input, refuse_positional_lengths
from bregman_seg.models.settings import (
    check_size,
    is_auto,
    read_fixed,
    read_online_options,
    read_size,
    read_specification,
)
from bregman_seg.parameters import check_integer
from bregman_seg.state import Fields, State, attributes

MAX_SAMPLE = 2**30  # entries: 8 GB
MOST_BORN = 32  # labels that n_states="auto" keeps room for in a stream
REPORTS = ("labels", "lower_bounds", "lower_bound", "n_iter", "converged")


@dataclass(eq=False, repr=False, kw_only=True)
class ProbabilisticModel(SequenceModel):
    """A subclass adds the parameters of its chain, names the chain in ``_chain``, and takes a `fit` from ``fitting``.

    The fitted attributes are copies: changing one changes nothing.
    """

    divergence: Any = "squared_euclidean"
    concentration: float | str = "auto"
    allow_missing: bool = False
    prior_strength: float = 0.1
    reg_covar: float | str = "auto"
    fixed: Any = ()
    means_init: Any = None
    covariances_init: Any = None
    step_exponent: float = 0.85
    burn_in: int | str = "auto"
    update_interval: int | str = "auto"
    memory: float | None = None
    births: Any = "auto"
    n_jobs: int | None = None
    random_state: Any = None

    _chain: ClassVar[type[ChainSpec]]
    _learner: EMLearner = field(init=False)
    state_names_: np.ndarray = field(init=False)

    @classmethod
    def from_parameters(
        cls,
        *,
        means: Any,
        startprob: Any = None,
        transmat: Any = None,
        covariances: Any = None,
        durations: Any = None,
        **params: Any,
    ) -> Self:
        """Return a usable model with no fit. A later `fit` starts from these parameters.

        Parameters
        ----------
        means : array of shape (n_states, n_features)
            Each state's mean.
        startprob : array of shape (n_states,), optional
            Even over the states that the topology allows, by default.
        transmat : array of shape (n_states, n_states), optional
            Even over the moves that the topology allows, by default, with states that last 16 frames.
        covariances : array, optional
            For the Gaussian divergences. Squared Euclidean has a variance of 1 unless ``concentration`` is given.
        durations : law or list of laws, optional
            For a semi-Markov model.
        **params
            Other parameters of the estimator.
        """
        given = {"n_states": len(means), "startprob_init": startprob, "transmat_init": transmat}
        if durations is not None:
            if "durations" not in cls._chain.parameter_names:
                raise ValueError(f"{cls.__name__} has no durations; use BregmanHSMM or OnlineHSMM.")
            given["duration"] = durations
        return cls(**{"means_init": means, "covariances_init": covariances, **given, **params})._from_given()

    def predict(self, X: Any, *, lengths: Any = None) -> Any:
        """Return the labels of the most probable path (Viterbi).

        `X` and `lengths` are as in `fit`.

        Returns
        -------
        ndarray of shape (n_frames,), or a list of them
            State numbers, or names if ``known_states`` gave any.
        """
        data = self._read(X, lengths)
        return data.gather([self._named(labels) for labels in self._map(passes.decode, data)])

    def predict_proba(self, X: Any, *, lengths: Any = None) -> Any:
        """Return each state's probability at each frame, given the whole sequence. Arguments are as in `predict`."""
        return self._probabilities(passes.smoothed, X, lengths)

    def filter_proba(self, X: Any, *, lengths: Any = None) -> Any:
        """Return each state's probability at each frame, given the frames so far. Arguments are as in `predict`."""
        return self._probabilities(passes.filtered, X, lengths)

    def score_samples(self, X: Any, *, lengths: Any = None) -> Any:
        """Return log p(frame | earlier frames), which is low at an anomaly. Arguments are as in `predict`."""
        data = self._read(X, lengths)
        return data.gather(self._map(passes.log_evidence, data))

    def score(self, X: Any, y: Any = None, *, lengths: Any = None) -> float:
        """Return the log-likelihood per frame. Arguments are as in `predict`, and `y` is ignored.

        **It cannot compare different features, divergences or concentrations**, and neither can `aic` or `bic`: use
        the scorers in :mod:`bregman_seg.metrics` for that. For spectra it is a tempered pseudo-likelihood.
        """
        refuse_positional_lengths(X, y)
        total, n_frames = self._log_likelihood(X, lengths)
        return total / n_frames

    def aic(self, X: Any, *, lengths: Any = None) -> float:
        """Return Akaike's criterion. Lower is better, for the same features, divergence and concentration."""
        return 2 * (self._n_parameters() - self._log_likelihood(X, lengths)[0])

    def bic(self, X: Any, *, lengths: Any = None) -> float:
        """Return the Bayesian criterion. Lower is better, for the same features, divergence and concentration."""
        total, n_frames = self._log_likelihood(X, lengths)
        return self._n_parameters() * float(np.log(n_frames)) - 2 * total

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Draw one sequence. With a tempered concentration the frames are only approximately from the model.

        Parameters
        ----------
        n_samples : int, default=1
            Number of frames.
        random_state : int or RandomState, optional
            By default, the estimator's.

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
        states : ndarray of shape (n_samples,)
        """
        model = self._model
        n_samples = check_integer(n_samples, "n_samples", 1, MAX_SAMPLE // self.n_features_in_)
        rng = check_random_state(self.random_state if random_state is None else random_state)
        states = model.chain.cells().sample(rng.random_sample((n_samples, 2)))
        return model.emissions.sample(states, rng), self._named(model.labels[states])

    @property
    def parameters_(self) -> dict[str, np.ndarray]:
        """The emissions' parameters by name, each with a row for each state."""
        return {name: values[self._shown].copy() for name, values in self._model.emissions.parameters().items()}

    @property
    def means_(self) -> np.ndarray:
        """Each state's mean, of shape (n_states, n_features)."""
        return self._parameter("means", "This family has no parameter called means; see parameters_.")

    @property
    def covariances_(self) -> np.ndarray:
        """Each state's variances or covariance matrix; only the Gaussian divergences have them."""
        return self._parameter("covariances", "Only divergence='gaussian_diag' and 'gaussian_full' have covariances_.")

    @property
    def concentration_(self) -> float:
        """The factor on the divergence in the emissions' exponent."""
        return float(self._model.emissions.concentration)

    @property
    def n_states_(self) -> int:
        """How many labels are in use: those that ``"auto"`` chose, or that a stream has given birth to."""
        check_is_fitted(self)
        return self._learner.n_born

    @property
    def _model(self) -> Model:
        if "_learner" not in vars(self):
            check_is_fitted(self)
        return self._learner.model

    @property
    def _shown(self) -> slice:
        """The hidden states that the user sees: with ``"auto"``, no unborn ones."""
        return slice(int(np.searchsorted(self._model.labels, self._n_features_out)))

    @property
    def _n_features_out(self) -> int:
        return self._learner.n_born if self._is_auto else self._model.n_labels

    @property
    def _is_auto(self) -> bool:
        return is_auto(vars(self).get("n_states"))

    def _parameter(self, name: str, absent: str) -> np.ndarray:
        if name not in (parameters := self._model.emissions.parameters()):
            raise AttributeError(absent)
        return parameters[name][self._shown].copy()

    def _named(self, labels: np.ndarray) -> np.ndarray:
        return self.state_names_[labels] if "state_names_" in vars(self) else labels

    def _read(self, X: Any, lengths: Any) -> Input:
        emissions = self._model.emissions
        return read_input(self, X, Domain(emissions.family, emissions.allow_missing), lengths=lengths)

    def _map(self, function: Callable[[Model, Part], Any], data: Input) -> list[Any]:
        return data.corpus.map(partial(function, self._model))

    def _probabilities(self, function: Callable[[Model, Part], np.ndarray], X: Any, lengths: Any) -> Any:
        data = self._read(X, lengths)
        return data.gather([rows[:, : self._n_features_out] for rows in self._map(function, data)])

    def _transform(self, X: Any, lengths: Any) -> Any:
        return self.predict_proba(X, lengths=lengths)

    def _log_likelihood(self, X: Any, lengths: Any) -> tuple[float, int]:
        data = self._read(X, lengths)
        return sum(self._map(passes.log_likelihood, data)), data.corpus.n_frames

    def _n_parameters(self) -> int:
        born = self._model.take(np.arange(self._learner.n_born_states))
        return born.n_parameters(read_fixed(self.fixed, self._learner.spec))

    def _specification(self, n_labels: int | None = None, *, live: bool = False) -> Specification:
        """Return the checked parameters. The background is the last label, but a cold stream's first."""
        n_labels = n_labels or read_size(vars(self)) or (MOST_BORN if live else 1)
        background = 0 if live and self.means_init is None else n_labels - 1
        return read_specification(vars(self), self._chain, n_labels, background)

    def _retuned(self) -> Specification:
        """Bring what was learned in line with the present parameters, and return its specification."""
        wanted, learned = self._specification(), self._learner.spec
        same_size = self._is_auto or wanted.n_labels == learned.n_labels
        same_substates = wanted.chain.topology.n_substates == learned.chain.topology.n_substates
        if not (same_size and same_substates and type(wanted.family) is type(learned.family)):
            raise ValueError(
                "A fitted model cannot change the number of states or the divergence; fit with warm_start=False."
            )
        read_online_options(vars(self), learned)  # a bad one is refused before anything changes
        self._learner.retune(wanted)
        return self._learner.spec

    def _from_given(self) -> Self:
        spec = self._specification()
        read_online_options(vars(self), spec)
        assert spec.means is not None
        check_size(spec, spec.means.shape[1])
        if not spec.has_emissions:
            raise ValueError(f"divergence={spec.family.name!r} needs covariances.")
        self._learner, self.n_features_in_ = EMLearner.cold(spec), spec.means.shape[1]
        return self

    def _open(self, learn: bool, lag: int) -> EMStream:
        if not self.__sklearn_is_fitted__():
            return EMStream(self, self._specification(live=True), learn, lag)
        return EMStream(self, self._retuned() if learn else self._learner.spec, learn, lag)

    def _learner_for(self, spec: Specification, first: np.ndarray) -> EMLearner:
        """Return the learner for a stream with this first frame."""
        if not self.__sklearn_is_fitted__():
            check_size(spec, first.shape[1])
            self._learner = EMLearner.cold(spec, first)
        return self._learner

    def _to_state(self) -> State:
        if not self.__sklearn_is_fitted__():
            return State({}, {})
        fitted, resume = saving.to_state(self._learner)
        return State(fitted | attributes(self, "state_names", *REPORTS), resume)

    def _from_state(self, fitted: Fields, resume: Fields) -> None:
        self._learner = saving.from_state(fitted, resume, self._chain)
        fitted.restore(self, *REPORTS)
        if "state_names" in fitted:
            self.state_names_ = fitted.array("state_names", (self._learner.n_labels,), "UiO")
