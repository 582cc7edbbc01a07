"""Sufficient statistics, kept about each state's own mean so that they add without cancellation."""

from typing import NamedTuple

import numpy as np


class Moments(NamedTuple):
    """Weighted frames, summarised for each state.

    `weight` is (n_states, 1), or (n_states, n_features) where entries can be missing. `scatter` is the weighted sum of
    squared deviations from `mean`: None, (n_states, 1) over all features, one for each, or a matrix for each state.
    """

    weight: np.ndarray
    mean: np.ndarray
    scatter: np.ndarray | None

    @property
    def sizes(self) -> np.ndarray:
        """How many frames each state has, by its best observed feature."""
        return self.weight.max(axis=1)

    def plus(self, other: "Moments") -> "Moments":
        """Return the moments of both sets of frames."""
        weight = self.weight + other.weight
        share = other.weight / np.maximum(weight, 1e-300)
        step = other.mean - self.mean
        # Start from the heavier mean, so that a far light one cannot round it away.
        mean = np.where(
            share > 0.5, other.mean - self.weight / np.maximum(weight, 1e-300) * step, self.mean + share * step
        )
        if self.scatter is None:
            return Moments(weight, mean, None)
        return Moments(
            weight, mean, self.scatter + other.scatter + squares(step, self.weight * share, self.scatter.shape)
        )

    def times(self, factors: np.ndarray) -> "Moments":
        """Return the moments with each state's frames weighted by its factor."""
        scatter = None if self.scatter is None else (self.scatter.T * factors).T
        return Moments(self.weight * factors[:, None], self.mean, scatter)

    def pooled(self, groups: np.ndarray) -> "Moments":
        """Return the moments with each state given the frames of all that have its number in `groups`."""

        def summed(values: np.ndarray) -> np.ndarray:
            totals = np.zeros_like(values)
            np.add.at(totals, groups, values)
            return totals[groups]

        weight = summed(self.weight)
        mean = np.where(weight > 0, summed(self.weight * self.mean) / np.maximum(weight, 1e-300), self.mean)
        if self.scatter is None:
            return Moments(weight, mean, None)
        return Moments(weight, mean, summed(self.scatter + squares(self.mean - mean, self.weight, self.scatter.shape)))

    def take(self, states: np.ndarray) -> "Moments":
        """Return the moments of these states."""
        return Moments(self.weight[states], self.mean[states], None if self.scatter is None else self.scatter[states])


def squares(deviation: np.ndarray, weight: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return weight * deviation², as a scatter of this shape."""
    if len(shape) == 3:
        return (weight * deviation)[:, :, None] * deviation[:, None, :]
    terms = weight * deviation * deviation
    return terms if terms.shape[1] == shape[1] else terms.sum(axis=1, keepdims=True)
