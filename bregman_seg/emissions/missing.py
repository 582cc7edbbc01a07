"""Stand-ins for missing entries, where frames are measured or compared and not scored."""

import numpy as np


def fill_missing(X: np.ndarray) -> np.ndarray:
    """Return `X` with each NaN replaced by the column's last observed value, or else its first, or else 1."""
    missing = np.isnan(X)
    if not missing.any():
        return X
    rows = np.maximum.accumulate(np.where(missing, 0, np.arange(len(X))[:, None]), axis=0)
    filled = np.take_along_axis(X, np.maximum(rows, missing.argmin(axis=0)), axis=0)
    return np.nan_to_num(filled, nan=1.0)


def fill_from_nearer_side(X: np.ndarray) -> np.ndarray:
    """Fill each frame's gaps from the neighbour that is more like it: a blend of two states would seem a third."""
    if not np.isnan(X).any():
        return X
    before, after = fill_missing(X), fill_missing(X[::-1])[::-1]
    to_previous, to_next = (np.nansum(np.abs(gaps), axis=1) for gaps in (X[1:-1] - before[:-2], X[1:-1] - after[2:]))
    filled = before.copy()
    filled[1:-1] = np.where((to_next < to_previous)[:, None], after[1:-1], before[1:-1])
    return filled
