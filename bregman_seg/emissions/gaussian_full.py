"""Gaussian emissions with a covariance matrix for each state."""

from dataclasses import replace

import numpy as np

from bregman_seg.emissions.emissions import Calibration, Emissions, upper_triangle
from bregman_seg.emissions.family import Coefficients
from bregman_seg.emissions.gaussian import Gaussian, relative_floor
from bregman_seg.emissions.moments import Moments
from bregman_seg.kernels.statistics import Order

FRAMES_PER_FEATURE = 12  # that a stream needs before it believes a correlation
LEAST_EIGENVALUE = 1e-11  # of a correlation matrix; rounding swamps anything smaller


class GaussianFull(Gaussian):
    """Covariances have shape (n_states, n_features, n_features)."""

    name = "gaussian_full"
    order = Order.PRODUCTS
    has_covariances = True
    max_features = 1024

    def initial_covariances(self, calibration: Calibration, n_states: int) -> np.ndarray:
        """Return independent features with each column's noise."""
        return np.tile(np.diag(calibration.prior), (n_states, 1, 1))

    def scatter(self, emissions: Emissions) -> np.ndarray:
        """Return the covariances."""
        assert emissions.covariances is not None
        return emissions.covariances

    def precisions(self, emissions: Emissions) -> np.ndarray:
        """Return the diagonals of the inverse covariances."""
        return (emissions.whitening**2).sum(axis=1)

    def coefficients(self, emissions: Emissions, origin: np.ndarray | None) -> Coefficients:
        """Return the log-densities, times the concentration."""
        whitening, n_features = emissions.whitening, emissions.means.shape[1]
        white = whitening @ (emissions.means - origin)[:, :, None]
        rows, columns = upper_triangle(n_features)
        curvature = (whitening.mT @ whitening)[:, rows, columns] * np.where(rows == columns, -0.5, -1)
        constant = _log_determinants(whitening) - 0.5 * ((white**2).sum(axis=1) + n_features * np.log(2 * np.pi))
        linear = np.concatenate([(whitening.mT @ white)[:, :, 0], curvature], axis=1)
        return Coefficients(emissions.concentration * linear, emissions.concentration * constant)

    def with_spread(
        self, emissions: Emissions, means: np.ndarray, weight: np.ndarray, scatter: np.ndarray
    ) -> Emissions:
        """Return emissions with these means and the best covariances."""
        noise, weight = emissions.calibration.prior, weight[:, :, None] + emissions.prior_strength
        covariances = (scatter + np.diag(emissions.prior_strength * noise)) / np.maximum(weight, 1e-100)
        covariances += (emissions.reg_covar or 0) * np.eye(len(noise))
        covariances = np.where(weight > 1e-100, (covariances + covariances.mT) / 2, self.scatter(emissions))
        floors = np.maximum(
            relative_floor(emissions) * noise, LEAST_EIGENVALUE * covariances.diagonal(axis1=1, axis2=2)
        )
        return replace(emissions, means=means, covariances=_at_least(covariances, floors))

    def steady(self, emissions: Emissions, moments: Moments) -> Moments:
        """Shrink correlations that rest on few frames: a nearly singular state would refuse its own next frame."""
        assert moments.scatter is not None
        diagonal = np.eye(moments.mean.shape[1])
        trust = np.minimum(moments.weight[:, :, None] / (FRAMES_PER_FEATURE * len(diagonal)), 1)
        return (
            moments._replace(scatter=moments.scatter * np.maximum(trust, diagonal))
            if emissions.prior_strength
            else moments
        )

    def log_prior(self, emissions: Emissions) -> float:
        """Return the log-density of pseudo-frames that scatter as the noise does, relative to its maximum."""
        noise = emissions.calibration.prior
        terms = (
            2 * _log_determinants(emissions.whitening).sum()
            + (np.log(noise) + 1 - noise * self.precisions(emissions)).sum()
        )
        return emissions.prior_strength * emissions.concentration / 2 * float(terms)

    def n_parameters(self, emissions: Emissions, fixed: frozenset[str]) -> int:
        """Count the free parameters."""
        entries = emissions.means.size * (emissions.means.shape[1] + 1) // 2
        return super().n_parameters(emissions, fixed) + ("covariances" not in fixed) * entries

    def sample(self, emissions: Emissions, states: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
        """Draw a frame from each of these states."""
        X = rng.standard_normal((len(states), emissions.means.shape[1]))
        for k, factor in enumerate(np.linalg.cholesky(self.scatter(emissions) / emissions.concentration)):
            X[states == k] = X[states == k] @ factor.T + emissions.means[k]
        return X


def _log_determinants(triangles: np.ndarray) -> np.ndarray:
    return np.log(triangles.diagonal(axis1=1, axis2=2)).sum(axis=1, keepdims=True)


def _at_least(covariances: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """Return the most likely covariances that exceed diag(floors) in every direction."""
    units = np.sqrt(floors)[:, :, None] * np.sqrt(floors)[:, None, :]
    try:
        np.linalg.cholesky(covariances / units - np.eye(floors.shape[1]))
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(covariances / units)
        values = np.maximum(values, np.maximum(1, LEAST_EIGENVALUE / 100 * np.abs(values).max(axis=1, keepdims=True)))
        lifted = (vectors * values[:, None, :]) @ vectors.mT
        return (lifted + lifted.mT) / 2 * units
    return covariances
