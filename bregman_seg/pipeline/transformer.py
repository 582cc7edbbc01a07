"""The base of transformers whose rows are in time order."""

from copy import copy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bregman_seg.parameters import check_flag, check_integer
from bregman_seg.pipeline.rows import OwnStreamMixin, check_rows, run_to_end
from bregman_seg.rollback import all_or_nothing
from bregman_seg.sequences import is_empty
from bregman_seg.stream import Stream


class _OneSequence(TransformerMixin, BaseEstimator):
    """The `transform` that scikit-learn wraps for `set_output`, which cannot hold a list."""

    def transform(self, X: Any) -> Any:
        return self._transform_one(X)


class SequenceTransformer(OwnStreamMixin, _OneSequence, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A transformer of one sequence, a list of them, or a stream.

    A subclass supplies ``_open(learn)``, which checks the parameters and returns a `Stream`, and
    ``get_feature_names_out``; and ``_learn(sequences)`` if it learns. Its stream rebinds attributes and never changes
    their values in place, so that a pipeline can undo a push that a later step refuses.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from one sequence or a list of them, forgetting all that came before.

        Parameters
        ----------
        X : array-like or list of them
            The sequences, in time order along the first axis.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        with all_or_nothing(self):
            self.reset_stream()
            self._open(learn=True)
            sequences = X if self._is_list(X) else [X]
            self._learn([self._check(sequence, reset=not index) for index, sequence in enumerate(sequences)])
        return self

    def transform(self, X: Any) -> Any:
        """Transform one sequence or a list of them, as ``stream(learn=False)`` would.

        Parameters
        ----------
        X : array-like or list of them
            The sequences, in time order along the first axis.

        Returns
        -------
        ndarray of shape (n_frames, n_features_out), or a list of them
        """
        transform = super().transform
        if self._is_list(X):
            return [transform(self._unindexed(sequence)) for sequence in X]
        return transform(self._unindexed(X))

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit to one sequence or a list of them, and transform it."""
        return self.fit(X, y, **params).transform(X)

    def stream(self, learn: bool = True, lag: int = 0) -> Stream:
        """Open an independent stream, whose `push` returns the rows that became final.

        Parameters
        ----------
        learn : bool, default=True
            Whether the stream updates this transformer. If not, it keeps the parameters of this moment.
        lag : int, default=0
            Frames of delay that the caller can afford. A transformer needs none.

        Returns
        -------
        Stream
        """
        check_integer(lag, "lag", 0)
        if check_flag(learn, "learn"):
            return self._open(True)
        check_is_fitted(self)
        return copy(self).reset_stream()._open(False)

    def _open(self, learn: bool) -> Stream:
        raise NotImplementedError

    def _learn(self, sequences: list[np.ndarray]) -> None:
        """Set the fitted attributes from checked sequences."""

    def _check(self, X: Any, *, reset: bool = False) -> np.ndarray:
        return check_rows(self, X, reset=reset)

    def _unindexed(self, X: Any) -> Any:
        """Return `X` without its DataFrame index, if the output has other rows than the input."""
        return X

    def _transform_one(self, X: Any) -> Any:
        stream = self.stream(learn=False)
        if is_empty(X):
            self._check(X)  # a stream takes an empty chunk, but an empty recording is an error
        return run_to_end(stream, X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
