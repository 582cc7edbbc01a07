"""Fitting, for every probabilistic model: batch EM in ``fit``, and online EM in its streams."""

import warnings
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from bregman_seg.learning import passes
from bregman_seg.learning.batch.em import Fit, Schedule, base_measure, run_em
from bregman_seg.learning.batch.selection import fit_cold
from bregman_seg.learning.batch.warm import retune, taught, warm_model
from bregman_seg.learning.corpus import Corpus
from bregman_seg.learning.model import numbers_by_appearance
from bregman_seg.learning.online.driver import OnlineDriver
from bregman_seg.learning.online.learner import Learner, Pace
from bregman_seg.learning.specification import Blueprint
from bregman_seg.models import saving
from bregman_seg.models.base import next_lineage
from bregman_seg.models.inputs import Domain, Input, read_input, refuse_positional_lengths
from bregman_seg.models.known import all_names, find_background, read_known
from bregman_seg.models.probabilistic import ProbabilisticModel
from bregman_seg.models.settings import (
    check_size,
    is_auto,
    read_blueprint,
    read_fixed,
    read_pace,
    read_restarts,
    read_size,
)
from bregman_seg.models.streaming import LabelStream
from bregman_seg.parameters import check_flag, check_integer, check_number
from bregman_seg.rollback import all_or_nothing
from bregman_seg.state import Fields, State, attributes

REPORTS = ("labels", "lower_bounds", "lower_bound", "n_iter", "converged")
MOST_BORN = 32  # labels that n_states="auto" keeps room for in a stream
_live_settings = attrgetter(
    *("algorithm", "step_exponent", "burn_in", "update_interval", "memory", "fixed"),
    *("divergence", "concentration", "prior_strength", "reg_covar"),
)


class EMStream(LabelStream):
    """A stream of a probabilistic model. The first frame of a cold one makes the learner."""

    def __init__(self, estimator: "EMModel", blueprint: Blueprint, pace: Pace | None, lag: int) -> None:
        super().__init__(estimator, Domain(blueprint.family, blueprint.allow_missing), lag)
        self.blueprint, self.pace = blueprint, pace
        self.driver: OnlineDriver | None = None
        self.settings = estimator._settings()

    @property
    def probabilities(self) -> np.ndarray:
        """The probability of every label, for each frame that the latest call returned."""
        return self._probabilities[:, : self.estimator._n_features_out if len(self._probabilities) else 0]

    def _take(self, X: np.ndarray) -> np.ndarray:
        if self.pace is not None and (settings := self.estimator._settings()) != self.settings:
            self._follow_settings(settings)
        if self.driver is None:
            if not self.estimator.__sklearn_is_fitted__():
                check_size(self.blueprint, X.shape[1])
                self.estimator._learner = Learner.cold(self.blueprint, X[:1].astype(np.float64))
            self.driver = OnlineDriver(self.estimator._learner, self.pace, int(self.latency))
        return self._labels(self._following().push(X))

    def _flush(self) -> np.ndarray:
        return self._nothing() if self.driver is None else self._labels(self._following().flush())

    def _follow_settings(self, settings: tuple) -> None:
        """Take up what ``set_params`` has changed since the last chunk."""
        fresh = self.estimator._open(True, int(self.latency))
        if self.driver is not None and fresh.pace is not None:
            self.driver.set_pace(fresh.pace)
        self.blueprint, self.domain, self.pace, self.settings = fresh.blueprint, fresh.domain, fresh.pace, settings

    def _following(self) -> OnlineDriver:
        """Return the driver, on the estimator's present learner."""
        assert self.driver is not None
        learner = self.estimator._learner
        if learner is not self.driver.learner:
            if learner.lineage != self.driver.learner.lineage:
                raise ValueError(
                    "The estimator was fitted anew while this stream was open; open a new one with stream()."
                )
            self.driver.learner = learner
        return self.driver

    def _labels(self, probabilities: np.ndarray) -> np.ndarray:
        self._probabilities = probabilities
        return self.estimator._named(probabilities.argmax(axis=1))


