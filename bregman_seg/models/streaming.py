"""Streams of labels, and ``partial_fit`` as a push on the estimator's own."""

from abc import abstractmethod
from copy import copy, deepcopy
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from bregman_seg.models.inputs import Domain, as_frames, fetch, is_lazy, is_list, refuse_positional_lengths
from bregman_seg.models.settings import MAX_LAG
from bregman_seg.parameters import check_flag, check_integer
from bregman_seg.rollback import all_or_nothing
from bregman_seg.sequences import check_lengths, is_empty
from bregman_seg.stream import Stream

LONG_CHUNK = 4096  # frames; enough work to be interrupted in, and to be worth a copy to go back to


class LabelStream(Stream):
    """Frames in, labels out."""

    def __init__(self, estimator: Any, domain: Domain, lag: int) -> None:
        self.estimator, self.domain, self.latency = estimator, domain, lag
        self._probabilities = np.empty((0, 1))

    @property
    def confidences(self) -> np.ndarray:
        """The probability of each label that the latest call returned."""
        return self._probabilities.max(axis=1)

    def _push(self, chunk: Any) -> np.ndarray:
        if is_empty(chunk):
            return self._nothing()
        if self.estimator.__sklearn_is_fitted__():
            return self._take(self.domain.check(as_frames(self.estimator, chunk)))
        with all_or_nothing(self.estimator), all_or_nothing(self):
            return self._take(self.domain.check(as_frames(self.estimator, chunk, reset=True)))

    def _nothing(self) -> np.ndarray:
        self._probabilities = self._probabilities[:0]
        return self.estimator._named(np.empty(0, dtype=np.intp))

    @abstractmethod
    def _take(self, X: np.ndarray) -> np.ndarray:
        """Return the labels that these checked frames make final."""


class StreamingMixin:
    """`stream`, `partial_fit` and `reset_stream`, for an estimator whose ``_open`` returns a `LabelStream`."""

    _stream: LabelStream
    labels_: Any

    def stream(self, learn: bool = True, lag: int = 0) -> LabelStream:
        """Open an independent stream, whose ``push(chunk)`` returns the labels that became final.

        Parameters
        ----------
        learn : bool, default=True
            Whether the stream updates this estimator. If not, it keeps the parameters of this moment.
        lag : int, default=0
            Frames by which each label is held back, so that it can take them into account.

        Returns
        -------
        Stream
            Its ``confidences`` holds the probability of each label that the latest call returned.
        """
        lag = check_integer(lag, "lag", 0, MAX_LAG)
        if check_flag(learn, "learn"):
            return self._open(True, lag)
        check_is_fitted(self)
        frozen = copy(self).reset_stream()
        vars(frozen).pop("labels_", None)
        return deepcopy(frozen)._open(False, lag)

    def partial_fit(self, X: Any, y: Any = None, *, lengths: Any = None) -> Self:
        """Learn from the next chunk of the current sequence, and put its causal labels in ``labels_``.

        Parameters
        ----------
        X : array of shape (n_frames, n_features), or a list of them
            A chunk of any size. A list is that many whole, separate sequences.
        y : None
            Ignored.
        lengths : list of int, optional
            The lengths of whole, separate sequences that are stacked in `X`.

        Returns
        -------
        self
        """
        stream = vars(self).get("_stream")
        if stream and type(X) is np.ndarray and X.ndim == 2 and len(X) <= LONG_CHUNK and y is None and lengths is None:
            self.labels_ = stream.push(X)
            return self
        refuse_positional_lengths(X, y)
        with all_or_nothing(self):
            self._detach()
            if is_list(X) or lengths is not None:
                self.labels_ = self._pass_over(X, lengths)
            else:
                self._stream = vars(self).get("_stream") or self._open(True, 0)
                self.labels_ = self._stream.push(X)
        return self

    def reset_stream(self) -> Self:
        """Make the next `partial_fit` start a new sequence, and keep all that was learned.

        Returns
        -------
        self
        """
        vars(self).pop("_stream", None)
        return self

    def _detach(self) -> None:
        """Swap the state that a push changes in place for copies, which `all_or_nothing` can drop."""
        state = {name: value for name, value in vars(self).items() if name in ("_stream", "_learner")}
        vars(self).update(deepcopy(state, {id(self): self}))

    def _pass_over(self, X: Any, lengths: Any) -> Any:
        """Learn from whole sequences, and return the labels given at the time."""
        if is_list(X):
            if lengths is not None:
                raise ValueError("lengths goes with one stacked array; a list of sequences needs none.")
            return [self._run(sequence) for sequence in X]
        if lengths is None:
            return self._run(X)
        bounds = check_lengths(lengths, len(X))
        return np.concatenate([self._run(X[a:b]) for a, b in pairwise(bounds)])

    def _run(self, sequence: Any) -> np.ndarray:
        stream = self._open(True, 0)
        if is_lazy([sequence]):
            sequence = fetch(sequence)
        if is_empty(sequence):
            as_frames(self, sequence, reset=True)  # a chunk may be empty, but a sequence may not
        return np.concatenate([stream.push(sequence), stream.flush()])

    def _named(self, labels: np.ndarray) -> np.ndarray:
        """Return labels as the user knows them."""
        return labels

    @abstractmethod
    def _open(self, learn: bool, lag: int) -> LabelStream:
        """Check the parameters, and return a stream on this estimator."""
