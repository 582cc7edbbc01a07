"""Check audio and read it in blocks; keep a bounded sample of it to learn from."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from bregman_seg.audio.onset.frames import FRAME_RATE, on_grid
from bregman_seg.io import open_audio
from bregman_seg.io.audio.reader import MAX_SR
from bregman_seg.parameters import check_number
from bregman_seg.samples import is_path, is_recording_list

LOUDEST = 1e30  # spectra are summed in float32
N_EXCERPTS = 12
EXCERPT_SECONDS = 10
EXCERPT_SAMPLES = 1 << 20  # at most, over all channels
EXCERPT_CHANNELS = 8  # more make an excerpt shorter

Progress = Callable[[str, float], Any] | None


class Excerpt(NamedTuple):
    """Samples of shape (n_samples, n_channels), and their rate."""

    samples: np.ndarray
    sr: float


class Source(NamedTuple):
    """Where the recordings' rate and channel come from, and who is told of progress."""

    sr: float | None
    channel: int | None
    progress: Progress = None

    @contextmanager
    def open(self, audio: Any, description: str) -> Iterator[tuple[float, Iterator[np.ndarray]]]:
        """Yield a recording's rate and its checked blocks."""
        with open_audio(audio, sr=self.sr, channel=self.channel) as reader:
            name = f"{audio}: " if is_path(audio) else ""
            yield check_rate(reader.sr, f"{name}sr"), self._blocks(reader, name, description)

    def _blocks(self, reader: Any, name: str, description: str) -> Iterator[np.ndarray]:
        n_samples = 0
        for block in reader:
            yield check_loudness(block, name)
            n_samples += len(block)
            if self.progress is not None and reader.duration:
                self.progress(description, min(n_samples / reader.sr / reader.duration, 1.0))


def check_rate(sr: Any, name: str = "sr") -> float:
    """Return `sr` if it puts at least one sample in a hop."""
    return check_number(sr, name, FRAME_RATE, MAX_SR)


def check_loudness(samples: np.ndarray, name: str = "") -> np.ndarray:
    """Return `samples` if their spectra cannot overflow."""
    if (peak := max(samples.max(), -samples.min())) > LOUDEST:
        raise ValueError(f"{name}Audio reaches {peak:g}, past the limit of {LOUDEST:g}: scale it down.")
    return samples


def as_list(X: Any) -> list[Any]:
    """Return the recordings of `X`, which is one or a list of them."""
    return list(X) if is_recording_list(X) else [X]


def sample_excerpts(X: Any, source: Source, rng: np.random.RandomState, *, glance: bool = False) -> list[Excerpt]:
    """Return up to `N_EXCERPTS` stretches of the recordings, in order, drawn evenly from those that are not silent.

    A `glance` reads only the first.
    """

    def drawn() -> Iterator[tuple[float, Excerpt]]:
        for audio in as_list(X):
            with source.open(audio, "Reading") as (sr, blocks):
                for samples in _regroup(blocks, round(EXCERPT_SECONDS * sr)):
                    yield rng.random_sample() - (samples == samples[0]).all(), Excerpt(samples, sr)

    kept = heapq.nlargest(N_EXCERPTS, enumerate(islice(drawn(), 1 if glance else None)), key=lambda item: item[1][0])
    return [excerpt for _, (_, excerpt) in sorted(kept, key=lambda item: item[0])]


def _regroup(blocks: Iterable[np.ndarray], n_samples: int) -> Iterator[np.ndarray]:
    pieces, n_held = [], 0
    for block in blocks:
        size = min(n_samples, min(EXCERPT_SAMPLES, EXCERPT_CHANNELS * n_samples) // block.shape[1])
        for piece in on_grid(block, n_held, size):
            pieces.append(piece)
            n_held = (n_held + len(piece)) % size
            if not n_held:
                yield np.concatenate(pieces)
                pieces = []
    if pieces:
        yield np.concatenate(pieces)
