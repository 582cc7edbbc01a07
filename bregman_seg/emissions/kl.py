"""The Kullback-Leibler divergence, and the multinomial distribution."""

import numpy as np
from scipy.special import gammaln

from bregman_seg.emissions.emissions import Calibration, Emissions
from bregman_seg.emissions.family import Coefficients
from bregman_seg.emissions.moments import Moments
from bregman_seg.emissions.nonnegative import Counting, clipped_log
from bregman_seg.kernels.rows import log_factorial_sums, log_sums


class KullbackLeibler(Counting):
    """D(x, sum(x) * mean), for means that sum to 1: it compares shapes, and weighs each frame by its sum."""

    name = "kl"

    def generator(self, X: np.ndarray) -> np.ndarray:
        """Return the sum of x log(x / sum(x))."""
        entropies, totals = log_sums(X, True).T
        return entropies - totals * np.log(np.maximum(totals, 1e-300))

    potential = generator

    def gradient(self, X: np.ndarray) -> np.ndarray:
        """Return log(x / sum(x))."""
        return clipped_log(self.as_means(X))

    def tangent(self, means: np.ndarray) -> Coefficients:
        """Return the tangent planes, which all pass through 0."""
        return Coefficients(self.gradient(means), np.zeros((len(means), 1)))

    def as_means(self, frames: np.ndarray) -> np.ndarray:
        """Return the frames scaled to sum to 1; an empty one is flat."""
        totals = frames.sum(axis=1, keepdims=True)
        if totals.all():
            return frames / totals
        return np.divide(frames, totals, out=np.full(frames.shape, 1 / frames.shape[1]), where=totals > 0)

    def typical_frames(self, emissions: Emissions) -> np.ndarray:
        """Return the means, scaled to the sum of a typical frame."""
        return emissions.means * _typical_sum(emissions)

    def information(self, emissions: Emissions, moments: Moments) -> np.ndarray:
        """Weigh frames by their sums: an empty one tells nothing."""
        return moments.weight[:, 0] * np.minimum(moments.mean.sum(axis=1) / _typical_sum(emissions), 1)

    def guess_calibration(
        self, frames: np.ndarray, means: np.ndarray | None, covariances: np.ndarray | None, concentration: float | None
    ) -> Calibration:
        """Means alone do not tell a frame's sum: take it as 1 if they are tempered, and as 100 counts if not."""
        calibration = super().guess_calibration(frames, means, covariances, concentration)
        if frames is means and concentration in (None, 1):
            return calibration._replace(center=100 * calibration.center, counts=True)
        return calibration

    def count_measure(self, X: np.ndarray, potential: np.ndarray) -> np.ndarray | float:
        """Return the multinomial log-probability of each frame of counts under its own proportions."""
        factorials = log_factorial_sums(X)
        whole = factorials >= 0
        if not whole.any():
            return 0.0
        return np.where(whole, gammaln(log_sums(X, True)[:, 1] + 1) - factorials + potential, 0)

    def n_parameters(self, emissions: Emissions, fixed: frozenset[str]) -> int:
        """Count the free parameters."""
        return 0 if "means" in fixed else emissions.means.size - len(emissions.means)

    def sample(self, emissions: Emissions, states: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
        """Draw multinomial counts with the typical sum, or Dirichlet spectra."""
        total = emissions.calibration.center.sum()
        if emissions.calibration.counts:
            generator = np.random.default_rng(rng.randint(2**31))
            return generator.multinomial(max(round(total), 1), emissions.means[states]).astype(np.float64)
        return total * self.as_means(rng.gamma(emissions.concentration * total * emissions.means[states]))


def _typical_sum(emissions: Emissions) -> float:
    return float(emissions.calibration.center.sum() or emissions.calibration.prior.sum())
