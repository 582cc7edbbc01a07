"""Turn an estimator into a JSON tree and arrays."""

import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from bregman_seg.persistence.archive import ARRAY_KINDS
from bregman_seg.persistence.names import name_of

COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset)}
UNSAVED = ("_stream", "_metadata_request")


class Encoder:
    """Collects `arrays` while `encode` walks a value. `where` is the value's path, for the message that refuses it."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}

    def encode(self, value: Any, where: str) -> Any:
        """Return `value` as JSON: itself if JSON has such values, or else an object whose first key says what it is."""
        if isinstance(value, np.generic) and value.dtype.kind in ARRAY_KINDS:
            value = value.item()
        if type(value) is float and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or type(value) in (bool, int, float, str):
            return value
        if type(value) is list:
            return self._items(value, where)
        if type(value) in COLLECTIONS.values():
            ordered = value if type(value) is tuple else sorted(value, key=repr)
            return {type(value).__name__: self._items(ordered, where)}
        if type(value) is dict:
            return {"dict": [self._items(pair, where) for pair in value.items()]}
        if isinstance(value, np.ndarray) or hasattr(value, "to_numpy"):
            return self._array(np.asarray(value), where)
        if type(value) is np.random.RandomState and value.get_state(legacy=False)["bit_generator"] == "MT19937":
            return {"random_state": self._items(list(value.get_state())[1:], where)}
        return self._instance(value, where)

    def _items(self, values: Any, where: str) -> list[Any]:
        return [self.encode(value, f"{where}[{index}]") for index, value in enumerate(values)]

    def _members(self, members: dict[str, Any], where: str) -> dict[str, Any]:
        return {name: self.encode(value, f"{where}.{name}") for name, value in members.items()}

    def _array(self, array: np.ndarray, where: str) -> Any:
        if array.dtype.kind == "O" and array.ndim == 1:
            return {"objects": self._items(array, where)}
        if array.dtype.kind not in ARRAY_KINDS:
            raise refusal(f"an array of {array.dtype}", where)
        name = f"{len(self.arrays)}.npy"
        self.arrays[name] = array
        return {"array": name}

    def _instance(self, value: Any, where: str) -> Any:
        name = name_of(type(value))
        if name is None:
            raise refusal(f"a {type(value).__module__}.{type(value).__qualname__}", where)
        if not isinstance(value, BaseEstimator):
            names = [field.name for field in fields(value) if field.init] if is_dataclass(value) else value._fields
            return {"record": name, "fields": self._members({key: getattr(value, key) for key in names}, where)}
        params = value.get_params(deep=False)
        state = {key: item for key, item in vars(value).items() if key not in params and key not in UNSAVED}
        if isinstance(value, Pipeline):
            params["memory"] = None  # a folder of pickles on one machine
        return {"estimator": name, "params": self._members(params, where), "state": self._members(state, where)}


def refusal(what: str, where: str) -> TypeError:
    """Return the error for something that a model file cannot hold."""
    return TypeError(
        f"save_model holds only bregman_seg's own estimators and pipelines of them, but {where} is {what}. "
        "Use pickle or joblib.dump for this one, and open such a file only if you trust it."
    )
