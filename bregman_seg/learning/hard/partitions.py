"""The two E-steps of hard clustering: each frame's nearest centre, or the cheapest path when a switch has a price."""

from abc import ABC, abstractmethod

import numpy as np

from bregman_seg.emissions.points import typical_row
from bregman_seg.kernels import padded
from bregman_seg.kernels.markov import MarkovRecursion
from bregman_seg.kernels.nearest import Planes, costs, move
from bregman_seg.kernels.recursion import LOG_ZERO, aligned_empty
from bregman_seg.learning.hard.centres import Centres
from bregman_seg.learning.hard.frames import FrameTable


class Partition(ABC):
    """A label for each frame and, if `summing`, each cluster's sum, kept true as labels change."""

    def __init__(self, frames: FrameTable, centres: Centres, *, summing: bool = True) -> None:
        self.frames, self.n_clusters, self.summing = frames, len(centres.averages), summing
        self.labels = np.full(len(frames), -1, dtype=np.intp)
        self.sums = np.zeros((self.n_clusters, 2, frames.n_features + 1))

    @abstractmethod
    def assign(self, centres: Centres) -> int:
        """Give the frames the labels that cost least, and return how many changed."""

    @abstractmethod
    def refill(self, centres: Centres) -> None:
        """Give frames to the empty clusters, where that is sure to help."""

    @property
    def sizes(self) -> np.ndarray:
        """How many frames each cluster has."""
        return self.sums[:, 0, -1].copy()

    def averages(self) -> np.ndarray:
        """Return each cluster's average. The extra precision makes that of equal frames equal to them."""
        totals = self.sums[:, 0, :-1].astype(np.longdouble) + self.sums[:, 1, :-1]
        return (totals / np.maximum(self.sizes, 1)[:, None]).astype(np.float64)

    def misfits(self, centres: Centres) -> np.ndarray:
        """Return each frame's divergence from its own centre."""
        return np.concatenate([centres.divergences(X, self.labels[rows])[:, 0] for X, rows in self.frames.pieces(1)])

    def objective(self, centres: Centres) -> float:
        """Return the total cost of the labels."""
        return float(self.misfits(centres).sum()) + self.switch_costs(centres)

    def switch_costs(self, centres: Centres) -> float:
        """Return the penalties that the labels pay."""
        return 0.0


class Nearest(Partition):
    """Each frame goes to its nearest centre. :mod:`bregman_seg.kernels.nearest` explains the bounds."""

    def __init__(self, frames: FrameTable, centres: Centres, *, summing: bool = True) -> None:
        super().__init__(frames, centres, summing=summing)
        typical = frames.take(frames.evenly(33))
        self.axes = np.array([typical_row(typical), _scales(centres)])
        self.origin, self.scales = self.axes
        lift = typical_row(np.linalg.norm((typical - self.origin) * self.scales, axis=1))
        self.lift = max(float(lift or np.abs((centres.averages - self.origin) * self.scales).max()), 1e-150)
        # What all planes have in common decides nothing, and would cost precision.
        self.shared = typical_row(centres.table)
        self.radii, self.due = np.empty(len(frames)), np.zeros(len(frames))
        self.travelled = np.zeros(self.n_clusters)
        self.weights: np.ndarray | None = None

    def assign(self, centres: Centres) -> int:
        table, euclidean = centres.table[centres.standing_in()], centres.generator.is_euclidean
        before, self.weights = self.weights, self._weights(table, euclidean)
        if before is not None:
            self.travelled = (self.travelled + _gains(self.weights - before)) * (1 + 1e-15)
        planes = Planes(self.weights, table, euclidean, self.axes, self.lift, self.travelled)
        sums, n_changed = self.sums if self.summing else None, 0
        for X, rows in self.frames.pieces(self.n_clusters):
            if before is None:
                self.radii[rows] = self._radii(X, euclidean)
            n_changed += planes.assign(X, self.radii[rows], self.labels[rows], self.due[rows], sums)
        return n_changed

    def _radii(self, X: np.ndarray, euclidean: bool) -> np.ndarray:
        origin = self.origin
        if not euclidean:
            X, origin = X * self.scales, origin * self.scales
        return np.sqrt(costs(X, np.append(origin, -(self.lift**2))[None], True)[:, 0])

    def _weights(self, table: np.ndarray, euclidean: bool) -> np.ndarray:
        if euclidean:
            slopes = 2 * (table[:, :-1] - self.origin)
            heights = -np.einsum("kj,kj->k", slopes, slopes) / 4
        else:
            table = table - self.shared
            slopes, heights = table[:, :-1], np.einsum("kj,j->k", table[:, :-1], self.origin) + table[:, -1]
        # No plane is this low at a frame unless another is too, and then the exact costs decide.
        lifted = np.minimum(np.maximum(heights, -1e150 * self.lift), 1e150 * self.lift) / self.lift
        return np.concatenate([slopes / self.scales, lifted[:, None]], axis=1)

    def refill(self, centres: Centres) -> None:
        """Move the frames that fit worst to the empty clusters, one to each."""
        empty = np.flatnonzero(self.sizes == 0)[: len(self.frames)]
        if not len(empty):
            return
        misfits = self.misfits(centres)
        rows = np.argpartition(misfits, -len(empty))[: -len(empty) - 1 : -1]
        X = self.frames.take(rows)
        wanted = misfits[rows] > centres.rounding(X)
        if wanted.any():
            rows, empty = rows[wanted], empty[: wanted.sum()].copy()
            move(X[wanted], self.labels[rows], empty, self.sums)
            self.labels[rows], self.due[rows] = empty, 0

    def variance(self) -> float:
        """Return the mean squared distance of the frames from their average."""
        offset = self.sizes @ (self.averages() - self.origin) / len(self.frames)
        return float(np.square(self.radii).mean() - self.lift**2 - offset @ offset)


