"""Gaussian emissions with a variance for each state and feature."""

from dataclasses import replace

import numpy as np

from bregman_seg.emissions.emissions import Calibration, Emissions
from bregman_seg.emissions.family import Coefficients
from bregman_seg.emissions.gaussian import Gaussian, relative_floor
from bregman_seg.kernels.statistics import Order


class GaussianDiag(Gaussian):
    """Covariances have shape (n_states, n_features)."""

    name = "gaussian_diag"
    order = Order.SQUARES
    has_covariances = True

    def initial_covariances(self, calibration: Calibration, n_states: int) -> np.ndarray:
        """Return each column's noise."""
        return np.tile(calibration.prior, (n_states, 1))

    def scatter(self, emissions: Emissions) -> np.ndarray:
        """Return the variances."""
        assert emissions.covariances is not None
        return emissions.covariances

    def precisions(self, emissions: Emissions) -> np.ndarray:
        """Return the inverse variances."""
        return 1 / self.scatter(emissions)

    def coefficients(self, emissions: Emissions, origin: np.ndarray | None) -> Coefficients:
        """Return the log-densities, times the concentration."""
        return self.independent_coefficients(emissions, origin, emissions.concentration)

    def with_spread(
        self, emissions: Emissions, means: np.ndarray, weight: np.ndarray, scatter: np.ndarray
    ) -> Emissions:
        """Return emissions with these means and the best variances."""
        noise, weight = emissions.calibration.prior, weight + emissions.prior_strength
        variances = (scatter + emissions.prior_strength * noise) / np.maximum(weight, 1e-100) + (
            emissions.reg_covar or 0
        )
        variances = np.where(
            weight > 1e-100, np.maximum(variances, relative_floor(emissions) * noise), self.scatter(emissions)
        )
        return replace(emissions, means=means, covariances=variances)

    def log_prior(self, emissions: Emissions) -> float:
        """Return the log-density of pseudo-frames that scatter as the noise does, relative to its maximum."""
        ratios = emissions.calibration.prior * self.precisions(emissions)
        return emissions.prior_strength * emissions.concentration / 2 * float((np.log(ratios) + 1 - ratios).sum())

    def n_parameters(self, emissions: Emissions, fixed: frozenset[str]) -> int:
        """Count the free parameters."""
        return super().n_parameters(emissions, fixed) + ("covariances" not in fixed) * emissions.means.size

    def sample(self, emissions: Emissions, states: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
        """Draw a frame from each of these states."""
        return rng.normal(emissions.means[states], np.sqrt(self.scatter(emissions) / emissions.concentration)[states])
