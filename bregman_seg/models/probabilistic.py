"""What a fitted mixture or chain can do."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from bregman_seg.learning import passes
from bregman_seg.learning.corpus import Part
from bregman_seg.learning.model import Model
from bregman_seg.learning.online.learner import Learner
from bregman_seg.models.base import SequenceModel
from bregman_seg.models.inputs import Domain, Input, read_input, refuse_positional_lengths
from bregman_seg.models.settings import is_auto, read_fixed
from bregman_seg.parameters import check_integer

MAX_SAMPLE = 2**30  # entries: 8 GB


class ProbabilisticModel(SequenceModel):
    """Inference with learned parameters. The fitted attributes are copies: changing one changes nothing."""

    _learner: Learner
    fixed: Any
    random_state: Any
    state_names_: np.ndarray

    def predict(self, X: Any, *, lengths: Any = None) -> Any:
        """Return the labels of the most probable path (Viterbi).

        Parameters
        ----------
        X : array of shape (n_frames, n_features), or a list of them
            One sequence or several. A list may also hold paths of .npy files, or functions that return a sequence;
            these are loaded by the worker that needs them.
        lengths : list of int, optional
            The lengths of sequences that are stacked in `X`.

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
        return model.emissions.family.sample(model.emissions, states, rng), self._named(model.labels[states])

    @property
    def means_(self) -> np.ndarray:
        """Each state's mean, of shape (n_states, n_features)."""
        return self._model.emissions.means[self._shown].copy()

    @property
    def covariances_(self) -> np.ndarray:
        """Each state's variances or covariance matrix; only the Gaussian divergences have them."""
        covariances = self._model.emissions.covariances
        if covariances is None:
            raise AttributeError("Only divergence='gaussian_diag' and 'gaussian_full' have covariances_.")
        return covariances[self._shown].copy()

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
        return self._learner.n_born if is_auto(getattr(self, "n_states", None)) else self._model.n_labels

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
        return self._model.take(np.arange(self._learner.n_born_states)).n_parameters(read_fixed(self.fixed))
