"""The squared Euclidean distance, and the Gaussian with one variance for all states and features."""

from dataclasses import replace

import numpy as np

from bregman_seg.emissions.base import Divergence
from bregman_seg.emissions.emissions import Calibration, Emissions
from bregman_seg.emissions.family import Coefficients
from bregman_seg.emissions.gaussian import Gaussian, relative_floor
from bregman_seg.kernels.statistics import Order


class SquaredEuclidean(Gaussian, Divergence):
    """|x - mean|². The concentration is 1 / (2 variance), and EM learns it unless it is given."""

    name = "squared_euclidean"
    order = Order.NORM

    def generator(self, X: np.ndarray) -> np.ndarray:
        """Return x² for each entry."""
        return X * X

    def potential(self, X: np.ndarray) -> np.ndarray:
        """Return each row's squared length."""
        return np.square(X, dtype=np.float64, order="C").sum(axis=1)

    def gradient(self, X: np.ndarray) -> np.ndarray:
        """Return 2 x."""
        return 2 * X

    def auto_concentration(self, calibration: Calibration) -> float:
        """Return the concentration of the noise."""
        return 0.5 / _noise(calibration)

    def precisions(self, emissions: Emissions) -> np.ndarray:
        """Return the one inverse variance, for each state and feature."""
        return np.full(emissions.means.shape, 2 * emissions.concentration)

    def coefficients(self, emissions: Emissions, origin: np.ndarray | None) -> Coefficients:
        """Return the Gaussian log-densities."""
        return self.independent_coefficients(emissions, origin, 1)

    def base_measure(self, X: np.ndarray, emissions: Emissions) -> float:
        """Return 0: the squared length is among the statistics."""
        return 0.0

    def scatter(self, emissions: Emissions) -> np.ndarray:
        """Return the expected squared distance of a frame from its mean."""
        variances = 1 / self.precisions(emissions)
        return variances.sum(axis=1, keepdims=True) if emissions.order == Order.NORM else variances

    def with_spread(
        self, emissions: Emissions, means: np.ndarray, weight: np.ndarray, scatter: np.ndarray
    ) -> Emissions:
        """Return emissions with these means and, unless it was given, the most likely concentration."""
        noise, prior = _noise(emissions.calibration), emissions.prior_strength * means.shape[1]
        n_entries = float(weight.sum()) * means.shape[1] / weight.shape[1] + prior
        if not (emissions.auto and n_entries > 0):
            return replace(emissions, means=means)
        variance = (float(scatter.sum()) + prior * noise) / n_entries + (emissions.reg_covar or 0)
        return replace(emissions, means=means, concentration=0.5 / max(variance, relative_floor(emissions) * noise))

    def log_prior(self, emissions: Emissions) -> float:
        """Return the log-density of a pseudo-frame that scatters as the noise does, relative to its maximum."""
        ratio = 2 * emissions.concentration * _noise(emissions.calibration)
        return (
            emissions.auto
            * emissions.prior_strength
            * emissions.means.shape[1]
            / 2
            * (float(np.log(ratio)) + 1 - ratio)
        )

    def n_parameters(self, emissions: Emissions, fixed: frozenset[str]) -> int:
        """Count the free parameters."""
        return super().n_parameters(emissions, fixed) + (emissions.auto and "covariances" not in fixed)

    def sample(self, emissions: Emissions, states: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
        """Draw a frame from each of these states."""
        return rng.normal(emissions.means[states], np.sqrt(0.5 / emissions.concentration))


def _noise(calibration: Calibration) -> float:
    return max(calibration.spread or float(calibration.prior.mean()), 1e-150)