class EMModel(ProbabilisticModel):
    """The methods that learn. A subclass spells out the parameters, and names its chain in ``_kind``."""

    _kind: ClassVar[str]
    max_iter: int
    tol: float
    verbose: int
    warm_start: bool

    def fit(self, X: Any, y: Any = None, *, lengths: Any = None, known_states: Any = None) -> Self:
        """Learn the parameters by batch EM.

        Parameters
        ----------
        X : array of shape (n_frames, n_features), or a list of them
            One sequence or several. A list may also hold paths of .npy files, or functions that return a sequence;
            these are loaded by the worker that needs them.
        y : None
            Ignored; known labels go in `known_states`.
        lengths : list of int, optional
            The lengths of sequences that are stacked in `X`.
        known_states : array of shape (n_frames,), or a list of them, optional
            State numbers or names, with -1 or None where a frame's, or a whole sequence's, is unknown. Names come back
            from `predict`.

        Returns
        -------
        self
        """
        refuse_positional_lengths(X, y)
        with all_or_nothing(self):
            schedule, restarts = self._schedule(), read_restarts(self)
            warm = check_flag(self.warm_start, "warm_start") and self.__sklearn_is_fitted__()
            blueprint = self._retuned() if warm else self._blueprint()
            data = read_input(
                self, X, Domain(blueprint.family, blueprint.allow_missing), lengths=lengths, reset=not warm
            )
            if not warm:
                self.__dict__.pop("state_names_", None)
            if known_states is not None:
                blueprint, data = self._with_known(blueprint, data, known_states, warm=warm)
            check_size(blueprint, data.corpus.n_features)
            fit = (
                self._refit(data.corpus, schedule, restarts.seeds[0])
                if warm
                else fit_cold(
                    blueprint,
                    data.corpus,
                    schedule,
                    restarts,
                    auto=self._is_auto and not (known_states is not None and _all_known(data)),
                )
            )
            self._keep(blueprint, fit, data, renumber=not (warm or blueprint.is_numbered or known_states is not None))
        if not fit.converged and schedule.tol > 0:
            message = f"EM did not converge in max_iter={self.max_iter} iterations. Raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    @classmethod
    def _from_parameters(cls, **params: Any) -> Self:
        estimator = cls(**params)
        blueprint = estimator._blueprint()
        assert blueprint.means is not None
        check_size(blueprint, blueprint.means.shape[1])
        if blueprint.family.has_covariances and blueprint.covariances is None:
            raise ValueError(f"divergence={blueprint.family.name!r} needs covariances.")
        calibration = blueprint.guess_calibration()
        estimator._learner = Learner.of(blueprint, blueprint.model(blueprint.emissions(calibration), blueprint.chain()))
        estimator.n_features_in_ = blueprint.means.shape[1]
        return estimator

    @property
    def _is_auto(self) -> bool:
        return is_auto(getattr(self, "n_states", None))

    def _blueprint(self, n_labels: int | None = None, *, live: bool = False) -> Blueprint:
        """Return the checked parameters. The background is the last label, but a cold stream's first."""
        n_labels = n_labels or read_size(self, MOST_BORN if live else None)
        blueprint = read_blueprint(self, self._kind, n_labels, 0 if live and self.means_init is None else n_labels - 1)
        read_pace(self)
        return blueprint

    def _schedule(self) -> Schedule:
        verbose = self.verbose is True or (self.verbose is not False and check_integer(self.verbose, "verbose", 0))
        return Schedule(
            check_integer(self.max_iter, "max_iter", 1),
            check_number(self.tol, "tol"),
            read_fixed(self.fixed),
            _report if verbose else None,
        )

    def _with_known(
        self, blueprint: Blueprint, data: Input, known_states: Any, *, warm: bool = False, live: bool = False
    ) -> tuple[Blueprint, Input]:
        known = read_known(
            known_states, data, tuple(self.state_names_.tolist()) if "state_names_" in vars(self) else None
        )
        corpus = data.corpus.knowing(known.labels)
        if not warm:
            free = blueprint.background is not None and not blueprint.is_numbered
            background = find_background(corpus, known.names) if free else None
            if self._is_auto:
                n_labels = max(known.n_labels + (free and background is None), MOST_BORN if live else 1)
                blueprint = self._blueprint(n_labels)
            if background is not None:
                blueprint = replace(blueprint, background=background)
        if known.n_labels > blueprint.n_labels:
            raise ValueError(
                f"known_states needs {known.n_labels} states, but the model has only {blueprint.n_labels}."
            )
        if known.names is not None:
            self.state_names_ = np.array(known.names)
        return blueprint, replace(data, corpus=corpus)

    def _settings(self) -> tuple:
        """Return the parameters that an open stream watches, cheaply and unchecked."""
        return _live_settings(self), getattr(self, "n_states", None) or getattr(self, "n_components", None)

    def _retuned(self) -> Blueprint:
        """Bring what was learned in line with the present parameters, and return its blueprint."""
        wanted, learned = self._blueprint(), self._learner.blueprint
        if (wanted.family.name, wanted.n_substates) != (learned.family.name, learned.n_substates) or not (
            self._is_auto or wanted.n_labels == learned.n_labels
        ):
            raise ValueError(
                "A fitted model cannot change the number of states or the divergence; fit with warm_start=False."
            )
        self._learner = retune(self._learner, wanted)
        return self._learner.blueprint

    def _refit(self, corpus: Corpus, schedule: Schedule, seed: int) -> Fit:
        model = warm_model(self._learner, corpus, seed, auto=self._is_auto)
        return run_em(model, corpus, schedule, base_measure(model, corpus))

    def _keep(self, blueprint: Blueprint, fit: Fit, data: Input, *, renumber: bool) -> None:
        model, statistics = fit.model, fit.statistics
        labels = data.corpus.map(partial(passes.decode, model))
        if renumber:
            numbers = numbers_by_appearance(labels, model.n_labels)
            model, states = model.relabelled(numbers)
            statistics = statistics.take(states)
            for piece in labels:
                numbers.take(piece, out=piece, mode="clip")
        blueprint = replace(blueprint, n_labels=model.n_labels, background=model.background)
        n_frames, lineage = data.corpus.n_frames, next_lineage(vars(self).get("_learner"))
        self._learner = Learner(
            blueprint, model, model.n_labels, statistics, n_seen=n_frames, n_batch=n_frames, lineage=lineage
        )
        self._name_all()
        self.reset_stream()
        self.labels_ = data.gather([self._named(piece) for piece in labels])
        self.lower_bounds_, self.lower_bound_ = fit.lower_bounds, float(fit.lower_bounds[-1])
        self.n_iter_, self.converged_ = len(fit.lower_bounds), fit.converged

    def _name_all(self) -> None:
        if "state_names_" in vars(self):
            names, model = tuple(self.state_names_.tolist()), self._model
            self.state_names_ = np.array(all_names(names, model.n_labels, model.background))

    def _to_state(self) -> State:
        if not self.__sklearn_is_fitted__():
            return State({}, {})
        fitted, resume = saving.to_state(self._learner)
        return State(fitted | attributes(self, "state_names", *REPORTS), resume)

    def _from_state(self, fitted: Fields, resume: Fields) -> None:
        self._learner = saving.from_state(fitted, resume, self._kind)
        fitted.restore(self, *REPORTS)
        if "state_names" in fitted:
            self.state_names_ = fitted.array("state_names", (self._learner.model.n_labels,), "UiO")

    def _open(self, learn: bool, lag: int) -> EMStream:
        if self.__sklearn_is_fitted__():
            blueprint = self._retuned() if learn else self._learner.blueprint
        else:
            blueprint = self._blueprint(live=True)
        return EMStream(self, blueprint, read_pace(self) if learn else None, lag)


