"""The power of each frame in narrow bands, measured with sinusoids or with learned sources."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft
from scipy.sparse import csr_array

from bregman_seg.audio.onset.frames import MODEL_RATE, Framing, frame_audio, make_resampler
from bregman_seg.features.bands import triangles
from bregman_seg.kernels.fourier import BandPowers

WINDOW_SECONDS = 0.042  # the longest that 2,048 points hold at 48 kHz; it resolves the harmonics of a bass note
BANDS_PER_OCTAVE = 24
HIGHEST_HZ = 16000
LEARNED_HZ = 3500  # sinusoids take over where the resampler starts to cut
TILT = 0.7  # power is weighted by frequency to this exponent, as most sounds have less of it higher up
FOURIER_DELAY = 0.0175
LEARNED_DELAY = 0.015
DEEPEST = 0.2  # the least share of a band that learned filters leave; below it lies the ripple of a steady tone
# Where the sources are read within a hop. Uneven steps keep a steady tone from meeting them all at one phase.
OFFSETS = np.array([3, 12, 25, 33, 47, 58, 66, 80])


def _edges() -> np.ndarray:
    edges = [0.0]
    while edges[-1] < HIGHEST_HZ:
        edges.append(max(edges[-1] + 1 / WINDOW_SECONDS, edges[-1] * 2 ** (1 / BANDS_PER_OCTAVE)))
    return np.array(edges)


EDGES = _edges()
N_LEARNED = int(np.searchsorted(EDGES, LEARNED_HZ)) - 2


def _pool(edges: np.ndarray, frequencies: np.ndarray) -> csr_array:
    """Return tilted triangles that share out the power at each of the ascending `frequencies`."""
    weights = (edges[2:] - edges[:-2]) / 2 * (edges[1:-1] / 1000) ** TILT
    return csr_array(triangles(edges, frequencies).multiply(weights[:, None]))


@lru_cache(maxsize=16)
def _sinusoids(framing: Framing) -> BandPowers:
    edges = EDGES[: np.searchsorted(EDGES, framing.sr / 2) + 2]
    window = np.sin(np.pi * (np.arange(framing.length) + 0.5) / framing.length) ** 2
    window /= window.sum()
    n_fft = max(1 << (framing.length - 1).bit_length(), 4)
    filters = _pool(edges, np.arange(n_fft // 2 + 1) * framing.sr / n_fft) * (2 / (n_fft * window @ window))
    return BandPowers(window, n_fft, framing.hop, filters)


def peak_frequencies(components: np.ndarray) -> np.ndarray:
    """Return the frequency, in Hz, at which each source carries the largest share of the signal.

    That is the gain of its filter times that of its waveform. Either alone follows the colour of the training audio.
    """
    n_fft = 4 * len(components)
    both = np.array([components, np.linalg.inv(components).T]) * np.hanning(len(components))
    return np.abs(rfft(both, n_fft)).prod(axis=0).argmax(axis=1) * MODEL_RATE / n_fft


def source_values(stretches: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Return the sources at each of `OFFSETS`, of shape (n_frames, n_channels, n_offsets, n_sources)."""
    frames = sliding_window_view(stretches.astype(filters.dtype), len(filters), axis=-1)[:, :, OFFSETS]
    # One product of one shape for each frame, so that its rounding does not depend on the block.
    return np.ascontiguousarray(frames) @ filters


class Powers(NamedTuple):
    """The power of each frame in each band, of shape (n_frames, n_bands), and in all."""

    bands: np.ndarray
    total: np.ndarray


class FourierBands:
    """Band powers of a Hann-windowed spectrum."""

    def __init__(self, sr: float) -> None:
        self.framing = frame_audio(sr, WINDOW_SECONDS, FOURIER_DELAY)
        self.sinusoids = _sinusoids(self.framing)

    def __call__(self, signal: np.ndarray) -> Powers:
        power = self.sinusoids(signal)
        return Powers(power, power.sum(axis=1))


class LearnedBands:
    """Band powers of ICA sources, each put at its peak frequency, held in check by those of sinusoids."""

    def __init__(self, sr: float, components: np.ndarray) -> None:
        self.resampler = make_resampler(sr, len(components), LEARNED_DELAY)
        self.framing = self.resampler.framing
        self.sinusoids = _sinusoids(self.framing)
        frequencies = peak_frequencies(components)
        order = np.argsort(frequencies, kind="stable")
        # Scaled so that, as with sinusoids, the bands of white noise add up to its power.
        filters = components.T / np.sqrt(np.sum(components**2, axis=1) * len(components) * len(OFFSETS))
        self.filters = np.ascontiguousarray(filters[:, order], np.float32)
        self.pool = _pool(EDGES[: N_LEARNED + 2], frequencies[order])

    def __call__(self, signal: np.ndarray) -> Powers:
        sources = source_values(self.resampler(signal), self.filters)
        power = np.square(sources, dtype=np.float64).reshape(len(sources), -1, len(self.filters)).sum(axis=1)
        learned, fixed = (self.pool @ power.T).T, self.sinusoids(signal)
        total, low = fixed.sum(axis=1), fixed[:, :N_LEARNED]
        # Learned filters cancel what they expect, which uncovers faint notes, but they leak what they do not. So
        # they may lower a band's power, by half as many decibels as they propose, and never raise it.
        np.clip(np.sqrt(low * learned[:, : low.shape[1]]), DEEPEST * low, low, out=low)
        return Powers(fixed, total)
