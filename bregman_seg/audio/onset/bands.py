"""The power of each frame in narrow bands, measured with sinusoids or with learned sources."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft
from scipy.sparse import csr_array

from bregman_seg.audio.onset.frames import MODEL_RATE, Framing, frame_audio, make_resampler
from bregman_seg.features.bands import triangles
from bregman_seg.kernels.fourier import SpectrumKernel

WINDOW_SECONDS = 0.042  # the longest that 2,048 points hold at 48 kHz; it resolves the harmonics of a bass note
BANDS_PER_OCTAVE = 24
HIGHEST_HZ = 16000
LEARNED_HZ = 3500  # the resampler attenuates higher frequencies, so only sinusoids measure them
TILT = 0.7  # power is weighted by frequency to this exponent, as most sounds have less of it higher up
FOURIER_DELAY = 0.0175
LEARNED_DELAY = 0.015
DEEPEST = 0.2  # learned filters leave at least this share of a band's power, to hide the ripple of a steady tone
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
    """Return triangular filters, weighted by `TILT`, of shape (len(edges) - 2, len(frequencies))."""
    weights = (edges[2:] - edges[:-2]) / 2 * (edges[1:-1] / 1000) ** TILT
    return csr_array(triangles(edges, frequencies).multiply(weights[:, None]))


@lru_cache(maxsize=16)
def _make_kernel(framing: Framing) -> SpectrumKernel:
    edges = EDGES[: np.searchsorted(EDGES, framing.sr / 2) + 2]
    window = np.sin(np.pi * (np.arange(framing.length) + 0.5) / framing.length) ** 2
    window /= window.sum()
    n_fft = max(1 << (framing.length - 1).bit_length(), 4)
    filters = _pool(edges, np.arange(n_fft // 2 + 1) * framing.sr / n_fft) * (2 / (n_fft * window @ window))
    return SpectrumKernel(window, n_fft, framing.hop, filters, 2, np.float32, remove_mean=True)


def peak_frequencies(components: np.ndarray) -> np.ndarray:
    """Return the frequency, in Hz, at which each source carries the largest share of the signal.

    The share is its filter's gain times its waveform's. Either alone depends on the spectrum of the training audio.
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
    """The power of each frame in each band, of shape (n_frames, n_bands), and its total, of shape (n_frames,)."""

    bands: np.ndarray
    total: np.ndarray


class FourierBands:
    """Band powers of Hann-windowed spectra, summed over the channels of a signal of shape (n_channels, n_samples)."""

    def __init__(self, sr: float, framing: Framing | None = None) -> None:
        self.framing = framing or frame_audio(sr, WINDOW_SECONDS, FOURIER_DELAY)
        self.kernel = _make_kernel(self.framing)

    def __call__(self, signal: np.ndarray) -> Powers:
        power = np.empty((self.kernel.count(signal.shape[1]), self.kernel.n_bands))
        self.kernel.fill(signal, power)
        power *= len(signal)
        return Powers(power, power.sum(axis=1))


class LearnedBands:
    """Band powers of ICA sources, each counted at its peak frequency, and limited by the powers of sinusoids."""

    def __init__(self, sr: float, components: np.ndarray) -> None:
        self.resampler = make_resampler(sr, len(components), LEARNED_DELAY)
        self.framing = self.resampler.framing
        self.sinusoids = FourierBands(sr, self.framing)
        frequencies = peak_frequencies(components)
        order = np.argsort(frequencies, kind="stable")
        # Scaled so that, as with sinusoids, the bands of white noise add up to its power.
        filters = components.T / np.sqrt(np.sum(components**2, axis=1) * len(components) * len(OFFSETS))
        self.filters = np.ascontiguousarray(filters[:, order], np.float32)
        self.pool = _pool(EDGES[: N_LEARNED + 2], frequencies[order])

    def __call__(self, signal: np.ndarray) -> Powers:
        sources = source_values(self.resampler(signal), self.filters)
        power = np.square(sources, dtype=np.float64).reshape(len(sources), -1, len(self.filters)).sum(axis=1)
        learned, powers = (self.pool @ power.T).T, self.sinusoids(signal)
        low = powers.bands[:, :N_LEARNED]
        # Learned filters cancel familiar sounds, which uncovers faint notes, but other sounds leak through them. So a
        # band takes the geometric mean of the two powers, and never more than that of the sinusoids.
        np.clip(np.sqrt(low * learned[:, : low.shape[1]]), DEEPEST * low, low, out=low)
        return powers
