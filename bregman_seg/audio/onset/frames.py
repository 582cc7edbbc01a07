"""Cut audio of any sample rate into frames 10 ms apart, and resample them to the rate of the learned models."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array

from bregman_seg.features.framing import Framer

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
        """Return the time, in seconds, at which each of `frames` ends."""
        return (frames + 1.0) * (self.hop / self.sr)

    def times(self, frames: np.ndarray) -> np.ndarray:
        """Return the time, in seconds, that each of `frames` describes."""
        times = self.ends(frames)
        times -= self.delay  # in place, as a long recording has millions of frames
        return np.maximum(times, 0, out=times)


def frame_audio(sr: float, seconds: float, delay: float) -> Framing:
    """Return the framing whose frames last `seconds` and are 10 ms apart."""
    return Framing(sr, round(sr / FRAME_RATE), round(seconds * sr), delay)


def on_grid(rows: np.ndarray, n_seen: int, interval: int) -> Iterator[np.ndarray]:
    """Cut `rows`, which follow `n_seen` others, wherever the count reaches a multiple of `interval`."""
    for stop in range(interval - n_seen % interval, len(rows) + interval, interval):
        if len(piece := rows[max(stop - interval, 0) : stop]):
            yield piece


class OnsetFramer(Framer):
    """A float32 `Framer` whose signal also holds the `CONTEXT` frames before the new ones.

    The first sample is subtracted from all samples, so that a DC offset does not begin with a step.
    """

    def __init__(self, framing: Framing) -> None:
        length = framing.length + CONTEXT * framing.hop
        super().__init__(length, framing.hop, length - framing.hop, np.float32)

    def push(self, samples: np.ndarray) -> np.ndarray | None:
        if not self.n_samples:
            self.origin = samples[0, :, None].copy()
        return super().push(np.subtract(samples.T, self.origin, order="C").T)

    def flush(self) -> np.ndarray | None:
        """Return one frame for audio shorter than a hop. Other audio is not padded, as that could cause an onset."""
        missing = self.hop - self.n_samples
        return np.pad(self.held, ((0, 0), (0, missing)), mode="edge") if self.n_samples and missing > 0 else None


class Resampler(NamedTuple):
    """Resample each frame to `MODEL_RATE` separately, which needs no state."""

    framing: Framing
    matrix: csr_array

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        """Return stretches of shape (n_frames, n_channels, frame_length + MODEL_HOP), oldest sample first.

        The mean of each is removed. That mean leaves out the last hop, so that it depends on the past alone.
        """
        frames = sliding_window_view(signal, self.framing.length, axis=1)[:, :: self.framing.hop].T
        # A sparse product sums each frame in one order, whatever the block; BLAS does not.
        resampled = self.matrix @ np.subtract(frames, frames[0], order="C").reshape(len(frames), -1)
        stretches = np.ascontiguousarray(resampled.T, np.float64).reshape(*frames.shape[1:], -1)
        return stretches - stretches[..., :-MODEL_HOP].mean(axis=-1, keepdims=True)


@lru_cache(maxsize=16)
def make_resampler(sr: float, frame_length: int, delay: float = 0.0) -> Resampler:
    """Return the windowed-sinc resampler whose output is a model's `frame_length` samples and one more hop."""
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
