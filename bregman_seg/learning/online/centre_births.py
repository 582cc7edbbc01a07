"""The clusters that the recent frames of a stream call for."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from bregman_seg.kernels.greedy import misfits
from bregman_seg.learning.hard.centres import Centres, frames_of, space_of
from bregman_seg.learning.hard.lloyd import seed
from bregman_seg.learning.hard.seeding import assign, lloyd, plus_plus
from bregman_seg.learning.online.births import SHORTEST, hidden_pair, is_shuffled, novel_run
from bregman_seg.learning.online.buffer import RECENT
from bregman_seg.learning.space import Space

PATIENCE = 2048  # frames that all fit one cluster, after which plain k-means uses the others anyway
SKEW = 8  # frames
GLITCH = 1e4  # times the misfit of the others
ROWS_EACH = 12  # frames for each cluster that are enough to seed all at once


def rows_to_fill(n_clusters: int) -> int:
    """Return how many recent frames `fill` needs."""
    return min(max(ROWS_EACH * n_clusters, 48), 2**14)


def without_glitches(centres: Centres, X: np.ndarray) -> np.ndarray:
    """Return a copy in which frames that fit far worse than all others, and are too few for a birth, repeat one."""
    fits = misfits(centres.generator, X, centres.table, centres.n_born)
    ordinary = fits <= GLITCH * np.sort(fits)[max(len(X) - SHORTEST, 0)]
    if ordinary.all() or not ordinary.any():
        return X.copy()
    return X[np.maximum(np.maximum.accumulate(np.arange(len(X)) * ordinary), ordinary.argmax())]


def give_birth(centres: Centres, X: np.ndarray, n_pending: int, *, thorough: bool) -> None:
    """Start a cluster for each run of the last `n_pending` frames that fits none; if `thorough`, split too."""
    X = X[-RECENT if thorough else -n_pending - 32 :]
    space = space_of(centres.divergence, X)
    young = centres.n_born > 1 and centres.n_seen - centres.born_at < 24
    while centres.n_born < len(centres.sizes):
        n_born = centres.n_born
        points = space.embed(centres.averages[:n_born])
        birth = novel_run(space, points, _evidence(centres, space), min(n_pending, len(X)))
        if birth is None and thorough:
            birth = hidden_pair(space, points, np.random.RandomState(n_born))
        if birth is None:
            return
        fleeting = young and birth.kept is None and _takes_over(space, points, birth.rows)
        young = False
        for cluster, rows in ((birth.parent, birth.kept), (n_born - int(fleeting), birth.rows)):
            if rows is not None:
                average = frames_of(space, space.centres(space.points[rows].mean(axis=0, keepdims=True), len(rows)))
                # Pending frames are counted later, and must not count twice.
                centres.place([cluster], average, [max(int((rows < len(X) - n_pending).sum()), SHORTEST)])


def _takes_over(space: Space, points: np.ndarray, rows: np.ndarray) -> bool:
    """Whether a novel run should start the youngest cluster anew, and not another.

    It should if that cluster caught an attack, and fits no frame past those that bore it; or if it is only a rough
    first take of the same sound, and differs from the run by no more than noise makes a few frames differ.
    """
    if (assign(space, points).labels == len(points) - 1).sum() <= SHORTEST + 1:
        return True
    both = np.array([points[-1], space.points[rows].mean(axis=0)])
    noise = np.median(space.divergence.midpoint_divergences(space.points, 1, space.potential))
    return bool(SHORTEST * space.divergence.midpoint_divergences(both, 1)[0] < 2 * noise)


def _evidence(centres: Centres, space: Space) -> np.ndarray:
    """Return how many frames each born centre can be trusted for. Its seed is in its size twice, once counted."""
    sizes = np.maximum(centres.sizes[: centres.n_born], 1)
    sizes = np.maximum(sizes - SHORTEST, sizes / 2)
    if centres.generator.is_euclidean or space.calibration.counts:
        return sizes
    return sizes**2 / (sizes + SKEW)  # the mean of a few skewed frames errs more than a chi-square says


def fill(centres: Centres, X: np.ndarray, n_pending: int) -> None:
    """Seed all the unborn clusters at once, if the frames come in no order, so that waiting will bring nothing new."""
    n_born, n_clusters = centres.n_born, len(centres.sizes)
    if n_born == n_clusters or len(X) < rows_to_fill(n_clusters):
        return
    space, rng = space_of(centres.divergence, X), np.random.RandomState(n_born)
    points = space.embed(centres.averages[:n_born])
    used = np.unique(assign(space, points).labels)
    n_centres = len(used) + n_clusters - n_born
    restless = centres.n_seen >= PATIENCE if n_born == 1 else is_shuffled(space, points)
    if not (restless or (len(used) == 1 and _is_clustered(space, min(n_centres, 32), rng))):
        return
    tries = (assign(space, seed(space, n_centres, rng)) for _ in range(3))
    best = min(tries, key=lambda clusters: clusters.divergences.sum())
    sizes = np.bincount(best.labels, minlength=n_centres)
    found, sizes = best.centres[sizes > 0], sizes[sizes > 0]
    if len(found) > len(used):
        heirs = linear_sum_assignment(space.divergence.pairwise(points[used], found))[1]
        order = np.append(heirs, np.setdiff1d(np.arange(len(found)), heirs))
        clusters = np.append(used, n_born + np.arange(len(found) - len(used)))
        centres.place(clusters, frames_of(space, found[order]), np.maximum(sizes[order] * (1 - n_pending / len(X)), 1))


def _is_clustered(space: Space, n_centres: int, rng: np.random.RandomState) -> bool:
    """Whether points in no order fit centres better than normal noise of their covariance could fit any."""
    held = space.subset(slice(1, None, 2))
    if not np.ptp(held.points, axis=0).any():
        return False
    seen = space.subset(slice(0, None, 2))
    centres = lloyd(seen, plus_plus(seen, n_centres, rng), 2).centres
    if not is_shuffled(space, centres):
        return False
    distortion = np.square(held.points - centres[assign(held, centres).labels]).sum(axis=1).mean()
    variances = np.linalg.svd(held.points - held.points.mean(axis=0), compute_uv=False) ** 2 / len(held)
    # Shannon's bound, by reverse water-filling.
    logs = np.cumsum(np.log(np.maximum(variances, 1e-300))) - 2 * np.log(n_centres)
    level = np.exp((logs / np.arange(1, len(logs) + 1)).max())
    return bool(distortion < np.minimum(variances, level).sum())
