"""Turn a JSON tree and arrays back into an estimator. Each estimator checks its own state as it takes it.

Parameters are not checked here: as everywhere, the method that uses one checks it.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from bregman_seg.persistence.encoding import COLLECTIONS, class_named
from bregman_seg.state import Fields, require
from bregman_seg.stream import Event

MERSENNE_WORDS = 624


class Decoder:
    """The inverse of `Encoder`. `array` returns the array of a name."""

    def __init__(self, array: Callable[[str], np.ndarray]) -> None:
        self.array = array

    def decode(self, node: Any) -> Any:
        """Return the value that `node` describes. A migration may have put an array itself in the tree."""
        match node:
            case None | bool() | int() | float() | str() | np.ndarray():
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
            case {"event": list(items)}:
                return Event(*self.decode(items))
            case {"random_state": list(state)}:
                return _random_state(*self.decode(state))
            case {"class": str(name), "params": dict(params), "fitted": dict(fitted), "resume": dict(resume)}:
                if (cls := class_named(name)) is None:
                    raise ValueError(f"it names the unknown class {name!r}")
                estimator = cls(**self._fields(params))
                if "output" in node:
                    estimator.set_output(transform=node["output"])
                return _with_state(estimator, self._fields(fitted), self._fields(resume))
        kind = next(iter(node), "")
        require(kind in COLLECTIONS and isinstance(node[kind], list), f"it holds a malformed {kind!r}")
        return COLLECTIONS[kind](self.decode(node[kind]))

    def _fields(self, group: dict[str, Any]) -> Fields:
        return Fields({name: self.decode(node) for name, node in group.items()})


def _random_state(words: np.ndarray, position: int, has_gauss: int, gauss: float) -> np.random.RandomState:
    # NumPy indexes with the position unchecked, and a state of zeros never leaves 0.
    valid = words.shape == (MERSENNE_WORDS,) and words[1:].any() and 0 <= position <= MERSENNE_WORDS
    require(valid and math.isfinite(gauss), "a random_state is invalid")
    rng = np.random.RandomState(0)
    rng.set_state(("MT19937", words, position, has_gauss, gauss))
    return rng


def _with_state(estimator: Any, fitted: Fields, resume: Fields) -> Any:
    if "n_features_in" in fitted:
        estimator.n_features_in_ = fitted.count("n_features_in", 1, 2**31)
    if "feature_names_in" in fitted:
        estimator.feature_names_in_ = names = fitted.array("feature_names_in", (fitted["n_features_in"],), "O")
        require(all(isinstance(name, str) for name in names), "feature_names_in must hold text")
    if (fitted or resume) and hasattr(estimator, "_from_state"):
        estimator._from_state(fitted, resume)
    if isinstance(estimator, Pipeline):
        _check_pipeline(estimator)
    return estimator


def _check_pipeline(pipeline: Pipeline) -> None:
    require(pipeline.memory is None, "a pipeline names a cache")
    width = None
    for name, step in pipeline.steps:
        if step is None or step == "passthrough":
            continue
        require(isinstance(name, str) and isinstance(step, BaseEstimator), "a pipeline's step is not an estimator")
        expected = getattr(step, "n_features_in_", None)
        require(None in (width, expected) or width == expected, f"step {name!r} does not fit the one before it")
        known = expected is not None and hasattr(step, "get_feature_names_out") and step is not pipeline.steps[-1][1]
        width = len(step.get_feature_names_out()) if known and not hasattr(step, "predict") else None
