"""Turn an estimator into a JSON tree and arrays."""

import math
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

import bregman_seg
from bregman_seg.persistence.archive import ARRAY_KINDS
from bregman_seg.state import State, attributes
from bregman_seg.stream import Event

COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset)}
Location = tuple[str | int, ...]  # the keys and indices that lead to a value


class Encoder:
    """Collects `arrays`, each named for its place in the tree, while `encode` walks a value."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}

    def encode(self, value: Any, where: Location = ()) -> Any:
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
            return {"dict": self._items(map(list, value.items()), where)}
        if type(value) is Event:
            return {"event": self._items(value, where)}
        if isinstance(value, np.ndarray) or hasattr(value, "to_numpy"):
            return self._array(np.asarray(value), where)
        if type(value) is np.random.RandomState and value.get_state(legacy=False)["bit_generator"] == "MT19937":
            return {"random_state": self._items(list(value.get_state())[1:], where)}
        return self._estimator(value, where)

    def _items(self, values: Any, where: Location) -> list[Any]:
        return [self.encode(value, (*where, index)) for index, value in enumerate(values)]

    def _array(self, array: np.ndarray, where: Location) -> Any:
        if array.dtype.kind == "O" and array.ndim == 1:
            return {"objects": self._items(array, where)}
        if array.dtype.kind not in ARRAY_KINDS:
            raise refusal(f"an array of {array.dtype}", where)
        name = "/".join(map(str, where)) + ".npy"
        self.arrays[name] = array
        return {"array": name}

    def _estimator(self, estimator: Any, where: Location) -> Any:
        cls = type(estimator)
        if class_named(cls.__name__) is not cls:  # nor can a file hold a subclass, whose code would be lost
            raise refusal(f"a {cls.__module__}.{cls.__qualname__}", where)
        params = estimator.get_params(deep=False)
        if isinstance(estimator, Pipeline):
            params["memory"] = None  # a folder of pickles on one machine
        node: dict[str, Any] = {"class": cls.__name__}
        self._add_group(node, "params", params, where)
        state = estimator._to_state() if hasattr(estimator, "_to_state") else State({}, {})
        self._add_group(
            node, "fitted", attributes(estimator, "n_features_in", "feature_names_in") | state.fitted, where
        )
        self._add_group(node, "resume", state.resume, where)
        if output := vars(estimator).get("_sklearn_output_config"):
            node["output"] = output["transform"]
        return node

    def _add_group(self, node: dict[str, Any], group: str, values: dict[str, Any], where: Location) -> None:
        node[group] = {name: self.encode(value, (*where, group, name)) for name, value in values.items()}


def class_named(name: str) -> type | None:
    """Return the class of this name, if a file can hold it: scikit-learn's Pipeline, or a public estimator of ours."""
    cls = Pipeline if name == "Pipeline" else getattr(bregman_seg, name) if name in bregman_seg.__all__ else None
    return cls if isinstance(cls, type) and issubclass(cls, BaseEstimator) else None


def refusal(what: str, where: Location = ()) -> TypeError:
    """Return the error for something that a model file cannot hold."""
    steps = [step for step in where if step not in ("params", "fitted", "resume")]
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return TypeError(
        f"save_model holds only bregman_seg's own estimators and pipelines of them, but model{path} is {what}. "
        "Use pickle or joblib.dump for this one, and open such a file only if you trust it."
    )
