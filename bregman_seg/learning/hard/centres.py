"""All that hard clustering has learned."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bregman_seg.emissions import FAMILIES, Calibration, Divergence
from bregman_seg.kernels.generators import Generator
from bregman_seg.kernels.greedy import INSET
from bregman_seg.kernels.nearest import costs
from bregman_seg.learning.space import Space


def generator_of(divergence: Divergence, n_features: int) -> Generator:
    """Return the divergence as kernels take it. A subclass of a built-in one may have changed it, so is called back."""
    built_in = FAMILIES.get(divergence.name) is type(divergence)
    return Generator(divergence.name if built_in else None, divergence, n_features)


def space_of(divergence: Divergence, X: np.ndarray) -> Space:
    """Return a few float64 frames as points to seed from."""
    counts = divergence.has_counts(X) and np.array_equal(X, np.rint(X))  # Bernoulli fractions have a noise of their own
    return Space(divergence, Calibration(middle(X), divergence.prior_frame(X), 0.0, counts), X)


def middle(X: np.ndarray) -> np.ndarray:
    """Return a typical frame, which no outlier moves."""
    rows = X[:: len(X) // 64 + 1]
    return np.sort(rows, axis=0)[len(rows) // 2]


def frames_of(space: Space, points: np.ndarray) -> np.ndarray:
    """Return points as frames: unlike means, these keep their sum under ``"kl"``."""
    return points - space.embed(np.zeros((1, points.shape[1])))


@dataclass(eq=False)
class Centres:
    """Clusters, of which the first `n_born` are in use. Streams change the arrays in place."""

    divergence: Divergence
    averages: np.ndarray  # (n_clusters, n_features)
    sizes: np.ndarray  # the frames behind each average
    prior: np.ndarray  # a frame inside the domain
    table: np.ndarray  # the generator's row for each average
    n_born: int
    penalty: float | np.ndarray = 0.0  # for a switch
    penalty_weight: float = 0.0  # frames behind a penalty that streams measure; infinite once `fit` has
    reach: np.ndarray = field(default_factory=lambda: np.zeros(1))  # the worst recent misfit, to tell a glitch by
    n_seen: int = 0
    born_at: int = 0  # n_seen at the latest birth
    split_at: int = 0  # n_seen when the next thorough search is due
    recent: np.ndarray | None = None  # the latest frames while some clusters are unborn, for a later sequence's births
    lineage: int = 0  # how many times the estimator was fitted anew before this

    @classmethod
    def at(cls, divergence: Divergence, averages: np.ndarray, prior: np.ndarray) -> "Centres":
        """Return clusters of one frame each, at these averages but just inside the domain."""
        generator = generator_of(divergence, len(prior))
        averages = np.array(averages if generator.is_euclidean else averages + INSET * (prior - averages), order="C")
        return cls(divergence, averages, np.ones(len(averages)), prior, generator.table(averages), len(averages))

    @classmethod
    def unborn(cls, divergence: Divergence, n_clusters: int, first: np.ndarray) -> "Centres":
        """Return the clusters of a cold stream with this first frame: one is born, and waits for its frames."""
        space = space_of(divergence, first)
        centres = cls.at(divergence, first.repeat(n_clusters, axis=0), space.calibration.prior)
        centres.n_born, centres.sizes[:] = 1, 0
        if n_clusters > 1:  # a frame in a bin that is empty so far must not pass for a new sound
            centres.place([0], frames_of(space, space.centres(space.points, 2)), [2])
        return centres

    @cached_property
    def generator(self) -> Generator:
        """The divergence as kernels take it."""
        return generator_of(self.divergence, len(self.prior))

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
        return 1e-14 * (np.abs(self.divergence.potential(X)) + np.abs(X).sum(axis=1)) + 10 * INSET * self.prior.sum()

    def place(self, clusters: np.ndarray | list[int], averages: np.ndarray, sizes: np.ndarray | list[int]) -> None:
        """Start these clusters anew. Unborn ones among them must be the next in line, and are born."""
        placed = Centres.at(self.divergence, averages, self.prior)
        self.averages[clusters], self.table[clusters], self.sizes[clusters] = placed.averages, placed.table, sizes
        self.n_born, self.born_at = max(int(max(clusters)) + 1, self.n_born), self.n_seen

    def reorder(self, order: np.ndarray) -> None:
        """Make cluster order[k] cluster k."""
        self.averages, self.sizes, self.table = self.averages[order], self.sizes[order], self.table[order]
