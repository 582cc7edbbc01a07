"""What the steps of a pipeline share: checks of rows, lists of sequences, and an estimator's own stream."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from bregman_seg.rollback import all_or_nothing
from bregman_seg.sequences import is_sequence_list
from bregman_seg.stream import Stream

FLOATS = (np.float64, np.float32)


def check_rows(estimator: Any, X: Any, *, reset: bool = False) -> np.ndarray:
    """Return `X` as C-ordered float rows, checked against the features that `estimator` has seen unless `reset`."""
    if (
        not reset
        and type(X) is np.ndarray
        and X.dtype in FLOATS
        and X.shape[1:] == (getattr(estimator, "n_features_in_", None),)
        and not hasattr(estimator, "feature_names_in_")
        and len(X)
        and np.isfinite(X).all()
    ):  # validate_data costs more than the rest of a live push
        return np.ascontiguousarray(X)
    return validate_data(estimator, X, reset=reset, dtype=FLOATS, order="C")


def named(rows: Any, names: Any) -> Any:
    """Return `rows` as a DataFrame with these column names; or as they are, if the names are None or do not fit."""
    if names is None or np.shape(rows)[1:] != (len(names),):
        return rows
    import pandas

    return pandas.DataFrame(rows, columns=names)


def join(parts: Sequence[Any]) -> Any:
    """Concatenate a stream's outputs: arrays, of which an empty one may not know its width, or lists of events."""
    if isinstance(parts[0], list):
        return [event for part in parts for event in part]
    filled = [part for part in parts if len(part)] or parts[:1]
    return filled[0] if len(filled) == 1 else np.concatenate(filled)


def run_to_end(stream: Stream, X: Any) -> Any:
    """Return all that `stream` makes of the whole sequence `X`."""
    return join([stream.push(X), stream.flush()])


class OwnStreamMixin:
    """`partial_fit` and `reset_stream`, for an estimator that has `stream`."""

    stream: Any
    _stream: Stream

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the next chunk of the current sequence, or from a list of whole, separate sequences.

        Parameters
        ----------
        X : array-like or list of them
            The chunk, or the sequences.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        with all_or_nothing(self):
            if self._is_list(X):
                self._keep([run_to_end(self.stream(), sequence) for sequence in X])
            else:
                if not hasattr(self, "_stream"):
                    self._stream = self.stream()
                self._keep(self._stream.push(X))
        return self

    def reset_stream(self) -> Self:
        """Make the next `partial_fit` start a new sequence, and keep all that was learned."""
        vars(self).pop("_stream", None)
        return self

    def _is_list(self, X: Any) -> bool:
        return is_sequence_list(X)

    def _keep(self, output: Any) -> None:
        """Take note of what `partial_fit` made final."""
