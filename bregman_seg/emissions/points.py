"""Frames as points under a plain Bregman divergence, which is how states are seeded, split and born."""

from copy import copy

import numpy as np

from bregman_seg.emissions.divergence import Divergence
from bregman_seg.kernels import padded
from bregman_seg.kernels.statistics import Expansion, Missing, Order

SEED_PRIOR = 0.2  # pseudo-frames in a centre that is seeded from a few frames


def off_the_edge(averages: np.ndarray, sizes: np.ndarray | float, pseudo_frame: np.ndarray | None) -> np.ndarray:
    """Return averages of this many frames, moved just off the edge of the domain. With no pseudo-frame it has none."""
    return averages if pseudo_frame is None else (sizes * averages + SEED_PRIOR * pseudo_frame) / (sizes + SEED_PRIOR)


def typical_row(X: np.ndarray) -> np.ndarray:
    """Return the median of each column over some of the rows, which no outlier moves."""
    rows = X[:: len(X) // 64 + 1]
    return np.sort(rows, axis=0)[len(rows) // 2]


class Points:
    """A sample of frames, standardised to `values` = (X - `origin`) / `scales`.

    `counts` says that the frames are whole numbers of which exp(-divergence) is an exact distribution.
    """

    def __init__(
        self,
        divergence: Divergence,
        X: np.ndarray,
        *,
        origin: np.ndarray | None = None,
        scales: np.ndarray | None = None,
        pseudo_frame: np.ndarray | None = None,
        counts: bool = False,
    ) -> None:
        self.divergence, self.origin, self.scales = divergence, origin, scales
        self.pseudo_frame, self.counts = pseudo_frame, counts
        self.values = self.embed(X)
        self.potential = divergence.potential(self.values)

    @classmethod
    def of(cls, divergence: Divergence, X: np.ndarray) -> "Points":
        """Return the points of a few float64 frames, where there is no model to take the scales from."""
        if divergence.shift_invariant:
            return cls(divergence, X, origin=typical_row(X))
        counts = divergence.has_counts(X) and np.array_equal(X, np.rint(X))  # Bernoulli fractions have their own noise
        return cls(divergence, X, pseudo_frame=divergence.prior_frame(X), counts=counts)

    def __len__(self) -> int:
        return len(self.values)

    def embed(self, X: np.ndarray) -> np.ndarray:
        """Return frames, or their averages, in the units of the points."""
        centred = np.asarray(X, dtype=np.float64) if self.origin is None else X - self.origin
        return centred if self.scales is None else centred / self.scales

    def as_frames(self, centres: np.ndarray) -> np.ndarray:
        """The inverse of `embed`."""
        scaled = centres if self.scales is None else centres * self.scales
        return scaled if self.origin is None else scaled + self.origin

    def subset(self, rows: np.ndarray | slice) -> "Points":
        """Return some of the points."""
        subset = copy(self)
        subset.values, subset.potential = self.values[rows], self.potential[rows]
        return subset

    def divergences(self, centres: np.ndarray) -> np.ndarray:
        """Return the divergence of every point from every centre, of shape (n_points, n_centres)."""
        return self.divergence.pairwise(self.values, centres, self.potential)

    def midpoint_divergences(self, lag: int) -> np.ndarray:
        """Return the mean divergence of points t and t + `lag` from their midpoint, for every t."""
        return self.divergence.midpoint_divergences(self.values, lag, self.potential)

    def centres(self, averages: np.ndarray, sizes: np.ndarray | float = 1.0) -> np.ndarray:
        """Return usable centres from the averages of this many points."""
        return off_the_edge(averages, sizes, self.pseudo_frame)

    def averages(self, labels: np.ndarray, n_labels: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the average of the points with each label, and how many there are, of shape (n_labels, 1)."""
        n_features = self.values.shape[1]
        sums = np.zeros((n_features + 1, padded(n_labels)))
        members = np.eye(sums.shape[1]).take(labels, axis=0)
        Expansion(n_features, Order.LINEAR, Missing.NONE).accumulate(self.values, members, sums)
        sizes = sums[-1, :n_labels, None]
        return np.where(sizes > 0, sums[:-1, :n_labels].T / np.maximum(sizes, 1), self.values[0]), sizes
