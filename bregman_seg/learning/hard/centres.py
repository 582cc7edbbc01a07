"""All that hard clustering has learned."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bregman_seg.emissions import Divergence, Points, generator_of
from bregman_seg.kernels.generators import Generator
from bregman_seg.kernels.greedy import INSET, follow, misfits
from bregman_seg.kernels.nearest import costs
from bregman_seg.learning.learner import Learner


@dataclass(eq=False)
class Centres(Learner):
    """The clusters of k-means. The arrays change in place."""

    divergence: Divergence
    averages: np.ndarray  # (n_clusters, n_features)
    sizes: np.ndarray  # the frames behind each average
    pseudo_frame: np.ndarray  # a frame inside the domain
    penalty: float | np.ndarray = 0.0  # for a switch
    penalty_weight: float = 0.0  # frames behind a penalty that streams measure; infinite once `fit` has measured it
    worst_misfit: np.ndarray = field(default_factory=lambda: np.zeros(1))  # of recent frames, to tell a glitch by
    recent: np.ndarray | None = None  # the latest frames while some clusters are unborn, for a later sequence's births

    def __post_init__(self) -> None:
        self.table = self.generator.table(self.averages)  # the kernels' row for each average

    @classmethod
    def at(
        cls, divergence: Divergence, averages: np.ndarray, pseudo_frame: np.ndarray, penalty: float | np.ndarray = 0.0
    ) -> "Centres":
        """Return clusters of one frame each, at these averages but just inside the domain."""
        inside = averages if divergence.shift_invariant else averages + INSET * (pseudo_frame - averages)
        n = len(averages)
        return cls(divergence, np.array(inside, order="C"), np.ones(n), pseudo_frame, penalty, n_born=n)

    @classmethod
    def cold(cls, divergence: Divergence, n_clusters: int, first: np.ndarray) -> "Centres":
        """Return the clusters of a stream with this first frame: one is born, and waits for its frames."""
        points = Points.of(divergence, first)
        centres = cls.at(divergence, first.repeat(n_clusters, axis=0), divergence.prior_frame(first))
        centres.n_born, centres.sizes[:] = 1, 0
        if n_clusters > 1:  # a later frame in a column that is 0 so far must not look like a new cluster
            centres.place([0], points.as_frames(points.centres(points.values, 2)), [2])
        return centres

    @property
    def n_labels(self) -> int:
        return len(self.sizes)

    @cached_property
    def generator(self) -> Generator:
        """The divergence as kernels take it."""
        return generator_of(self.divergence, len(self.pseudo_frame))

    def standing_in(self) -> np.ndarray:
        """Return the cluster whose centre each cluster shows: its own or, until it is born, the first."""
        numbers = np.arange(len(self.averages))
        return numbers * (numbers < self.n_born)

    def divergences(self, X: np.ndarray, labels: np.ndarray | None = None) -> np.ndarray:
        """Return every frame's divergence from each centre or, in one column, from that of its label."""
        euclidean = self.generator.is_euclidean
        values = costs(X, self.table[self.standing_in()], euclidean, labels)
        if not euclidean:
            values += self.divergence.potential(X)[:, None]
            np.maximum(values, 0, out=values)
        return values

    def rounding(self, X: np.ndarray) -> np.ndarray | float:
        """Return how large each frame's divergence from itself may come out."""
        if self.generator.is_euclidean:
            return 0.0
        return (
            1e-14 * (np.abs(self.divergence.potential(X)) + np.abs(X).sum(axis=1))
            + 10 * INSET * self.pseudo_frame.sum()
        )

    def place(self, clusters: np.ndarray | list[int], averages: np.ndarray, sizes: np.ndarray | list[int]) -> None:
        """Start these clusters anew. Unborn ones among them must be the next in line, and are born."""
        placed = Centres.at(self.divergence, averages, self.pseudo_frame)
        self.averages[clusters], self.table[clusters], self.sizes[clusters] = placed.averages, placed.table, sizes
        self.n_born, self.last_birth = max(int(max(clusters)) + 1, self.n_born), self.n_seen

    def misfits(self, X: np.ndarray) -> np.ndarray:
        """Return the divergence of each float64 frame from its nearest born centre."""
        return misfits(self.generator, X, self.table, self.n_born)

    def follow(self, X: np.ndarray, n_frames: int, lag: int, previous: int, memory: float | None) -> np.ndarray:
        """Label the first frames of `X`, which come after the label `previous`. With a `memory`, also learn."""
        rule = (self.generator, X, n_frames, lag, previous, self.table, self.n_born, self.penalty)
        if memory is None:
            return follow(*rule)
        return follow(*rule, self.averages, self.sizes, self.pseudo_frame, memory, self.worst_misfit)

    def calibrate(self, X: np.ndarray) -> None:
        """Take the pseudo-frame from these frames."""
        self.pseudo_frame = self.divergence.prior_frame(X)

    def remember(self, recent: np.ndarray) -> None:
        """Keep these frames for as long as a cluster is unborn."""
        self.recent = recent if self.has_unborn else None

    def set_penalty(self, penalty: float | np.ndarray) -> None:
        """Use this price for a switch from now on."""
        self.penalty = penalty

    def average_penalty(self, penalty: float, n_frames: int, memory: float) -> None:
        """Take a price that this many frames suggest into the running mean."""
        if n_frames:
            self.penalty_weight = min(self.penalty_weight + n_frames, max(memory, n_frames))
            self.penalty = float(self.penalty + (penalty - self.penalty) * n_frames / self.penalty_weight)

    def conclude(self, sizes: np.ndarray, misfits: np.ndarray) -> None:
        """End a batch run whose clusters have these sizes, and whose frames these divergences from their centres."""
        self.sizes, self.worst_misfit[0] = sizes, 10 * misfits.mean()
        self.n_seen = self.last_birth = len(misfits)
        self.penalty_weight = np.inf if np.any(self.penalty) else 0.0

    def reorder(self, order: np.ndarray, n_born: int) -> None:
        """Make cluster order[k] cluster k, and those from `n_born` on unborn."""
        self.averages, self.sizes, self.table = self.averages[order], self.sizes[order], self.table[order]
        self.n_born = n_born
