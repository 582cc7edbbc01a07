"""A recording of any length, read in blocks and summarised to the size of a picture."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from bregman_seg.features import STFT
from bregman_seg.io import open_audio

KNEE_HZ = 500.0  # the frequency axis is linear below, and logarithmic above
RANGE_DB = 70.0
NOTHING_DB = -500.0  # digital silence


class Sound:
    """A path or samples that can be read through any number of times, and whose length is always known."""

    def __init__(self, audio: Any, sr: float | None, channel: int | None) -> None:
        self._open = partial(open_audio, audio, sr=sr, channel=channel)
        with self._open() as reader:
            self.sr: float = reader.sr
            self.declared_duration: float | None = reader.duration
        self.peak = 0.0  # of the samples read so far

    @cached_property
    def duration(self) -> float:
        """The length in seconds. It is counted, since a file may declare that of its picture, or of one part."""
        with self._open() as reader:
            return sum(map(len, reader)) / reader.sr

    def blocks(self, progress: Callable[[float], None] | None = None) -> Iterator[np.ndarray]:
        """The samples less their DC offset, which would set the scale of a quiet recording and leave it dark."""
        n_read = 0
        with self._open() as reader:
            for raw in reader:
                if not n_read:
                    offset = np.median(raw, axis=0)
                block = raw - offset
                self.peak = max(self.peak, float(np.abs(block).max()))
                yield block
                n_read += len(block)
                if progress is not None:
                    progress(min(n_read / self.sr / self.duration, 1.0))


def band_edges(sr: float, n_bands: int) -> np.ndarray:
    """The `n_bands` + 1 edges, in Hz, of bands that are equally tall on the frequency axis."""
    knee = min(KNEE_HZ, sr / 8)
    return knee * np.sinh(np.linspace(0, np.arcsinh(sr / 2 / knee), n_bands + 1))


def summarise(
    sound: Sound,
    start: float,
    end: float,
    shape: tuple[int, int],
    progress: Callable[[float], None] | None = None,
) -> np.ndarray:
    """Return a spectrogram of `shape` (n_bands, n_columns), in dB from -`RANGE_DB` to 0 at its loudest.

    A column is the mean power of all its frames, so no short sound falls between two. Columns past the end of the
    sound are NaN.
    """
    n_bands, n_columns = shape
    width = (end - start) * sound.sr / n_columns  # in samples
    n_fft = 2 ** max(6, round(np.log2(np.clip(6 * width, 0.02 * sound.sr, 0.045 * sound.sr))))
    hop = int(np.clip(width, 1, n_fft // 2))
    first_bins = np.rint(band_edges(sound.sr, n_bands)[:-1] * n_fft / sound.sr).astype(np.intp)
    begin = max(0, int(start * sound.sr) - n_fft)
    # Half precision holds decibels well enough, and halves the memory of a long report.
    decibels, counts = np.full((n_columns, n_bands), NOTHING_DB, np.float16), np.zeros((n_columns, 1))
    n_frames = 0
    for spectra in _spectra(sound.blocks(progress), STFT(n_fft, hop, power=2), begin, int(end * sound.sr) + n_fft):
        centres = begin + hop * (n_frames + np.arange(len(spectra)))
        n_frames += len(spectra)
        columns = np.floor((centres - start * sound.sr) / width).astype(np.intp)
        low, high = np.searchsorted(columns, [0, n_columns])
        if low < high:
            hit, firsts, sizes = np.unique(columns[low:high], return_index=True, return_counts=True)
            power = np.maximum.reduceat(np.add.reduceat(spectra[low:high], firsts), first_bins, axis=1)
            power = power + counts[hit] * 10 ** (decibels[hit].astype(float) / 10)
            counts[hit, 0] += sizes
            decibels[hit] = 10 * np.log10(np.maximum(power / counts[hit], 10 ** (NOTHING_DB / 10)))
    decibels -= max(decibels.max(), NOTHING_DB + RANGE_DB)
    np.maximum(decibels, -RANGE_DB, out=decibels)
    decibels[counts[:, 0] == 0] = np.nan
    return decibels.T


def _spectra(blocks: Iterator[np.ndarray], stft: STFT, begin: int, stop: int) -> Iterator[np.ndarray]:
    """The spectra of samples `begin` to `stop`. What follows is never decoded."""
    stream, position = stft.stream(learn=False), 0
    for block in blocks:
        yield stream.push(block[max(begin - position, 0) : stop - position])
        position += len(block)
        if position >= stop:
            break
    yield stream.flush()
