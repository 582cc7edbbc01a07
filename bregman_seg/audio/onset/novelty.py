"""Novelty functions, which measure the surprise of each frame: the conditional one, and the paper's three.

Their ``push`` takes the signal from an `OnsetFramer`, and returns a row for each new frame, ``lookahead`` frames late.
``flush`` returns the rest, and ``adopt`` switches to a newly learned density from the next frame on.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bregman_seg.audio.onset.bands import OFFSETS, FourierBands, LearnedBands, source_values
from bregman_seg.audio.onset.densities import Density, parts
from bregman_seg.audio.onset.frames import CONTEXT, FRAME_RATE, MODEL_HOP, make_resampler
from bregman_seg.audio.onset.ica import log_constant
from bregman_seg.kernels.surprise import decaying_peak, excess_surprise, predict_scales

SPREAD = 0.45  # a partial may glide into the next band at this share of its magnitude
PERSISTENCE = 0.95  # a band that dips may come back to this share of its recent mean
ORDINARY = 1.12  # a band this many times its predicted scale is no surprise
FLOOR = 0.0045  # sound below this share of the recent peak level (-47 dB) is ignored
FLOOR_DECAY = math.exp(-1 / (4 * FRAME_RATE))  # the peak level falls by a factor of e in 4 s
ANTICIPATION = 0.5  # the bands, with their tilt, hold at least this share of the level of the samples
PAPER_DELAY = 0.007  # seconds
RISE_WEIGHT = 0.25  # scales the rises of the paper's signals to about those of the conditional one

# The columns of the rows.
SURPRISE = 0  # what `transform` returns
TRACE = 1  # the same, on a scale that suits Gaussian states
RISE = 2  # zero while nothing new happens
LEVEL = 3  # the root of the frame's power
NO_ROWS = np.empty((0, 4))


class ConditionalNovelty:
    """The surprise of each band's magnitude m, given a scale s that is predicted from the frames just before it.

    With the floor f and ``r = (m + f) / (s + f)``, it is the sum over bands of ``log((1 + r**2) / (1 + ORDINARY**2))``
    where that is positive: the negative log-density of a Cauchy variable, above its value for an ordinary change.
    """

    def __init__(self, sr: float, density: Density | None, lookahead: int) -> None:
        self.bands = FourierBands(sr) if density is None else LearnedBands(sr, density.components[0])
        self.framing, self.lookahead = self.bands.framing, lookahead
        self.waiting: tuple[np.ndarray, ...] = ()  # magnitudes, scales and levels of frames that have no floor yet
        self.peak = 0.0

    def adopt(self, density: Density) -> None:
        self.bands = LearnedBands(self.framing.sr, density.components[0])

    def push(self, signal: np.ndarray) -> np.ndarray:
        power, total = self.bands(signal)
        heard = np.sqrt(power[CONTEXT:].sum(axis=1))
        magnitudes, levels = np.sqrt(power, out=power), np.sqrt(total[CONTEXT:])
        new = magnitudes[CONTEXT:], predict_scales(magnitudes, CONTEXT, SPREAD, PERSISTENCE), levels
        if not self.lookahead:
            heard *= self._anticipation(signal, levels)
        peaks = decaying_peak(heard, self.peak, FLOOR_DECAY)
        magnitudes, scales, levels = map(np.concatenate, zip(self.waiting, new, strict=True)) if self.waiting else new
        n = max(len(levels) - self.lookahead, 0)
        self.waiting, self.peak = (magnitudes[n:], scales[n:], levels[n:]), peaks[-1]
        return self._rows(magnitudes[:n], scales[:n], levels[:n], peaks[len(peaks) - n :])

    def flush(self) -> np.ndarray:
        if not self.waiting:
            return NO_ROWS
        magnitudes, scales, levels = self.waiting
        return self._rows(magnitudes, scales, levels, np.full(len(levels), self.peak))

    def _anticipation(self, signal: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Return the factor by which each frame is about to get louder, judged from its newest hop.

        The window nearly hides that hop. Without this factor, the faint edge of the first sound after a silence would
        be measured against a floor that is too low, and its onset would be timed early.
        """
        hop = self.framing.hop
        newest = signal[:, self.framing.length + (CONTEXT - 1) * hop :][:, : len(levels) * hop]
        hops = np.ascontiguousarray(newest.reshape(len(signal), -1, hop).swapaxes(0, 1), np.float64)
        coming = ANTICIPATION * np.sqrt(hops.var(axis=2).sum(axis=1))
        return np.divide(coming, levels, out=np.ones(len(levels)), where=(coming > levels) & (levels > 0))

    @staticmethod
    def _rows(magnitudes: np.ndarray, scales: np.ndarray, levels: np.ndarray, peaks: np.ndarray) -> np.ndarray:
        surprise = excess_surprise(magnitudes, scales, FLOOR * peaks, ORDINARY)
        return np.array([surprise, np.log1p(surprise), surprise, levels]).T


class PaperNovelty:
    """``-log P(x2 | x1) = log P(x1) - log P(x)`` from two ICA models, or ``-log P(x2)`` from a Gaussian one."""

    lookahead = 0

    def __init__(self, sr: float, density: Density, frame_length: int) -> None:
        self.resampler = make_resampler(sr, frame_length, PAPER_DELAY)
        self.framing = self.resampler.framing
        self.adopt(density)

    def adopt(self, density: Density) -> None:
        self.density = density
        self.constant = _first_minus_rest([log_constant(matrix, density.law) for matrix in density.components])

    def push(self, signal: np.ndarray) -> np.ndarray:
        frames = self.resampler(signal)[..., MODEL_HOP:]
        method, components, _ = self.density
        costs = [
            self.density.law.log_lik(np.ascontiguousarray(part) @ matrix.T).sum(axis=2).mean(axis=1)
            for part, matrix in zip(parts(method, frames), components, strict=True)
        ]
        cost = _first_minus_rest(costs)
        trace = cost if method == "ica" else MODEL_HOP / 2 * np.log1p(cost)
        rise = RISE_WEIGHT * np.maximum(trace[CONTEXT:] - sliding_window_view(trace[:-1], CONTEXT).max(axis=1), 0)
        levels = np.sqrt(np.square(frames).reshape(len(frames), -1).mean(axis=1))
        return np.array([cost[CONTEXT:] + self.constant, trace[CONTEXT:], rise, levels[CONTEXT:]]).T

    def flush(self) -> np.ndarray:
        return NO_ROWS


def _first_minus_rest(terms: list) -> np.ndarray:
    return terms[0] - sum(terms[1:])


def log_densities(density: Density, stretches: np.ndarray) -> np.ndarray:
    """Return the log-density for each sample of the frames of `stretches`, under the conditional model.

    Detection predicts a frame from those that overlap it, which is sharper but is not a density. Here each source's
    scale comes from the last stretch that shares no sample with the frame.
    """
    (components,) = density.components
    sources = source_values(stretches, np.ascontiguousarray(components.T))
    gap = math.ceil((len(components) + OFFSETS[-1] - OFFSETS[0]) / MODEL_HOP)
    power = np.mean(sources**2, axis=2)
    least = FLOOR**2 * power.mean() or 1.0
    scale = np.sqrt(np.concatenate([np.zeros((gap, *power.shape[1:])), power])[: len(power)] + least)
    cost = (density.law.log_lik(sources[:, :, -1] / scale) + np.log(scale)).sum(axis=2).mean(axis=1)
    return -(cost + log_constant(components, density.law))[min(2 * gap, len(cost) - 1) :] / len(components)
