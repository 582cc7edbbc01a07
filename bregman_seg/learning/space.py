"""Frames as points under a plain Bregman divergence: the geometry in which states are seeded, split and born."""

from copy import copy

import numpy as np

from bregman_seg.emissions import Calibration, Divergence, Family
from bregman_seg.emissions.emissions import padded
from bregman_seg.emissions.gaussian import Gaussian
from bregman_seg.emissions.squared_euclidean import SquaredEuclidean
from bregman_seg.kernels.statistics import Expansion, Missing, Order


class Space:
    """Some frames, in units that do not depend on a Gaussian's offset or on its columns' scales."""

    def __init__(self, family: Family, calibration: Calibration, X: np.ndarray) -> None:
        self.family, self.calibration = family, calibration
        self.divergence = family if isinstance(family, Divergence) else SquaredEuclidean()
        self.points = self.embed(X)
        missing = np.isnan(self.points)
        if missing.any():
            self.points = np.where(missing, self.embed(calibration.center[None]), self.points)
        self.potential = self.divergence.potential(self.points)

    def __len__(self) -> int:
        return len(self.points)

    def embed(self, X: np.ndarray) -> np.ndarray:
        """Return frames, or means, as points."""
        if not isinstance(self.family, Gaussian):
            return np.asarray(X, dtype=np.float64)
        centred = X - self.calibration.center
        return centred if self.family is self.divergence else centred / np.sqrt(self.calibration.prior)

    def as_means(self, centres: np.ndarray) -> np.ndarray:
        """Return centres as a model's means: the inverse of `embed`."""
        if not isinstance(self.family, Gaussian):
            return self.family.as_means(centres)
        return self.calibration.center + centres * (
            1 if self.family is self.divergence else np.sqrt(self.calibration.prior)
        )

    def subset(self, rows: np.ndarray | slice) -> "Space":
        """Return some of the points."""
        subset = copy(self)
        subset.points, subset.potential = self.points[rows], self.potential[rows]
        return subset

    def divergences(self, centres: np.ndarray) -> np.ndarray:
        """Return the divergence of every point from every centre."""
        return self.divergence.pairwise(self.points, centres, self.potential)

    def centres(self, averages: np.ndarray, sizes: np.ndarray | float = 1.0) -> np.ndarray:
        """Return usable centres from the averages of this many points."""
        return self.family.interior(averages, sizes, self.calibration)

    def averages(self, labels: np.ndarray, n_labels: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the average of the points with each label, and how many there are, of shape (n_labels, 1)."""
        n_features = self.points.shape[1]
        sums = np.zeros((n_features + 1, padded(n_labels)))
        members = np.eye(sums.shape[1]).take(labels, axis=0)
        Expansion(n_features, Order.LINEAR, Missing.NONE).accumulate(self.points, members, sums)
        sizes = sums[-1, :n_labels, None]
        return np.where(sizes > 0, sums[:-1, :n_labels].T / np.maximum(sizes, 1), self.points[0]), sizes