def _scales(centres: Centres) -> np.ndarray:
    """Return powers of 2 that even out the generator's curvature: bounds are loose if loud bins meet steep planes."""
    rise, run = np.ptp(centres.table[:, :-1], axis=0), np.ptp(centres.averages, axis=0)
    known = (rise > 0) & (run > 0)
    if centres.generator.is_euclidean or not known.any():
        return np.ones(len(run))
    powers = (np.frexp(rise)[1] - np.frexp(run)[1]) // 2
    return 2.0 ** (np.clip(powers - typical_row(powers[known]), -40, 40) * known)


def _gains(steps: np.ndarray) -> np.ndarray:
    """Return the most that any other plane can have gained on each, after these steps."""
    squares = np.einsum("kj,kj->k", steps, steps)
    if len(steps) ** 2 * steps.shape[1] > 2**18:
        return np.sqrt(squares) + np.sqrt(squares.max())
    return np.sqrt((1 + 1e-9) * (squares + squares[:, None]) - 2 * np.einsum("ij,kj->ik", steps, steps)).max(axis=1)


class Cheapest(Partition):
    """Each sequence takes the path with the least divergence plus penalties: Viterbi's, with costs as log-weights."""

    def assign(self, centres: Centres) -> int:
        n, n_changed = centres.n_born, 0
        log_weights = np.maximum(-self._penalties(centres)[:n, :n], LOG_ZERO)
        recursion = MarkovRecursion(np.ones(n), np.ones((n, n)), log_weights)
        table, euclidean = centres.table[:n], centres.generator.is_euclidean
        for part, labels in zip(self.frames.parts, self.frames.split(self.labels), strict=True):
            X, first, history = part.frames(), part.first(), aligned_empty(len(part), padded(n))
            carry = np.zeros(recursion.forward_size)
            for piece, rows in self.frames.cut(X, n + n * n // X.shape[1]):
                history[rows, :n], history[rows, n:] = -costs(piece, table, euclidean), LOG_ZERO
                recursion.forward(history, first, rows.start, rows.stop, carry, np.empty(len(piece)), True)
            path = recursion.backtrack(history, first)
            for piece, rows in self.frames.cut(X, 1) if self.summing else ():
                n_changed += move(piece, labels[rows], path[rows], self.sums)
            labels[:] = path
        return n_changed

    def refill(self, centres: Centres) -> None:
        """Do nothing: a frame of its own would cost two switches, so an empty cluster waits where it is."""

    def switch_costs(self, centres: Centres) -> float:
        penalties, total = self._penalties(centres), 0.0
        for part, labels in zip(self.frames.parts, self.frames.split(self.labels), strict=True):
            total += float(penalties[labels[:-1], labels[1:]][part.first()[1:] == 0].sum())
        return total

    def _penalties(self, centres: Centres) -> np.ndarray:
        penalty = centres.penalty
        return penalty if isinstance(penalty, np.ndarray) else penalty * (1 - np.eye(self.n_clusters))
