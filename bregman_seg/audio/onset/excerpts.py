"""A bounded random sample of the audio, and the frames that models learn from, which are drawn from it."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bregman_seg.audio.onset.frames import CONTEXT, MODEL_HOP, OnsetFramer, make_resampler
from bregman_seg.audio.recordings import OpenAudio
from bregman_seg.segmenting.sample import regroup

N_EXCERPTS = 12
EXCERPT_SECONDS = 10
EXCERPT_SAMPLES = 1 << 20  # at most, over all channels
EXCERPT_CHANNELS = 8  # with more channels than this, an excerpt is shortened in proportion
BATCH_FRAMES = 6000


class AudioExcerpt(NamedTuple):
    """Samples of shape (n_samples, n_channels), and their rate."""

    samples: np.ndarray
    sr: float


def sample_excerpts(
    recordings: Iterable[OpenAudio], rng: np.random.RandomState, *, first_only: bool = False
) -> list[AudioExcerpt]:
    """Return up to `N_EXCERPTS` excerpts, in order, drawn uniformly. Silent ones are taken only if others run out."""

    def with_priorities() -> Iterator[tuple[float, AudioExcerpt]]:
        for sr, n_channels, blocks in recordings:
            length = round(EXCERPT_SECONDS * sr)
            length = min(length, min(EXCERPT_SAMPLES, EXCERPT_CHANNELS * length) // n_channels)
            for samples in regroup(blocks, length):
                penalty = 1 if (samples == samples[0]).all() else 0
                yield rng.random_sample() - penalty, AudioExcerpt(samples, sr)

    candidates = islice(with_priorities(), 1 if first_only else None)
    kept = heapq.nlargest(N_EXCERPTS, enumerate(candidates), key=lambda item: item[1][0])
    return [excerpt for _, (_, excerpt) in sorted(kept, key=lambda item: item[0])]


def draw_frames(stretches: np.ndarray, n_frames: int, rng: np.random.RandomState) -> np.ndarray:
    """Return up to `n_frames` different frames, at any offset, from those of `stretches` that are not silent."""
    stretches = stretches.reshape(-1, stretches.shape[-1])
    sounding = np.flatnonzero(stretches.any(axis=1))
    rows, offsets = np.divmod(rng.permutation(len(sounding) * MODEL_HOP)[:n_frames], MODEL_HOP)
    frames = sliding_window_view(stretches, stretches.shape[1] - MODEL_HOP, axis=1)[sounding[rows], offsets + 1]
    return frames[frames.any(axis=1)]


def whole_stretches(excerpt: AudioExcerpt, frame_length: int) -> np.ndarray:
    """Return all frames of `excerpt` at the model's rate, each with one more hop of samples before it."""
    resampler = make_resampler(excerpt.sr, frame_length)
    framer = OnsetFramer(resampler.framing)
    signal = framer.push(excerpt.samples)
    return resampler(framer.flush() if signal is None else signal)[CONTEXT:]  # type: ignore[arg-type]


def draw_from_excerpts(excerpts: list[AudioExcerpt], frame_length: int, rng: np.random.RandomState) -> np.ndarray:
    """Return about `BATCH_FRAMES` frames, from each of `excerpts` in proportion to its duration."""
    durations = np.array([len(samples) / sr for samples, sr in excerpts])
    counts = np.ceil(BATCH_FRAMES * durations / durations.sum()).astype(int)
    return np.concatenate(
        [draw_frames(whole_stretches(each, frame_length), n, rng) for each, n in zip(excerpts, counts, strict=True)]
    )
