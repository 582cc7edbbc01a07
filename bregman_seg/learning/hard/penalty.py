"""The price of a switch that the data themselves suggest."""

import numpy as np

from bregman_seg.emissions import Divergence, Points
from bregman_seg.learning.hard.frames import FrameTable
from bregman_seg.learning.noise import fit_chi_square

SWITCH_NATS = 4.0  # as if one frame in exp(SWITCH_NATS) switched to a given cluster
STILL = 8  # equal frames in a row are a gap in the signal, which says nothing about the noise
STRETCH = 128  # frames


def measure_penalty(divergence: Divergence, X: np.ndarray) -> tuple[float, int]:
    """Return `SWITCH_NATS` in units of divergence, and how many of these float64 frames, in time order, told it.

    Noise makes a frame's divergence from its centre a scaled chi-square, and a nat is twice the scale.
    """
    if len(X) <= 5:
        return 0.0, 0
    points = Points.of(divergence, X)
    near, far = (2 * points.midpoint_divergences(lag) for lag in (1, 2))
    moving = near > 0
    n_moves = np.convolve(moving, np.ones(2 * STILL + 1))[STILL:-STILL]
    noisy = n_moves > 0.25 * min(len(near), 2 * STILL + 1)
    if noisy[: len(far)].sum() < 2:
        return 0.0, 0
    near, far = near[noisy], far[noisy[: len(far)]]
    mean, freedom = fit_chi_square(near, X.shape[1])
    # Neighbours share much of their noise where windows overlap, which frames two apart reveal.
    unshared = np.clip(2 - np.median(far) / np.median(near), 0.25, 1) if mean else 1
    scale = float((mean / freedom or near.mean()) / unshared)
    return 2 * SWITCH_NATS * max(scale, 0.5 if points.counts else 0), len(near)


def corpus_penalty(divergence: Divergence, frames: FrameTable) -> float:
    """Return the median of the penalties that evenly spaced stretches suggest."""
    starts = np.linspace(0, len(frames) - STRETCH, min(len(frames) // STRETCH, 32)).astype(np.intp)
    stretches = [start + np.arange(STRETCH) for start in starts] if len(starts) > 1 else [np.arange(len(frames))]
    samples = np.split(frames.take(np.concatenate(stretches)), len(stretches))
    penalties = [penalty for penalty, weight in (measure_penalty(divergence, X) for X in samples) if weight]
    return float(np.median(penalties)) if penalties else 0.0
