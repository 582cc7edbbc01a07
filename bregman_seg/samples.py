"""Check audio that arrives as arrays."""

import os
from typing import Any

import numpy as np
from scipy.sparse import issparse

MANY_CHANNELS = 64  # an array with more columns than this, and than rows, is probably transposed, as in librosa


def is_path(audio: Any) -> bool:
    """Whether `audio` names a file."""
    return isinstance(audio, str | os.PathLike)


def is_recording_list(audio: Any) -> bool:
    """Whether `audio` is a list of recordings (arrays or paths), and not one recording written as nested lists."""
    is_column = getattr(audio, "ndim", 0) == 1 and getattr(audio.dtype, "kind", "f") in "OU"  # of a table
    if not (is_column or isinstance(audio, list | tuple)):
        return False
    first = next(iter(audio), None)
    return is_path(first) or getattr(first, "ndim", 0) > 0


def check_samples(audio: Any, *, allow_empty: bool = False) -> np.ndarray:
    """Return finite float32 or float64 samples of shape (n_samples, n_channels), uncopied where possible.

    Integers are scaled by their type's range.
    """
    if issparse(audio):
        raise TypeError("Audio must be a dense array, got a sparse one.")
    if is_path(audio):
        raise TypeError(f"Expected samples, got the path {audio!r}; read it with load_audio.")
    samples = np.asarray(audio)
    if samples.dtype.kind == "O":
        samples = samples.astype(np.float64)
    if samples.dtype.kind == "c":
        raise ValueError("Complex data not supported: audio samples must be real numbers.")
    if samples.dtype.kind not in "fiu":
        raise TypeError(f"Audio samples must be numbers, got dtype {samples.dtype}.")
    if samples.ndim not in (1, 2):
        raise ValueError(f"Audio must have shape (n_samples,) or (n_samples, n_channels), got {samples.shape}.")
    if samples.ndim == 1:
        samples = samples[:, None]
    if samples.shape[1] > max(len(samples), MANY_CHANNELS):
        raise ValueError(f"Audio of shape {samples.shape} looks like (n_channels, n_samples): transpose it.")
    if not samples.shape[1]:
        raise ValueError(f"Audio has 0 feature(s) (shape={samples.shape}) while a minimum of 1 is required.")
    if not (len(samples) or allow_empty):
        raise ValueError("Audio is empty: it has 0 samples.")
    if samples.dtype.kind != "f":
        half = 2.0 ** (8 * samples.itemsize - 1)
        scaled = np.divide(samples, half, dtype=np.float32 if samples.itemsize <= 2 else np.float64)
        return scaled - 1 if samples.dtype.kind == "u" else scaled
    samples = samples.astype(np.float32 if samples.itemsize <= 4 else np.float64, copy=False)
    if not np.isfinite(samples).all():
        row = np.flatnonzero(~np.isfinite(samples).all(axis=1))[0]
        raise ValueError(f"Audio contains NaN or infinity, first at sample {row}.")
    return samples
