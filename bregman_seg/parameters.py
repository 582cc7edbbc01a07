"""Checks of estimator parameters, and the guard that makes a failed `fit` change nothing."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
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


@contextmanager
def all_or_nothing(estimator: Any) -> Iterator[None]:
    """Put the estimator's attributes back if the block fails or is interrupted.

    The block must rebind attributes, and not change their values in place.
    """
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise
