"""Tell one sequence of frames from several."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin


def is_sequence_list(X: Any) -> bool:
    """Whether `X` is a list of 2-D sequences, and not one sequence written as a list of rows."""
    return isinstance(X, list | tuple) and len(X) > 0 and np.ndim(X[0]) >= 2


def check_lengths(lengths: Any, n_frames: int) -> np.ndarray:
    """Return the bounds, of shape (n_sequences + 1,), of sequences with these `lengths` stacked in `n_frames` rows."""
    lengths = np.asarray(lengths)
    if lengths.ndim != 1 or lengths.dtype.kind not in "iu" or not len(lengths) or lengths.min() < 1:
        raise ValueError(f"lengths must be a list of positive integers, got {lengths!r}.")
    if (total := sum(lengths.tolist())) != n_frames:
        raise ValueError(
            f"lengths adds up to {total}, but X has {n_frames} rows. Cross-validation cuts rows and not lengths: "
            "pass a list of sequences instead."
        )
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.intp)])


def is_empty(chunk: Any) -> bool:
    """Whether `chunk` is a sequence of no rows."""
    return not chunk if isinstance(chunk, (list, tuple)) else getattr(chunk, "shape", ())[:1] == (0,)


class _Container(TransformerMixin):
    """scikit-learn wraps any method called ``transform`` so that it obeys ``set_output``."""

    def transform(self, X: Any, rows: Any) -> Any:
        return rows


def in_container(estimator: Any, X: Any, rows: np.ndarray) -> Any:
    """Return `rows`, made from the one sequence `X`, in the container that ``set_output`` chose for the estimator.

    scikit-learn's own wrapper cannot hold a list of sequences, so our base classes switch it off and call this.
    """
    return _Container.transform(estimator, X, rows)
