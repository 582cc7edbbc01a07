"""Checks of estimator parameters."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np


def check_integer(value: Any, name: str, low: int, high: int | None = None) -> int:
    """Return `value` if it is a whole number from `low` to the limit `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, got {value!r}.")
    if int(value) < low:
        raise ValueError(f"{name} must be at least {low}, got {value}.")
    if high is not None and int(value) > high:
        raise ValueError(f"{name}={value} is past the limit of {high:,}.")
    return int(value)


def check_number(value: Any, name: str, low: float = 0, high: float = math.inf, *, above: bool = False) -> float:
    """Return `value` if it is a finite number from `low` (or `above` it) to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}.")
    number = float(value)
    if not (math.isfinite(number) and (low < number if above else low <= number) and number <= high):
        upper = "" if high == math.inf else f" and at most {high:g}"
        raise ValueError(
            f"{name} must be a finite number {'above' if above else 'of at least'} {low:g}{upper}, got {value}."
        )
    return number


def check_option(value: Any, name: str, options: Collection[str | None]) -> Any:
    """Return `value` if it is one of `options`."""
    if not (value is None or isinstance(value, str)) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, got {value!r}.")
    return value


def check_flag(value: Any, name: str) -> bool:
    """Return `value` if it is True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}.")
    return bool(value)
