"""A cycle of states, for signals such as a heartbeat whose phases differ less in value than in order and length."""

from dataclasses import replace

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from bregman_seg.learning.batch.segments.candidate import Candidate, Sequences, label_means, refine
from bregman_seg.learning.batch.segments.grouping import squared_distances

PERIODS = (2.1, 8.0)  # in typical durations, where the number of phases is unknown
PHASES = 4  # where the period is unknown too
LEAST_PHASES = 3
MIN_CYCLES = 7
N_STARTS = 4
TRIAL_FRAMES = 4096
ALIKE_PHASES = 0.1  # of the mean squared distance between phases
SHAPE = 30  # the r of each phase's negative binomial law
SHORTEST_PHASE = 0.5  # of its mean
TEMPERING = 0.2  # noise that outlasts a phase is the same evidence over and over
FAINTEST = 0.02  # nats; a weaker fluctuation, such as the beating of a steady tone with the hop, is not scaled up
FILTERED_POWER = 0.4  # the mean square of the band-passed points, in nats


def band_pass(frames: Sequences) -> Sequences:
    """Return what varies within a few segments, at one strength throughout, so that a long noise counts for little."""
    points = gaussian_filter1d(frames.points, frames.typical / 8, axis=0, truncate=2.5)
    points -= uniform_filter1d(frames.points, frames.span(3), axis=0)
    power = np.maximum(uniform_filter1d(np.square(points).sum(axis=1), frames.span(4)), FAINTEST)
    return frames._replace(points=points * np.sqrt(FILTERED_POWER / power)[:, None])


def find_period(filtered: Sequences, n_states: int | None) -> tuple[int, float]:
    """Return the lag at which `filtered` best repeat, and their correlation there; 0 if there is no such lag."""
    n_frames = len(filtered.points)
    low, high = (0.55 * n_states, min(2 * n_states, PERIODS[1])) if n_states else PERIODS
    shortest, longest = filtered.span(low), min(filtered.span(high), n_frames // MIN_CYCLES)
    if longest <= shortest:
        return 0, 0.0
    size = next_fast_len(n_frames + longest, real=True)
    covariances = irfft(np.square(np.abs(rfft(filtered.points.T, size))).sum(axis=0), size)
    lags = np.arange(shortest, longest)
    peaks = lags[covariances[lags] > np.maximum(covariances[lags - 1], covariances[lags + 1])]
    if not len(peaks):
        return 0, 0.0
    period = int(peaks[covariances[peaks].argmax()])
    return period, float(covariances[period] / (n_frames * FILTERED_POWER))


def repetition(labels: np.ndarray, period: int) -> float:
    """Return Cohen's kappa between `labels` and themselves a few periods later, at the lag where it is highest."""
    chance = np.square(np.bincount(labels) / len(labels)).sum()
    lags = [turns * period + slip for turns in (1, 2, 3, 4) for slip in range(-turns, turns + 1)]
    agreement = max(np.mean(labels[lag:] == labels[:-lag]) for lag in lags if 0 < lag < len(labels) // 2)
    return float((agreement - chance) / (1 - chance)) if chance < 1 else 1.0


def explained(filtered: Sequences, candidate: Candidate) -> float:
    """Return the part of the variance of `filtered` that the labels of `candidate` account for."""
    means = label_means(filtered.points, candidate.labels, candidate.n_states)
    return float(np.square(means).sum(axis=1)[candidate.labels].sum() / max(np.square(filtered.points).sum(), 1e-12))


def has_alike_phases(cycle: Candidate) -> bool:
    """Whether two phases that are not neighbours look alike, so that only the order tells them apart."""
    distances = squared_distances(cycle.means, cycle.means)
    apart = (cycle.prior + cycle.prior.T + np.eye(cycle.n_states)) == 0
    return bool((distances[apart] < ALIKE_PHASES * distances.mean()).any())


def cyclic_chain(frames: Sequences, filtered: Sequences, period: int, n_states: int | None) -> Candidate:
    """Return the best cycle from a few starts, each of which cuts two periods somewhere into equal phases."""
    n_states = n_states or max(round(period / frames.typical), LEAST_PHASES)
    phases = (np.arange(2 * period) * n_states // period % n_states)[: len(frames.points)]
    blank = Candidate(
        labels=phases,
        means=np.empty(0),
        durations=np.full(n_states, period / n_states),
        prior=np.roll(np.eye(n_states), 1, axis=1),
        shapes=SHAPE,
        shortest=SHORTEST_PHASE,
        tempering=TEMPERING,
    )
    # The starts compete on the first frames, and only the best goes on to all.
    trial = filtered._replace(
        points=filtered.points[:TRIAL_FRAMES], bounds=np.unique(np.minimum(filtered.bounds, TRIAL_FRAMES))
    )
    starts = max(len(trial.points) - len(phases), 0) * (2 * np.arange(N_STARTS) + 1) // (2 * N_STARTS)
    seeds = (label_means(filtered.points[start : start + len(phases)], phases, n_states) for start in starts)
    best = max((refine(trial, replace(blank, means=seed), 5) for seed in seeds), key=lambda candidate: candidate.score)
    best = refine(filtered, best, 1)
    best = replace(best, means=label_means(frames.points, best.labels, n_states))
    return replace(best, score=refine(frames, best, 0).score)
