"""The base of transformers whose rows are in time order."""

from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bregman_seg.parameters import check_flag, check_integer
from bregman_seg.pipeline.rows import check_rows, learn_sequences, run_to_end
from bregman_seg.rollback import all_or_nothing, partial_fit
from bregman_seg.sequences import in_container, is_empty, is_sequence_list
from bregman_seg.stream import Stream


class SequenceTransformer(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A transformer of one sequence, a list of them, or a stream.

    A subclass supplies ``_open(learn)``, which checks the parameters and returns a `Stream`, and
    ``get_feature_names_out``; and ``_learn(sequences)`` if it learns. Its stream rebinds attributes and never changes
    their values in place, so that a pipeline can undo a push that a later step refuses.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a sequence with time along its first axis, or a list of them, afresh. `y` is ignored."""
        with all_or_nothing(self):
            self.reset_stream()
            self._open(learn=True)
            sequences = X if self._is_list(X) else [X]
            self._learn([self._check(sequence, reset=not index) for index, sequence in enumerate(sequences)])
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the next chunk of the current sequence, or from a list of whole sequences. `y` is ignored."""
        partial_fit(self, X, partial(learn_sequences, self) if self._is_list(X) else None)
        return self

    def reset_stream(self) -> Self:
        """Make the next `partial_fit` start a new sequence, and keep all that was learned."""
        self.__dict__.pop("_stream", None)
        return self

    def transform(self, X: Any) -> Any:
        """Transform a sequence, or each of a list of them, as ``stream(learn=False)`` would.

        The result for one sequence has the shape (n_frames, n_features_out).
        """
        sequences = map(self._unindexed, X if self._is_list(X) else [X])
        results = [in_container(self, sequence, self._transform_one(sequence)) for sequence in sequences]
        return results if self._is_list(X) else results[0]

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit to one sequence or a list of them, and transform it."""
        return self.fit(X, y, **params).transform(X)

    def stream(self, learn: bool = True, lag: int = 0) -> Stream:
        """Open an independent `Stream`, whose `push` returns the rows that became final.

        With `learn`, the stream updates this transformer; without, it keeps the parameters of this moment. `lag` is
        the delay, in frames, that the caller can afford. A transformer needs none.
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

    def _is_list(self, X: Any) -> bool:
        return is_sequence_list(X)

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
