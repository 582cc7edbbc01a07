"""Find the model, and what it learned, inside whatever a user hands to a plot."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from bregman_seg.features import STFT


def steps_of(estimator: Any) -> list[Any]:
    """The steps of a `Segmenter` or pipeline; a model is its own only step."""
    inner = getattr(estimator, "pipeline_", estimator)
    return [step for _, step in inner.steps] if isinstance(inner, Pipeline) else [inner]


def learned(estimator: Any, *names: str) -> Any:
    """The first of these fitted attributes, from the last step that has one."""
    for step in reversed(steps_of(estimator)):
        for name in names:
            if (value := getattr(step, name, None)) is not None:
                return value
    raise ValueError(
        f"This plot needs a fitted model with {' or '.join(names)}, but this {type(estimator).__name__} has none: "
        "fit it first, or choose a model that learns them."
    )


def frequencies_of(estimator: Any, n_features: int) -> np.ndarray | None:
    """The frequencies of the model's features, if they are the bins or bands of an `STFT` in its pipeline."""
    for step in steps_of(estimator):
        if isinstance(step, STFT) and step.sr is not None and step.n_chroma is None:
            frequencies = step.frequencies()
            return frequencies if len(frequencies) == n_features else None
    return None
