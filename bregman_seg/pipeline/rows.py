"""What the steps of a pipeline share: checking rows, and collecting the output of streams."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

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


def learn_sequences(estimator: Any, sequences: Any) -> list[Any]:
    """Run each whole sequence through a new learning stream of the estimator, and return the outputs."""
    return [run_to_end(estimator.stream(), sequence) for sequence in sequences]
