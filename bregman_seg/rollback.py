"""A failed call changes nothing: the guards that make it so, and the `partial_fit` that all estimators share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from operator import length_hint
from typing import Any

from sklearn.base import BaseEstimator

LONG_CHUNK = 4096  # frames; enough work to be interrupted in, and to be worth a copy to go back to


class Shared:
    """Marks a stream, or learned state, that others refer to, and which `rollback` must therefore restore in place."""


@contextmanager
def all_or_nothing(holder: Any) -> Iterator[None]:
    """Put the attributes of `holder` back if the block fails or is interrupted.

    It copies nothing, so the block must rebind attributes, and not change their values in place.
    """
    before = dict(vars(holder))
    try:
        yield
    except BaseException:
        _restore(holder, before)
        raise


@contextmanager
def rollback(estimator: Any) -> Iterator[None]:
    """Like `all_or_nothing`, for a block that changes values in place, in `estimator` or any estimator inside it.

    It restores copies. An `all_or_nothing` around it would put the changed originals back, and so undo its work.
    """
    holders: dict[int, Any] = {}
    _collect(estimator, holders)
    copies = dict(holders)  # deepcopy's memo: a copy refers to the holders themselves
    before = [(holder, vars(holder) | deepcopy(_learned(holder), copies)) for holder in holders.values()]
    try:
        yield
    except BaseException:
        for holder, values in before:
            _restore(holder, values)
        raise


def partial_fit(
    estimator: Any, X: Any, learn_whole: Callable[[Any], Any] | None = None, long_chunk: int = LONG_CHUNK
) -> Any:
    """Push the chunk `X` on the estimator's own stream, ``_stream``, and return what became final.

    If `X` holds whole sequences instead, pass `learn_whole`, a function of `X`; its result is returned.
    """
    stream = vars(estimator).get("_stream")
    if learn_whole is None and stream is not None and length_hint(X) <= long_chunk:
        return stream.push(X)  # a stream checks the whole chunk before it changes anything
    with rollback(estimator):
        if learn_whole is not None:
            return learn_whole(X)
        estimator._stream = stream or estimator.stream()
        return estimator._stream.push(X)


def _collect(value: Any, holders: dict[int, Any]) -> None:
    """Add the estimators and shared objects that `value` is or holds, by their ids."""
    if isinstance(value, BaseEstimator | Shared) and id(value) not in holders:
        holders[id(value)] = value
        value = list(vars(value).values())
    if isinstance(value, list | tuple):
        for item in value:
            _collect(item, holders)


def _learned(holder: Any) -> dict[str, Any]:
    """Return the attributes that learning may change: all but an estimator's parameters."""
    if isinstance(holder, Shared):
        return dict(vars(holder))
    return {name: value for name, value in vars(holder).items() if name.startswith("_") or name.endswith("_")}


def _restore(holder: Any, values: dict[str, Any]) -> None:
    vars(holder).clear()
    vars(holder).update(values)
