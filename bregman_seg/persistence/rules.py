"""The few kinds of demand that are made of a file's values."""

import math
from typing import Any

import numpy as np

from bregman_seg.parameters import check_integer


def require(condition: Any, fault: str) -> None:
    """Raise ValueError with this fault unless the condition holds."""
    if not condition:
        raise ValueError(fault)


def require_count(value: Any, name: str, low: int = 0, high: int = 2**62) -> None:
    """Require a whole number that a kernel's index can hold."""
    check_integer(value, name, low, high)


def require_array(
    value: Any,
    name: str,
    shape: tuple[int | None, ...],
    *,
    kinds: str = "f",
    low: float = -math.inf,
    high: float = math.inf,
) -> np.ndarray:
    """Return an array of this shape, where None is any length, whose numbers are finite and within bounds."""
    require(isinstance(value, np.ndarray) and value.dtype.kind in kinds, f"{name} is not the right kind of array")
    fits = value.ndim == len(shape) and all(n in (None, found) for n, found in zip(shape, value.shape, strict=True))
    require(fits, f"{name} has the shape {value.shape}, and not {shape}")
    if value.size and value.dtype.kind in "fiu":
        least, most = float(value.min()), float(value.max())
        require(math.isfinite(least + most) and low <= least and most <= high, f"{name} has values out of range")
    return value


def require_doubles(value: Any, name: str, shape: tuple[int | None, ...], low: float = -1e200) -> np.ndarray:
    """Return a float64 array that leaves room for sums, as the kernels need."""
    require(require_array(value, name, shape, low=low, high=1e200).dtype == np.float64, f"{name} is not float64")
    return value


def require_probabilities(value: Any, name: str, shape: tuple[int, ...], *, empty_rows: bool = False) -> None:
    """Require rows that sum to 1 or, with `empty_rows`, to 0."""
    totals = require_doubles(value, name, shape, 0).sum(axis=-1)
    require(np.all((np.abs(totals - 1) < 1e-3) | (empty_rows & (totals == 0))), f"{name} does not sum to 1")
