"""Quick hard clustering of a sample, to start from: Bregman k-means++, Lloyd's steps, then split-and-merge moves."""

from typing import NamedTuple

import numpy as np

from bregman_seg.learning.parallel import checkpoint
from bregman_seg.learning.space import Space


class Clusters(NamedTuple):
    """Centres, each point's nearest, and its divergence from that."""

    centres: np.ndarray
    labels: np.ndarray
    divergences: np.ndarray


def assign(space: Space, centres: np.ndarray) -> Clusters:
    """Give each point to its nearest centre."""
    checkpoint()
    divergences = space.divergences(centres)
    labels = divergences.argmin(axis=1)
    return Clusters(centres, labels, divergences[np.arange(len(labels)), labels])


def plus_plus(space: Space, n_centres: int, rng: np.random.RandomState, given: np.ndarray | None = None) -> np.ndarray:
    """Return `given` and more centres: each the best of a few points drawn by their divergence from those so far."""
    centres = list(space.centres(space.points[[rng.randint(len(space))]]) if given is None else given)
    nearest = space.divergences(np.array(centres)).min(axis=1)
    while len(centres) < n_centres:
        checkpoint()
        draws = np.searchsorted(np.cumsum(nearest), rng.random_sample(4 if n_centres < 20 else 8) * nearest.sum())
        candidates = space.centres(space.points[np.minimum(draws, len(space) - 1)])
        outcomes = np.minimum(np.ascontiguousarray(space.divergences(candidates).T), nearest)
        best = outcomes.sum(axis=1).argmin()
        centres.append(candidates[best])
        nearest = outcomes[best]
    return np.array(centres)


def lloyd(space: Space, centres: np.ndarray, n_steps: int, n_held: int = 0) -> Clusters:
    """Move all but the first `n_held` centres to the averages of their points, until that gains little."""
    clusters = assign(space, centres)
    for _ in range(n_steps):
        averages, sizes = space.averages(clusters.labels, len(centres))
        centres = np.where(sizes > 0, space.centres(averages, sizes), centres)
        centres[:n_held] = clusters.centres[:n_held]
        before, clusters = clusters, assign(space, centres)
        if clusters.divergences.sum() >= 0.998 * before.divergences.sum():
            break
    return clusters


def bisect(space: Space, rng: np.random.RandomState) -> Clusters:
    """Cut the points in two."""
    return lloyd(space, plus_plus(space, 2, rng), 3)


def split_and_merge(space: Space, clusters: Clusters, rng: np.random.RandomState) -> Clusters:
    """Drop the centre that is missed least and split the cluster that gains most, for as long as that helps."""
    n_centres = len(clusters.centres)
    for _ in range(n_centres if n_centres > 2 else 0):
        others = space.divergences(clusters.centres)
        others[np.arange(len(space)), clusters.labels] = np.inf
        losses = np.bincount(clusters.labels, others.min(axis=1) - clusters.divergences, n_centres)
        spare = losses.argmin()
        scatters = np.bincount(clusters.labels, clusters.divergences, n_centres)
        scatters[spare] = 0
        wide = scatters.argmax()
        if scatters[wide] <= losses[spare] / 2:
            break
        halves = bisect(space.subset(clusters.labels == wide), rng)
        if scatters[wide] - halves.divergences.sum() <= losses[spare] / 2:  # a merged centre moves, and halves the loss
            break
        centres = clusters.centres.copy()
        centres[[spare, wide]] = halves.centres
        moved = lloyd(space, centres, 3)
        if moved.divergences.sum() >= 0.999 * clusters.divergences.sum():
            break
        clusters = moved
    return clusters


def cluster(space: Space, n_centres: int, rng: np.random.RandomState) -> Clusters:
    """Return a good clustering."""
    return split_and_merge(space, lloyd(space, plus_plus(space, n_centres, rng), 8), rng)
