"""Find the model, and what it learned, inside whatever a user hands to a plot."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from bregman_seg.features import STFT, SpectrumNormalizer
from bregman_seg.plot import style


class Rows(NamedTuple):
    """What to call each row of a model's fitted arrays, and the number of the label that it is a part of."""

    names: list[Any]
    owners: np.ndarray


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


def owners_of(estimator: Any, n_rows: int) -> np.ndarray:
    """The label of each hidden state; they differ only with sub-states."""
    return getattr(steps_of(estimator)[-1], "state_labels_", np.arange(n_rows))


def label_names(estimator: Any, labels: Sequence[Any] | None, n_labels: int) -> list[Any]:
    """A name for each label: the user's `labels`, those that the model learned, or numbers."""
    holder, name = (
        (estimator, "classes_") if hasattr(estimator, "pipeline_") else (steps_of(estimator)[-1], "state_names_")
    )
    if labels is None and hasattr(holder, name):
        known = getattr(holder, name)[:n_labels].tolist()
        labels = [*known, *range(len(known), n_labels)]  # unborn states have no name yet
    return style.state_names(labels, n_labels)


def rows_of(estimator: Any, labels: Sequence[Any] | None, n_rows: int) -> Rows:
    """Name each hidden state by its label and, if that has several, by its place among them."""
    owners = owners_of(estimator, n_rows)
    names, n_parts = label_names(estimator, labels, owners[-1] + 1), np.bincount(owners)
    places = np.arange(n_rows) - np.searchsorted(owners, owners) + 1
    parts = zip(owners, places, strict=True)
    return Rows([f"{names[k]} ({place})" if n_parts[k] > 1 else names[k] for k, place in parts], owners)


def frequencies_of(estimator: Any, n_features: int) -> np.ndarray | None:
    """The frequencies of the model's features, if they are the bins or bands of an `STFT` in its pipeline.

    The two activity columns that a normalizer may append have none.
    """
    n_features -= 2 * any(isinstance(step, SpectrumNormalizer) and step.activity for step in steps_of(estimator))
    for step in steps_of(estimator):
        if isinstance(step, STFT) and step.sr is not None and step.n_chroma is None:
            frequencies = step.frequencies()
            return frequencies if len(frequencies) == n_features else None
    return None
