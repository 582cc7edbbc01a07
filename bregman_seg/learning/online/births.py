"""Decide whether recent frames hold a sound that no state fits."""

from typing import NamedTuple

import numpy as np

from bregman_seg.learning.hard.seeding import bisect
from bregman_seg.learning.space import Space

SHORTEST = 3  # frames; one odd frame is an outlier, not a state
LEAST_FRAMES = 6  # to judge the noise by
NATS = 14.0  # noise alone passes the bar about once in exp(NATS) tries


class Birth(NamedTuple):
    """The rows that seed a new state. After a split, `kept` are those that the state `parent` keeps."""

    rows: np.ndarray
    parent: int = -1
    kept: np.ndarray | None = None


def noise_of(gaps: np.ndarray, n_features: int) -> tuple[float, float]:
    """Take frames' divergences from their mean as a scaled chi-square; return its mean and degrees of freedom."""
    low, median, high = np.sort(gaps)[[len(gaps) // 4, len(gaps) // 2, 3 * len(gaps) // 4]]
    freedom = min(max(2 * (1.35 * median / (high - low)) ** 2, 1), n_features) if high > low else n_features
    return median / (1 - 2 / (9 * freedom)) ** 3, freedom


def novel_run(space: Space, centres: np.ndarray, sizes: np.ndarray, n_pending: int) -> Birth | None:
    """Return the run of the last `n_pending` points that most needs a centre of its own, if any does.

    It is a likelihood-ratio test. `sizes` says how many frames each centre was learned from.
    """
    n, n_features = space.points.shape
    if n < LEAST_FRAMES or n_pending < SHORTEST:
        return None
    divergences = space.divergences(centres)
    nearest, misfit = divergences.argmin(axis=1), divergences.min(axis=1)
    gaps = 2 * space.divergence.midpoint_divergences(space.points, 1, space.potential)
    noise, freedom = noise_of(gaps, n_features)
    settled = noise_of(misfit[: max(n - n_pending, n // 2)], n_features)[0]
    # Where neighbours are closer to each other than to their centre, a run is worth fewer independent frames.
    redundancy = max(2 * settled / noise - 1, 1) if noise > 0 else 1
    lengths = SHORTEST << np.arange(int(np.log2(n_pending / SHORTEST)) + 1)
    ends = [np.arange(n, n - n_pending + length - 1, -(length // 2)) for length in lengths]
    end, length = np.concatenate(ends), np.repeat(lengths, list(map(len, ends)))

    def over_runs(values: np.ndarray, shorter: int = 0) -> np.ndarray:
        sums = np.cumsum(np.concatenate([np.zeros_like(values[:1]), values[n - n_pending :]]), axis=0)
        return sums[end - shorter - n + n_pending] - sums[end - length - n + n_pending]

    averages = np.clip(over_runs(space.points) / length[:, None], space.points.min(axis=0), space.points.max(axis=0))
    heights = over_runs(space.potential)
    gain = over_runs(misfit) - (heights - length * space.divergence.potential(averages))
    # A run with one step far larger than its others straddles a change, and its average is neither sound.
    leap = np.maximum.reduceat(np.append(gaps, 0), np.column_stack([end - length, end - 1]).ravel())[::2]
    gain[leap > _rare(freedom) * np.maximum((over_runs(gaps, 1) - leap) / (length - 2), noise)] = 0
    level = np.maximum(noise * np.minimum(redundancy, length), over_runs(gaps, 1) / (length - 1))
    doubt = (1 + length / sizes[nearest[end - 1]]) * (1 + LEAST_FRAMES / n)  # about the old centre, and the noise
    if space.calibration.counts:  # sparse counts look steadier than they are, and their noise is known
        freedom, level = n_features, np.maximum(level, n_features / 2)
    bar = level * _rare(freedom) * doubt
    bar += 1e-9 * np.abs(heights) + over_runs(_blur(space, centres)[nearest]) + 1e-200
    best = (gain / bar).argmax()
    return Birth(np.arange(end[best] - length[best], end[best])) if gain[best] > bar[best] else None


def _rare(freedom: float) -> float:
    """Return the multiple of its mean that a chi-square hardly ever exceeds."""
    return 1 + 2 * (NATS / freedom) ** 0.5 + 2 * NATS / freedom


def _blur(space: Space, centres: np.ndarray) -> np.ndarray:
    """Return a bound on how far the prior holds each centre from its own frames."""
    moved = space.centres(centres, 1.0)
    return space.divergence.pairwise(centres, moved).diagonal()


def hidden_pair(space: Space, centres: np.ndarray, rng: np.random.RandomState, *, force: bool = False) -> Birth | None:
    """Return a split of a state whose points form two groups, in any order; with `force`, of the widest state.

    The groups are found on half of the points and judged on the rest: in many dimensions any cloud splits cleanly.
    """
    divergences = space.divergences(centres)
    nearest = divergences.argmin(axis=1)
    for parent in np.argsort(-np.bincount(nearest, divergences.min(axis=1), len(centres)))[:3].tolist():
        rows = np.flatnonzero(nearest == parent)
        if len(rows) < 4 * LEAST_FRAMES:
            continue
        own = space.subset(rows)
        halves = own.divergences(bisect(own.subset(slice(0, None, 2)), rng).centres)
        sides = halves @ [1, -1] / max(halves.max(), 1e-300)
        second, held = sides > 0, sides[1::2]
        groups = held[held > 0], held[held <= 0]
        if min(map(len, groups)) < 2:
            continue
        deviation = np.sqrt(sum(group.var() * len(group) for group in groups) / (len(held) - 2))
        # Halves of a normal cloud lie 2.7 of their deviations apart, and those of a uniform one 3.5.
        apart = groups[0].mean() - groups[1].mean() > (3.3 + 30 / len(held) + 3 / np.sqrt(len(held))) * deviation
        if space.calibration.counts:  # sparse counts fall into groups anyway, but their likelihood is exact
            mixed = np.logaddexp.reduce(
                np.log([len(groups[1]), len(groups[0])]) - np.log(len(held)) - halves[1::2], axis=1
            )
            whole = own.divergences(own.centres(own.points[::2].mean(axis=0, keepdims=True), len(held)))
            apart = (mixed + whole[1::2, 0]).sum() > NATS
        if force or apart or (len(rows) >= 64 and _switches(sides)):
            return Birth(rows[second != second[0]], parent, rows[second == second[0]])
    return None


def _switches(values: np.ndarray) -> bool:
    """Whether values hold to a level for a while under their noise, which overlapping states do.

    White noise has no correlation, and smooth noise loses it geometrically.
    """
    values = values - values.mean()
    first, *later = (values[lag:] @ values[:-lag] / (values @ values) for lag in range(1, 6))
    return bool(np.mean(later) > max(first, 0) ** 2 + 2.5 / np.sqrt(len(values)))


def is_shuffled(space: Space, centres: np.ndarray) -> bool:
    """Whether the points jump between the centres as if in no order, so that waiting will bring nothing new."""
    nearest = space.divergences(centres).argmin(axis=1)
    chance = 1 - ((np.bincount(nearest) / len(nearest)) ** 2).sum()
    return len(nearest) >= 128 and chance > 0.2 and np.mean(nearest[1:] != nearest[:-1]) > 0.7 * chance