class OnePassMixin(EMModel):
    """A `fit` that is one causal pass from a cold start."""

    def fit(self, X: Any, y: Any = None, *, lengths: Any = None, known_states: Any = None) -> Self:
        """Forget all, and learn from one causal pass. ``labels_`` holds what was said at the time.

        Parameters
        ----------
        X : array of shape (n_frames, n_features), or a list of them
            One sequence or several.
        y : None
            Ignored.
        lengths : list of int, optional
            The lengths of sequences that are stacked in `X`.
        known_states : array of shape (n_frames,), or a list of them, optional
            State numbers or names, with -1 or None where unknown. The known frames are examples that the states start
            from before the pass; further states are born in it.

        Returns
        -------
        self
        """
        refuse_positional_lengths(X, y)
        with all_or_nothing(self):
            before = self.reset_stream().__dict__.pop("_learner", None)
            self.__dict__.pop("state_names_", None)
            if known_states is not None:
                self._teach(X, lengths, known_states)
            self.labels_ = self._pass_over(X, lengths)
            self._learner.lineage = next_lineage(before)
            self.n_iter_ = 1
        return self

    def _teach(self, X: Any, lengths: Any, known_states: Any) -> None:
        blueprint = self._blueprint(live=True)
        data = read_input(self, X, Domain(blueprint.family, blueprint.allow_missing), lengths=lengths, reset=True)
        blueprint, data = self._with_known(blueprint, data, known_states, live=True)
        check_size(blueprint, data.corpus.n_features)
        if any(part.known is not None and part.known.max() >= 0 for part in data.corpus.parts):
            self._learner = taught(blueprint, data.corpus, read_fixed(self.fixed))
            self._name_all()


def _all_known(data: Input) -> bool:
    return all(part.known is not None and part.known.min() >= 0 for part in data.corpus.parts)


def _report(iteration: int, objective: float) -> None:
    print(f"Iteration {iteration}: objective {objective:.6f}")
