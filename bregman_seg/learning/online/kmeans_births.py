"""The clusters that the recent frames of a k-means stream call for."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from bregman_seg.emissions import Points
from bregman_seg.learning.hard.centres import Centres
from bregman_seg.learning.hard.seeding import assign, plus_plus, refine, seed
from bregman_seg.learning.online.buffer import RECENT
from bregman_seg.learning.online.novelty import SHORTEST_RUN, hidden_pair, is_shuffled, novel_run

KMEANS_PATIENCE = 2048  # frames that all fit one cluster, after which plain k-means uses the others anyway
SKEW = 8  # frames; the mean of so few skewed ones errs twice as much as a chi-square says
GLITCH_MISFIT = 1e4  # times that of all other frames
ROWS_EACH = 12  # frames for each cluster that are enough to seed all at once
YOUNG = 24  # frames after its birth in which a cluster may be started anew


def rows_to_seed_all(n_clusters: int) -> int:
    """Return how many recent frames `seed_all` needs."""
    return min(max(ROWS_EACH * n_clusters, 48), 2**14)


def without_glitches(centres: Centres, X: np.ndarray) -> np.ndarray:
    """Return a copy in which each glitch repeats the frame before it. Glitches are too few to be a cluster."""
    misfits = centres.misfits(X)
    ordinary = misfits <= GLITCH_MISFIT * np.sort(misfits)[max(len(X) - SHORTEST_RUN, 0)]
    if ordinary.all() or not ordinary.any():
        return X.copy()
    return X[np.maximum.accumulate(np.where(ordinary, np.arange(len(X)), ordinary.argmax()))]


def give_birth(centres: Centres, X: np.ndarray, n_pending: int, *, thorough: bool) -> None:
    """Start a cluster for each run of the last `n_pending` frames that fits none; if `thorough`, split too."""
    X = X[-RECENT if thorough else -n_pending - 32 :]
    points = Points.of(centres.divergence, X)
    young = centres.n_born > 1 and centres.n_seen - centres.last_birth < YOUNG
    while centres.has_unborn:
        n_born = centres.n_born
        born = points.embed(centres.averages[:n_born])
        birth = novel_run(points, born, _sizes(centres, points), min(n_pending, len(X)))
        if birth is None and thorough:
            birth = hidden_pair(points, born, np.random.RandomState(n_born))
        if birth is None:
            return
        target = n_born - 1 if young and birth.kept is None and _replaces_youngest(points, born, birth.rows) else n_born
        young = False
        for cluster, rows in ((birth.parent, birth.kept), (target, birth.rows)):
            if rows is not None:
                average = points.as_frames(points.centres(points.values[rows].mean(axis=0, keepdims=True), len(rows)))
                # Pending frames are counted later, and must not count twice.
                centres.place([cluster], average, [max(int((rows < len(X) - n_pending).sum()), SHORTEST_RUN)])


def _replaces_youngest(points: Points, centres: np.ndarray, rows: np.ndarray) -> bool:
    """Whether a novel run should start the youngest cluster anew, rather than start another.

    It should in two cases. The youngest was born from a transient, so that no later frame is nearest to it. Or it was a
    rough estimate of the run's own cluster, and differs from the run by no more than two means of a few frames do.
    """
    if (assign(points, centres).labels == len(centres) - 1).sum() <= SHORTEST_RUN + 1:
        return True
    both = np.array([centres[-1], points.values[rows].mean(axis=0)])
    noise = np.median(points.midpoint_divergences(1))
    return bool(SHORTEST_RUN * points.divergence.midpoint_divergences(both, 1)[0] < 2 * noise)


def _sizes(centres: Centres, points: Points) -> np.ndarray:
    """Return how many independent, normal frames each born centre is worth."""
    sizes = np.maximum(centres.sizes[: centres.n_born], 1)
    sizes = np.maximum(sizes - SHORTEST_RUN, sizes / 2)  # the frames that seeded a centre were later counted again
    return sizes if centres.generator.is_euclidean or points.counts else sizes**2 / (sizes + SKEW)


def seed_all(centres: Centres, X: np.ndarray, n_pending: int) -> None:
    """Seed all the unborn clusters at once, if the frames come in no order, so that waiting will bring nothing new."""
    if not centres.has_unborn or len(X) < rows_to_seed_all(centres.n_labels):
        return
    n_born, points = centres.n_born, Points.of(centres.divergence, X)
    born, rng = points.embed(centres.averages[:n_born]), np.random.RandomState(n_born)
    used = np.unique(assign(points, born).labels)
    n_centres = len(used) + centres.n_labels - n_born
    overdue = centres.n_seen >= KMEANS_PATIENCE if n_born == 1 else is_shuffled(points, born)
    if not (overdue or (len(used) == 1 and _is_clustered(points, min(n_centres, 32), rng))):
        return
    tries = (assign(points, seed(points, n_centres, rng)) for _ in range(3))
    best = min(tries, key=lambda clusters: clusters.divergences.sum())
    sizes = np.bincount(best.labels, minlength=n_centres)
    found, sizes = best.centres[sizes > 0], sizes[sizes > 0]
    if len(found) > len(used):
        matches = linear_sum_assignment(points.divergence.pairwise(born[used], found))[1]  # labels keep their meaning
        order = np.append(matches, np.setdiff1d(np.arange(len(found)), matches))
        clusters = np.append(used, n_born + np.arange(len(found) - len(used)))
        centres.place(clusters, points.as_frames(found[order]), np.maximum(sizes[order] * (1 - n_pending / len(X)), 1))


def _is_clustered(points: Points, n_centres: int, rng: np.random.RandomState) -> bool:
    """Whether points in no order fit centres better than normal noise of their covariance could fit any.

    By reverse water-filling (Cover and Thomas, Elements of Information Theory, chapter 10), noise with the variances v
    has a distortion of at least sum(min(v, level)), where sum(log(v / min(v, level))) = 2 log(n_centres).
    """
    seen, held = points.subset(slice(0, None, 2)), points.subset(slice(1, None, 2))
    if not np.ptp(held.values, axis=0).any():
        return False
    centres = refine(seen, plus_plus(seen, n_centres, rng), 2).centres
    if not is_shuffled(points, centres):
        return False
    distortion = np.square(held.values - centres[assign(held, centres).labels]).sum(axis=1).mean()
    variances = np.linalg.svd(held.values - held.values.mean(axis=0), compute_uv=False) ** 2 / len(held)
    logs = np.cumsum(np.log(np.maximum(variances, 1e-300))) - 2 * np.log(n_centres)
    level = np.exp((logs / np.arange(1, len(logs) + 1)).max())
    return bool(distortion < np.minimum(variances, level).sum())
