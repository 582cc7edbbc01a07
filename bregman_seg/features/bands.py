"""Windows and filter banks. The usual ones are built here, since importing librosa or scipy.signal is slow."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

# Slaney's mel scale is linear up to the knee, and logarithmic above.
KNEE_HZ = 1000.0
KNEE_MEL = 15.0
LOG_STEP = np.log(6.4) / 27


def make_window(window: Any, win_length: int, n_fft: int) -> np.ndarray:
    """Return a periodic window of `win_length` samples, centred in `n_fft`, from any form that librosa takes."""
    values: Any
    if isinstance(window, str) and window == "hann" and win_length > 1:
        values = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(win_length) / win_length)
    elif callable(window):
        values = window(win_length)
    elif isinstance(window, list | np.ndarray):
        values = window
    else:
        from scipy.signal import get_window

        try:
            values = get_window(window, win_length)
        except (ValueError, TypeError) as error:
            raise ValueError(f"window={window!r} is not one that scipy.signal.get_window knows: {error}") from error
    values = np.asarray(values, dtype=np.float64)
    if values.shape != (win_length,) or not np.isfinite(values).all():
        raise ValueError(f"window must hold {win_length} finite values, got an array of shape {values.shape}.")
    padded, before = np.zeros(n_fft), (n_fft - win_length) // 2
    padded[before : before + win_length] = values
    return padded


def mel_edges(n_mels: int, fmin: float, fmax: float) -> np.ndarray:
    """Return the `n_mels` + 2 corners, in Hz, of triangles that are evenly spaced in mels."""
    low, high = (
        KNEE_MEL * hz / KNEE_HZ if hz < KNEE_HZ else KNEE_MEL + np.log(hz / KNEE_HZ) / LOG_STEP for hz in (fmin, fmax)
    )
    mels = np.linspace(low, high, n_mels + 2)
    return np.where(mels < KNEE_MEL, KNEE_HZ * mels / KNEE_MEL, KNEE_HZ * np.exp(LOG_STEP * (mels - KNEE_MEL)))


def triangles(edges: np.ndarray, frequencies: np.ndarray) -> csr_array:
    """Return sparse triangular filters of unit area, of shape (len(edges) - 2, len(frequencies))."""
    starts, stops = np.searchsorted(frequencies, edges[:-2]), np.searchsorted(frequencies, edges[2:])
    bins = [np.arange(start, stop) for start, stop in zip(starts, stops, strict=True)]
    weights = [
        np.interp(frequencies[inside], corners, [0, 2 / (corners[2] - corners[0]), 0])
        for inside, corners in zip(bins, np.lib.stride_tricks.sliding_window_view(edges, 3), strict=True)
    ]
    bounds = np.r_[0, np.cumsum(stops - starts)]
    return csr_array((np.concatenate(weights), np.concatenate(bins), bounds), shape=(len(bins), len(frequencies)))


def chroma_filters(n_chroma: int, sr: float, n_fft: int, kept: np.ndarray) -> csr_array:
    """Return librosa's chroma filters, of shape (n_chroma, n_fft // 2 + 1), set to zero outside the mask `kept`."""
    from librosa.filters import chroma

    return csr_array(chroma(sr=sr, n_fft=n_fft, n_chroma=n_chroma, dtype=np.float64) * kept)
