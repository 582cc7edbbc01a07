"""Bregman divergences: families that a convex generator defines."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from bregman_seg.emissions.emissions import Calibration, Emissions, padded
from bregman_seg.emissions.family import Coefficients, Family, fill_missing
from bregman_seg.emissions.moments import Moments
from bregman_seg.kernels.statistics import Expansion, Missing, Order

SPREAD_LAG = 4  # frames; a quarter of a segment of 16
TEMPERING = 1.0  # the concentration of spectra, in units of 1 / spread


class Divergence(Family):
    """A Bregman divergence, D(x, m) = generator(x) - generator(m) - gradient(m) . (x - m).

    Subclass it with `generator`, `gradient` and `check_domain`, and pass an instance as ``divergence=`` to any
    estimator.

    Examples
    --------
    >>> import numpy as np
    >>> class Quartic(Divergence):
    ...     def generator(self, X):
    ...         return (X**4).sum(axis=1)
    ...     def gradient(self, X):
    ...         return 4 * X**3
    ...     def check_domain(self, X):
    ...         pass
    >>> Quartic().pairwise(np.array([[2.0]]), np.array([[1.0]]))
    array([[11.]])
    """

    @abstractmethod
    def generator(self, X: np.ndarray) -> np.ndarray:
        """Return a strictly convex function of each row, of shape (n_frames,).

        Where it is a sum over features it may return the terms instead, in the shape of `X`. Then ``allow_missing``
        leaves out single entries, and not whole frames.
        """

    @abstractmethod
    def gradient(self, X: np.ndarray) -> np.ndarray:
        """Return the generator's gradient at each row, in the shape of `X`."""

    def potential(self, X: np.ndarray) -> np.ndarray:
        """Return the generator of each row as one float64, of shape (n_frames,)."""
        values = self._terms(X)
        return values.sum(axis=1)

    def _terms(self, X: np.ndarray) -> np.ndarray:
        values = np.asarray(self.generator(np.ascontiguousarray(X, dtype=np.float64)), dtype=np.float64)
        if values.shape not in (X.shape, X.shape[:1]) or not np.isfinite(values).all():
            raise ValueError(f"{self!r}.generator must give a finite value for each row that check_domain accepts.")
        return values.reshape(len(X), values.size // max(len(X), 1) or 1)

    def tangent(self, means: np.ndarray) -> Coefficients:
        """Return the planes that touch the generator at `means`: D(x, mean) is the generator's height above them."""
        slopes = np.asarray(self.gradient(means), dtype=np.float64)
        if slopes.shape != means.shape or not np.isfinite(slopes).all():
            raise ValueError(f"{self!r}.gradient must give a finite value for each entry of a mean.")
        heights = self._terms(means)
        rise = slopes * means
        return Coefficients(
            slopes, heights - (rise if heights.shape == means.shape else rise.sum(axis=1, keepdims=True))
        )

    def pairwise(self, X: np.ndarray, means: np.ndarray, potential: np.ndarray | None = None) -> np.ndarray:
        """Return D(x, mean) for every frame and mean. `potential` spares computing ``self.potential(X)`` again."""
        slopes, heights = self.tangent(means)
        table = np.zeros((X.shape[1] + 1, padded(len(means))))
        table[:-1, : len(means)], table[-1, : len(means)] = slopes.T, heights.sum(axis=1)
        planes = np.empty((len(X), table.shape[1]))
        Expansion(X.shape[1], Order.LINEAR, Missing.NONE).score(X, table, planes)
        gaps = (self.potential(X) if potential is None else potential)[:, None] - planes[:, : len(means)]
        return np.maximum(gaps, 0, out=gaps)

    def midpoint_divergences(self, X: np.ndarray, lag: int, potential: np.ndarray | None = None) -> np.ndarray:
        """Return the mean divergence of frames t and t + lag from their midpoint, for every t."""
        heights = self.potential(X) if potential is None else potential
        middle = self.potential((X[lag:] + X[:-lag]) / 2)
        gaps = (heights[lag:] + heights[:-lag]) / 2 - middle
        return np.where(gaps > 1e-13 * np.abs(middle), gaps, 0)

    def is_separable(self, frame: np.ndarray) -> bool:
        """Whether the generator is a sum over features."""
        return self._terms(frame[None]).shape[1] == len(frame)

    def prior_frame(self, X: np.ndarray) -> np.ndarray:
        """Return the frame that every state is taken to have seen a little of, inside the domain."""
        return X.mean(axis=0)

    def has_counts(self, X: np.ndarray) -> bool:
        """Whether the family is an exact distribution of these frames, which needs no tempering."""
        return False

    def spread(self, X: np.ndarray, *, sequential: bool) -> float:
        """Return how far frames of one state typically diverge, or 0 if these frames cannot tell."""
        if len(X) < 2:
            return 0.0
        gaps = self.midpoint_divergences(X, min(SPREAD_LAG, len(X) - 1))
        gaps = gaps[gaps > 0]  # digital silence says nothing about the sounds
        if not len(gaps):
            return 0.0
        # Frames in no order are mostly from different states, and no chain adds up weak evidence.
        return float(gaps.mean() if sequential else np.quantile(gaps, 0.1) / 2)

    def calibrate(self, X: np.ndarray, *, sequential: bool) -> Calibration:
        """Measure the scales of a float64 sample, in time order, which may hold NaN."""
        X = fill_missing(X)
        counts = self.has_counts(X)
        spread = 0.0 if counts else self.spread(X, sequential=sequential)
        return Calibration(X.mean(axis=0), self.prior_frame(X), spread, counts)

    def is_tempered(self, emissions: Emissions) -> bool:
        """Whether the concentration follows the calibration's spread."""
        return emissions.auto and not emissions.calibration.counts

    def auto_concentration(self, calibration: Calibration) -> float:
        """Return 1 for counts. Spectra have no exact law: their bins and frames are far from independent."""
        return TEMPERING / calibration.spread if calibration.spread and not calibration.counts else 1.0

    def coefficients(self, emissions: Emissions, origin: np.ndarray | None) -> Coefficients:
        """Return the tangent planes, times the concentration."""
        slopes, heights = self.tangent(emissions.means)
        return Coefficients(emissions.concentration * slopes, emissions.concentration * heights)

    def count_measure(self, X: np.ndarray, potential: np.ndarray) -> np.ndarray | float:
        """Return each frame's log-probability under its own mean, which turns exp(-D) into a distribution."""
        return 0.0

    def base_measure(self, X: np.ndarray, emissions: Emissions) -> np.ndarray | float:
        """Return the part of each frame's log-density that no state changes."""
        if emissions.allow_missing:
            missing = np.isnan(X)
            if emissions.missing == Missing.ROWS:
                missing = missing.any(axis=1, keepdims=True)
            potential = (self._terms(np.where(missing, emissions.means[0], X)) * ~missing).sum(axis=1)
            X = np.where(missing, 0, X)
        else:
            potential = self.potential(X)
        return self.count_measure(X, potential) - emissions.concentration * potential

    def maximise(self, emissions: Emissions, moments: Moments, fixed: frozenset[str]) -> Emissions:
        """The M-step: weighted means, with the prior's pseudo-frame among the frames."""
        if "means" in fixed:
            return emissions
        weight = moments.weight + emissions.prior_strength
        frames = moments.weight * moments.mean + emissions.prior_strength * emissions.calibration.prior
        frames = np.where(weight > 1e-100, frames / np.maximum(weight, 1e-100), self.typical_frames(emissions))
        return replace(emissions, means=self.as_means(frames))

    def log_prior(self, emissions: Emissions) -> float:
        """Return the log-density of the pseudo-frames."""
        if not emissions.prior_strength:
            return 0.0
        divergences = self.pairwise(emissions.calibration.prior[None], emissions.means)
        return -emissions.prior_strength * emissions.concentration * float(divergences.sum())
