"""Frames 10 ms apart at any sample rate, and their image at the one rate that learned models use."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array

FRAME_RATE = 100
MODEL_RATE = 8000
MODEL_HOP = MODEL_RATE // FRAME_RATE
CONTEXT = 4  # earlier frames that a prediction uses
SINC_LOBES = 8


class Framing(NamedTuple):
    """Frame ``t`` is the `length` samples that end at sample ``(t + 1) * hop``."""

    sr: float
    hop: int
    length: int
    delay: float  # seconds from a sudden sound to the end of the frame that it surprises most

    def ends(self, frames: np.ndarray) -> np.ndarray:
        """Return the seconds of audio that each of `frames` needs."""
        ends = frames + 1.0
        ends *= self.hop / self.sr
        return ends

    def times(self, frames: np.ndarray) -> np.ndarray:
        """Return the time, in seconds, that each of `frames` describes."""
        times = self.ends(frames)
        times -= self.delay  # in place, as a long recording has millions of frames
        return np.maximum(times, 0, out=times)


def frame_audio(sr: float, seconds: float, delay: float) -> Framing:
    """Return the framing of `seconds` of audio every 10 ms."""
    return Framing(sr, round(sr / FRAME_RATE), round(seconds * sr), delay)


def on_grid(rows: np.ndarray, n_seen: int, interval: int) -> Iterator[np.ndarray]:
    """Cut `rows`, which follow `n_seen` others, wherever the count reaches a multiple of `interval`."""
    for stop in range(interval - n_seen % interval, len(rows) + interval, interval):
        if len(piece := rows[max(stop - interval, 0) : stop]):
            yield piece


class OnsetFramer:
    """Samples in; out, the stretch of signal that holds the frames they complete, after `CONTEXT` earlier ones.

    The first sample stands for all time before it, so an offset from zero is not a sound.
    """

    def __init__(self, framing: Framing) -> None:
        self.framing = framing
        self.overlap = framing.length + (CONTEXT - 1) * framing.hop
        self.origin = np.empty((0, 1))
        self.held = np.empty((0, 0), np.float32)
        self.n_samples = 0

    def push(self, samples: np.ndarray) -> np.ndarray | None:
        """Return float32 signal of shape (n_channels, n), or None if no frame is complete."""
        if not self.n_samples:
            self.origin = samples[0, :, None].copy()
            self.held = np.zeros((samples.shape[1], self.overlap), np.float32)
        n_held = self.held.shape[1]
        signal = np.empty((len(self.held), n_held + len(samples)), np.float32)
        signal[:, :n_held] = self.held
        np.subtract(samples.T, self.origin, out=signal[:, n_held:])
        used = (signal.shape[1] - self.overlap) // self.framing.hop * self.framing.hop
        self.held = signal[:, used:].copy()
        self.n_samples += len(samples)
        return signal if used else None

    def flush(self) -> np.ndarray | None:
        """Return one frame for audio shorter than a hop. Other audio is not padded: its cut would be a surprise."""
        missing = self.framing.hop - self.n_samples
        return np.pad(self.held, ((0, 0), (0, missing)), mode="edge") if self.n_samples and missing > 0 else None


class Resampler(NamedTuple):
    """Takes each frame to `MODEL_RATE` on its own, so that it has no state."""

    framing: Framing
    matrix: csr_array

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        """Return stretches of shape (n_frames, n_channels, frame_length + MODEL_HOP), oldest sample first.

        Each is less the mean of all but its last hop, so that the shift depends on the past alone.
        """
        frames = sliding_window_view(signal, self.framing.length, axis=1)[:, :: self.framing.hop].T
        # A sparse product sums each frame in one order, whatever the block; BLAS does not.
        resampled = self.matrix @ np.subtract(frames, frames[0], order="C").reshape(len(frames), -1)
        stretches = np.ascontiguousarray(resampled.T, np.float64).reshape(*frames.shape[1:], -1)
        return stretches - stretches[..., :-MODEL_HOP].mean(axis=-1, keepdims=True)


@lru_cache(maxsize=16)
def make_resampler(sr: float, frame_length: int, delay: float = 0.0) -> Resampler:
    """Return the windowed-sinc resampler for models of `frame_length` samples, with a hop to spare."""
    n_out, lower = frame_length + MODEL_HOP, min(sr, MODEL_RATE)
    reach = math.ceil(SINC_LOBES * sr / lower)
    framing = frame_audio(sr, n_out / MODEL_RATE + (2 * reach + 1) / sr, delay)
    centres = reach + np.arange(n_out) * sr / MODEL_RATE
    taps = centres.astype(np.intp)[:, None] + np.arange(1 - reach, reach + 1)
    lobes = (taps - centres[:, None]) * lower / sr
    weights = np.sinc(lobes) * np.cos(np.pi / 2 * np.minimum(np.abs(lobes) / SINC_LOBES, 1)) ** 2
    weights /= weights.sum(axis=1, keepdims=True)
    rows = (weights.ravel().astype(np.float32), taps.ravel(), np.arange(n_out + 1) * 2 * reach)
    return Resampler(framing, csr_array(rows, shape=(n_out, framing.length)))
