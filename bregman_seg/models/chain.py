"""The fitted attributes that Markov and semi-Markov models share."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from bregman_seg.chains.chain import Markov, SemiMarkov
from bregman_seg.chains.durations import Duration
from bregman_seg.models.em import EMModel


class ChainModel(EMModel):
    """A model whose states follow each other."""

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

        Returns
        -------
        estimator
        """
        given = {
            "means_init": means,
            "covariances_init": covariances,
            "startprob_init": startprob,
            "transmat_init": transmat,
        }
        if durations is not None:
            if cls._kind != "semi_markov":
                raise ValueError(f"{cls.__name__} has no durations; use BregmanHSMM or OnlineHSMM.")
            given["duration"] = durations
        return cls._from_parameters(**{"n_states": len(means), **given, **params})

    @property
    def startprob_(self) -> np.ndarray:
        """The probability of each state in the first frame."""
        return self._model.chain.startprob[self._shown].copy()

    @property
    def transmat_(self) -> np.ndarray:
        """The probability that the state of a row is followed by that of a column."""
        chain = self._model.chain
        assert isinstance(chain, Markov)
        return chain.transmat[self._shown, self._shown].copy()

    @property
    def state_labels_(self) -> np.ndarray:
        """The label of each row of the fitted arrays; they differ only with ``n_substates``."""
        return self._model.labels[self._shown].copy()

    @property
    def background_state_(self) -> int | None:
        """The label that stands between the others, if there is one."""
        return self._model.background


class SemiMarkovModel(ChainModel):
    """A chain whose segments have a law for their length."""

    _kind = "semi_markov"

    @property
    def durations_(self) -> list[Duration]:
        """Each state's law, as it is really used."""
        chain = self._model.chain
        assert isinstance(chain, SemiMarkov)
        return [clone(law) for law in chain.laws[self._shown]]
