"""The stream of a mixture or a chain."""

from operator import attrgetter
from typing import Any

import numpy as np

from bregman_seg.learning.online.em import EMRule, FilterRule
from bregman_seg.learning.specification import Specification
from bregman_seg.models.inputs import Domain
from bregman_seg.models.settings import read_online_options
from bregman_seg.models.streaming import LearnerStream

# The parameters whose change between two chunks a stream takes up, or refuses.
SCHEDULE = ("algorithm", "step_exponent", "burn_in", "update_interval", "memory", "fixed", "births", "adaptation")
WATCHED = (*SCHEDULE, "n_states", "n_components", "divergence", "concentration", "prior_strength", "reg_covar")


class EMStream(LearnerStream):
    """Its output is each label's probability."""

    def __init__(self, estimator: Any, spec: Specification, learn: bool, lag: int) -> None:
        super().__init__(estimator, Domain(spec.family, spec.allow_missing), lag)
        self.spec, self.options = spec, read_online_options(vars(estimator), spec) if learn else None
        self.watched = attrgetter(*(name for name in WATCHED if hasattr(estimator, name)))
        self.settings, self._latest = self.watched(estimator), np.empty((0, 1))

    @property
    def confidences(self) -> np.ndarray:
        """The probability of each label that the latest call returned."""
        return self._latest.max(axis=1)

    @property
    def probabilities(self) -> np.ndarray:
        """The probability of every label, for each frame that the latest call returned."""
        return self._latest[:, : self.estimator._n_features_out if len(self._latest) else 0]

    def _start(self, first: np.ndarray) -> FilterRule:
        learner, lag = self.estimator._learner_for(self.spec, first), int(self.latency)
        return FilterRule(learner, lag) if self.options is None else EMRule(learner, lag, self.options)

    def _take(self, X: np.ndarray) -> np.ndarray:
        if self.options is not None and self.watched(self.estimator) != self.settings:
            fresh = self.estimator.stream()
            if isinstance(self.rule, EMRule):
                self.rule.set_options(fresh.options)
            self.spec, self.domain, self.options, self.settings = (
                fresh.spec,
                fresh.domain,
                fresh.options,
                fresh.settings,
            )
        return super()._take(X)

    def _labels(self, output: np.ndarray) -> np.ndarray:
        self._latest = output
        return self.estimator._named(output.argmax(axis=1))
