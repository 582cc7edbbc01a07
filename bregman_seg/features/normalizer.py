"""Spectra of unit sum, for the KL divergence."""

from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Tags

from ..parameters import all_or_nothing, check_number
from ..pipeline import SequenceTransformer
from ..pipeline.rows import check_rows, is_empty
from ..stream import Stream


class NormalizerStream(Stream):
    """Spectra in, spectra of unit sum out."""

    def __init__(self, normalizer: "SpectrumNormalizer", learn: bool) -> None:
        self.normalizer = normalizer
        self.learn = learn
        self.floor = check_number(normalizer.floor, "floor", 1e-12, 1e6)

    def _push(self, chunk: Any) -> np.ndarray:
        if is_empty(chunk):
            return self._flush()
        normalizer = self.normalizer
        with all_or_nothing(normalizer):
            spectra = normalizer._check(chunk, reset=not hasattr(normalizer, "n_features_in_"))
            levels = spectra.mean(axis=1, dtype=np.float64)
            floors = self.floor * (normalizer._track(levels) if self.learn else normalizer.level_)
        totals = (levels + floors) * spectra.shape[1]
        silent = totals < np.finfo(spectra.dtype).tiny
        floors, totals = np.where(silent, 1, floors), np.where(silent, spectra.shape[1], totals)
        rows = spectra + floors.astype(spectra.dtype)[:, None]
        rows /= totals.astype(spectra.dtype)[:, None]
        return rows

    def _flush(self) -> np.ndarray:
        return np.empty((0, getattr(self.normalizer, "n_features_in_", 0)))


class SpectrumNormalizer(OneToOneFeatureMixin, SequenceTransformer):
    """Add a floor to each spectrum, and scale it to unit sum.

    The floor follows the recording's mean level, so gain changes nothing, and all that is much quieter than the floor
    becomes one flat spectrum. A stream that learns uses the mean level up to each frame.

    Parameters
    ----------
    floor : float, default=0.05
        The floor, as a share of the mean of all bins and frames.

    Attributes
    ----------
    level_ : float
        The mean of all bins and frames seen.
    n_frames_seen_ : int
        How many frames that is.
    n_features_in_ : int
        Bins in a spectrum.

    Examples
    --------
    >>> from bregman_seg import SpectrumNormalizer
    >>> SpectrumNormalizer().fit_transform([[9.0, 0.0], [0.0, 0.0]]).round(2).tolist()
    [[0.99, 0.01], [0.5, 0.5]]
    """

    def __init__(self, floor: float = 0.05) -> None:
        self.floor = floor

    def _open(self, learn: bool) -> Stream:
        return NormalizerStream(self, learn)

    def _check(self, X: Any, *, reset: bool = False) -> np.ndarray:
        spectra = check_rows(self, X, reset=reset)
        if spectra.min() < 0:
            raise ValueError("Negative values in data passed to SpectrumNormalizer: it takes magnitudes, not decibels.")
        return spectra

    def _learn(self, sequences: list[np.ndarray]) -> None:
        self.level_sum_, self.n_frames_seen_ = 0.0, 0
        for spectra in sequences:
            self._track(spectra.mean(axis=1, dtype=np.float64))

    def _track(self, levels: np.ndarray) -> np.ndarray:
        """Take in the frames' levels, and return the mean level up to each. A running sum ignores the cuts."""
        sums = np.cumsum(np.concatenate([[getattr(self, "level_sum_", 0.0)], levels]))[1:]
        counts = getattr(self, "n_frames_seen_", 0) + np.arange(1, len(levels) + 1)
        means = sums / counts
        self.level_sum_, self.n_frames_seen_, self.level_ = float(sums[-1]), int(counts[-1]), float(means[-1])
        return means

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags
