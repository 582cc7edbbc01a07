"""Turn a JSON tree and arrays back into an estimator, checking each part as it is made."""

import math
from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np
from sklearn.base import BaseEstimator

from bregman_seg.persistence.checks import check_part
from bregman_seg.persistence.encoding import COLLECTIONS, UNSAVED
from bregman_seg.persistence.names import class_named
from bregman_seg.persistence.rules import require

MERSENNE_WORDS = 624


class Decoder:
    """The inverse of `Encoder`. `array` returns the array of a name."""

    def __init__(self, array: Callable[[str], np.ndarray]) -> None:
        self.array = array

    def decode(self, node: Any) -> Any:
        """Return the value that `node` describes."""
        match node:
            case None | bool() | int() | float() | str():
                return node
            case list():
                return [self.decode(item) for item in node]
            case {"float": "inf" | "-inf" | "nan" as text}:
                return float(text)
            case {"array": str(name)}:
                return self.array(name)
            case {"objects": list(items)}:
                return np.fromiter(self.decode(items), dtype=object, count=len(items))
            case {"dict": list(pairs)}:
                return dict(self.decode(pairs))
            case {"random_state": list(state)}:
                return _random_state(*self.decode(state))
            case {"record": str(name), "fields": dict(members)}:
                return _record(class_named(name), self._members(members))
            case {"estimator": str(name), "params": dict(params), "state": dict(state)}:
                return _estimator(class_named(name), self._members(params), self._members(state))
        kind = next(iter(node), "")
        require(kind in COLLECTIONS and isinstance(node[kind], list), f"it holds a malformed {kind!r}")
        return COLLECTIONS[kind](self.decode(node[kind]))

    def _members(self, members: dict[str, Any]) -> dict[str, Any]:
        return {name: self.decode(node) for name, node in members.items()}


def _random_state(words: np.ndarray, position: int, has_gauss: int, gauss: float) -> np.random.RandomState:
    # NumPy indexes with the position unchecked, and a state of zeros never leaves 0.
    valid = words.shape == (MERSENNE_WORDS,) and words[1:].any() and 0 <= position <= MERSENNE_WORDS
    require(valid and math.isfinite(gauss), "a random_state is invalid")
    rng = np.random.RandomState(0)
    rng.set_state(("MT19937", words, position, has_gauss, gauss))
    return rng


def _record(cls: type, members: dict[str, Any]) -> Any:
    require(not issubclass(cls, BaseEstimator), f"{cls.__name__} is not a record")
    for name, value in members.items():
        require(name in _hints(cls), f"{cls.__name__} has no field {name!r}")
        require(_conforms(value, _hints(cls)[name]), f"{cls.__name__}.{name} has the wrong type, or is not finite")
    return check_part(cls(**members))


def _estimator(cls: type, params: dict[str, Any], state: dict[str, Any]) -> Any:
    require(issubclass(cls, BaseEstimator), f"{cls.__name__} is not an estimator")
    estimator = cls(**params)
    for name in state:
        taken = name in UNSAVED or name in vars(estimator) or any(name in vars(base) for base in cls.__mro__)
        require(not taken and not name.startswith("__"), f"it sets {cls.__name__}.{name}")
    vars(estimator).update(state)
    return check_part(estimator)


@cache
def _hints(cls: type) -> dict[str, Any]:
    return get_type_hints(cls)


def _conforms(value: Any, hint: Any) -> bool:
    """Whether `value` is what a field's annotation says, with no NaN, and no infinity in an array."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_conforms(value, option) for option in arguments)
    if origin is Literal:
        return isinstance(value, str) and value in arguments
    if origin in (tuple, list, frozenset) and isinstance(value, origin):
        hints = arguments if origin is tuple and ... not in arguments else arguments[:1] * len(value)
        return len(hints) == len(value) and all(map(_conforms, value, hints))
    if hint is float:
        return isinstance(value, int | float) and not math.isnan(value)
    if hint is int:
        return isinstance(value, int) and abs(value) < 2**63
    if hint is np.ndarray and isinstance(value, np.ndarray):
        return value.dtype.kind != "f" or bool(np.isfinite(value).all())
    return hint is Any or isinstance(value, origin or hint)
