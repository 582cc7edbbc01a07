"""A cycle of states, for sounds such as a heartbeat whose phases differ less in spectrum than in order and length."""

from dataclasses import replace

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from bregman_seg.learning.batch.segments.draft import Draft, Frames, label_means, refine
from bregman_seg.learning.batch.segments.grouping import squared_distances

PERIODS = (2.1, 8.0)  # in typical durations, where the number of phases is unknown
PHASES = 4  # where the period is unknown too
LEAST_PHASES = 3
MIN_CYCLES = 7
N_STARTS = 4
HEAT_FRAMES = 4096
TWINS = 0.1
SHAPE = 30
SHORTEST = 0.5
TEMPERING = 0.2  # noise that outlasts a phase is the same evidence over and over
FAINTEST = 0.02  # nats; a weaker ripple, such as the beating of a steady tone with the hop, is not scaled up
RIPPLE_WEIGHT = 0.4  # the mean square of a ripple, in nats


def ripple(frames: Frames) -> Frames:
    """Return what varies within a few segments, at one strength throughout, so that a long noise counts for little."""
    points = gaussian_filter1d(frames.points, frames.typical / 8, axis=0, truncate=2.5)
    points -= uniform_filter1d(frames.points, frames.span(3), axis=0)
    power = np.maximum(uniform_filter1d(np.square(points).sum(axis=1), frames.span(4)), FAINTEST)
    return frames._replace(points=points * np.sqrt(RIPPLE_WEIGHT / power)[:, None])


def find_period(ripples: Frames, n_states: int | None) -> tuple[int, float]:
    """Return the lag at which `ripples` best repeat, and their correlation there; 0 if there is no such lag."""
    n_frames = len(ripples.points)
    low, high = (0.55 * n_states, min(2 * n_states, PERIODS[1])) if n_states else PERIODS
    shortest, longest = ripples.span(low), min(ripples.span(high), n_frames // MIN_CYCLES)
    if longest <= shortest:
        return 0, 0.0
    size = next_fast_len(n_frames + longest, real=True)
    covariances = irfft(np.square(np.abs(rfft(ripples.points.T, size))).sum(axis=0), size)
    lags = np.arange(shortest, longest)
    peaks = lags[covariances[lags] > np.maximum(covariances[lags - 1], covariances[lags + 1])]
    if not len(peaks):
        return 0, 0.0
    period = int(peaks[covariances[peaks].argmax()])
    return period, float(covariances[period] / (n_frames * RIPPLE_WEIGHT))


def repetition(labels: np.ndarray, period: int) -> float:
    """Return Cohen's kappa between `labels` and themselves a few periods later, at the lag where it is highest."""
    chance = np.square(np.bincount(labels) / len(labels)).sum()
    lags = [turns * period + slip for turns in (1, 2, 3, 4) for slip in range(-turns, turns + 1)]
    agreement = max(np.mean(labels[lag:] == labels[:-lag]) for lag in lags if 0 < lag < len(labels) // 2)
    return float((agreement - chance) / (1 - chance)) if chance < 1 else 1.0


def explained(ripples: Frames, draft: Draft) -> float:
    """Return the part of the variance of `ripples` that the labels of `draft` account for."""
    means = label_means(ripples.points, draft.labels, draft.n_states)
    return float(np.square(means).sum(axis=1)[draft.labels].sum() / max(np.square(ripples.points).sum(), 1e-12))


def has_twins(cycle: Draft) -> bool:
    """Whether two phases that are not neighbours sound alike, so that only the order tells them apart."""
    distances = squared_distances(cycle.means, cycle.means)
    apart = (cycle.prior + cycle.prior.T + np.eye(cycle.n_states)) == 0
    return bool((distances[apart] < TWINS * distances.mean()).any())


def cyclic_chain(frames: Frames, ripples: Frames, period: int, n_states: int | None) -> Draft:
    """Return the best cycle from a few starts, each of which cuts two periods somewhere into equal phases."""
    n_states = n_states or max(round(period / frames.typical), LEAST_PHASES)
    phases = (np.arange(2 * period) * n_states // period % n_states)[: len(frames.points)]
    blank = Draft(
        labels=phases,
        means=np.empty(0),
        durations=np.full(n_states, period / n_states),
        prior=np.roll(np.eye(n_states), 1, axis=1),
        shapes=SHAPE,
        shortest=SHORTEST,
        tempering=TEMPERING,
    )
    # The starts compete on the first frames, and only the best goes on to all.
    heat = ripples._replace(
        points=ripples.points[:HEAT_FRAMES], bounds=np.unique(np.minimum(ripples.bounds, HEAT_FRAMES))
    )
    starts = max(len(heat.points) - len(phases), 0) * (2 * np.arange(N_STARTS) + 1) // (2 * N_STARTS)
    seeds = (label_means(ripples.points[start : start + len(phases)], phases, n_states) for start in starts)
    best = max((refine(heat, replace(blank, means=seed), 5) for seed in seeds), key=lambda draft: draft.score)
    best = refine(ripples, best, 1)
    best = replace(best, means=label_means(frames.points, best.labels, n_states))
    return replace(best, score=refine(frames, best, 0).score)
