"""The fitted attributes that the Markov and semi-Markov models have as properties."""

import numpy as np
from sklearn.base import clone

from bregman_seg.chains.durations import Duration
from bregman_seg.chains.markov import Markov
from bregman_seg.chains.semi_markov import SemiMarkov
from bregman_seg.models.probabilistic import ProbabilisticModel


def startprob(self: ProbabilisticModel) -> np.ndarray:
    """The probability of each state in the first frame."""
    return self._model.chain.startprob[self._shown].copy()


def transmat(self: ProbabilisticModel) -> np.ndarray:
    """The probability that the state of a row is followed by that of a column."""
    chain = self._model.chain
    assert isinstance(chain, Markov)
    return chain.transmat[self._shown, self._shown].copy()


def state_labels(self: ProbabilisticModel) -> np.ndarray:
    """The label of each row of the fitted arrays; they differ only with ``n_substates``."""
    return self._model.labels[self._shown].copy()


def background_state(self: ProbabilisticModel) -> int | None:
    """The label that stands between the others, if there is one."""
    return self._model.background


def durations(self: ProbabilisticModel) -> list[Duration]:
    """Each state's law, as it is really used."""
    chain = self._model.chain
    assert isinstance(chain, SemiMarkov)
    return [clone(law) for law in chain.laws[self._shown]]
