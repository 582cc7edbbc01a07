"""Spectrograms of recordings of any length, which are read in blocks and averaged to the size of a picture."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.ticker import NullLocator

from bregman_seg.features import STFT
from bregman_seg.io import open_audio
from bregman_seg.plot import style, timeline

N_BANDS = 200
COLORMAP = "magma"
KNEE_HZ = 500.0  # the frequency axis is linear below, and logarithmic above
RANGE_DB = 70.0
NOTHING_DB = -500.0  # digital silence


def plot_spectrogram(
    audio: Any,
    *,
    sr: float | None = None,
    channel: int | None = None,
    span: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> QuadMesh:
    """Draw a spectrogram of a recording of any length, with seconds along x and Hz along y.

    The audio is read in blocks and averaged to 1,200 columns, so memory does not depend on its length.

    Parameters
    ----------
    audio : path or array of shape (n_samples,) or (n_samples, n_channels)
        The recording.
    sr : float, optional
        Sample rate in Hz; needed for samples.
    channel : int, optional
        The one channel to draw. By default, the mean power of all.
    span : (float, float), optional
        Start and end, in seconds, of a stretch to draw in full detail. By default, all.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.collections.QuadMesh
        In dB, from -70 to 0 at the loudest point.

    Examples
    --------
    >>> from bregman_seg.datasets import make_scene
    >>> samples, sr, _, _ = make_scene(n_repeats=1)
    >>> plot_spectrogram(samples, sr=sr, span=(1, 4)).axes.get_ylabel()
    'frequency (Hz)'
    """
    sound = Sound(audio, sr, channel)
    return draw_spectrogram(sound, *timeline.check_span(span, 0, sound.duration), ax)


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
        """The length in seconds. Samples are counted, as a header may give the length of a video or of one part."""
        with self._open() as reader:
            return sum(map(len, reader)) / reader.sr

    def blocks(self, progress: Callable[[float], None] | None = None) -> Iterator[np.ndarray]:
        """Yield the samples without their DC offset, which would dominate the picture of a quiet recording."""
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


def draw_spectrogram(sound: Sound, start: float, end: float, ax: Axes | None, top: float = 1) -> QuadMesh:
    """Draw `start` to `end` seconds of `sound` in the lower fraction `top` of the axes."""
    n_columns = int(np.clip((end - start) * sound.sr, 1, style.N_COLUMNS))
    decibels = summarise(sound, start, end, (N_BANDS, n_columns)).astype(np.float32)
    ax = style.get_axes(ax, (10, 4))
    times, bands = np.linspace(start, end, n_columns + 1), _band_edges(sound.sr, N_BANDS)
    mesh = ax.pcolormesh(times, bands, decibels, cmap=COLORMAP, vmin=-RANGE_DB, vmax=0, rasterized=True)
    frequency_axis(ax.yaxis, 0, sound.sr / 2, top)
    timeline.time_axis(ax, start, end)
    return mesh


def frequency_axis(axis: Any, low: float, high: float, top: float = 1) -> None:
    """Make an x or y axis nearly logarithmic in Hz, with `low` to `high` filling the fraction `top` of it."""
    knee = min(KNEE_HZ, high / 4)
    warped = np.arcsinh(np.array([low, high]) / knee)
    ticks = np.outer(10.0 ** np.arange(-3, 7), [1, 2, 5]).ravel()
    getattr(axis.axes, f"set_{axis.axis_name}scale")("asinh", linear_width=knee)
    axis.set_ticks(ticks[(ticks >= max(low, 0.35 * knee)) & (ticks <= high * (1 if top == 1 else 0.95))])
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda hz, _: f"{hz / 1000:g}k" if hz >= 1000 else f"{hz:g}")
    axis.set_label_text("frequency (Hz)")
    getattr(axis.axes, f"set_{axis.axis_name}lim")(low, knee * np.sinh(warped[0] + np.ptp(warped) / top))


def _band_edges(sr: float, n_bands: int) -> np.ndarray:
    """The `n_bands` + 1 edges, in Hz, of bands that are equally tall on the frequency axis."""
    knee = min(KNEE_HZ, sr / 8)
    return knee * np.sinh(np.linspace(0, np.arcsinh(sr / 2 / knee), n_bands + 1))


def summarise(
    sound: Sound, start: float, end: float, shape: tuple[int, int], progress: Callable[[float], None] | None = None
) -> np.ndarray:
    """Return a spectrogram of `shape` (n_bands, n_columns), in dB from -`RANGE_DB` to 0 at its loudest.

    A column is the mean power of all its frames, so no short sound is missed. Columns past the end of the
    recording are NaN.
    """
    n_bands, n_columns = shape
    width = (end - start) * sound.sr / n_columns  # in samples
    n_fft = 2 ** max(6, round(np.log2(np.clip(6 * width, 0.02 * sound.sr, 0.045 * sound.sr))))
    hop = int(np.clip(width, 1, n_fft // 2))
    first_bins = np.rint(_band_edges(sound.sr, n_bands)[:-1] * n_fft / sound.sr).astype(np.intp)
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
    """Yield the spectra of samples `begin` to `stop`, without decoding the rest."""
    stream, position = stft.stream(learn=False), 0
    for block in blocks:
        yield stream.push(block[max(begin - position, 0) : stop - position])
        position += len(block)
        if position >= stop:
            break
    yield stream.flush()
