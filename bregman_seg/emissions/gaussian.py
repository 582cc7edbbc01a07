"""What the three Gaussian families share."""

from abc import abstractmethod
from dataclasses import replace
from typing import Self

import numpy as np

from bregman_seg.emissions.base import Calibration, Given
from bregman_seg.emissions.divergence import Coefficients
from bregman_seg.emissions.family import Family
from bregman_seg.emissions.linear import LinearEmissions
from bregman_seg.emissions.missing import fill_missing
from bregman_seg.emissions.moments import Moments, squares
from bregman_seg.kernels.statistics import Order

FAR = 1e6  # variances; an expanded square loses this factor of precision, so a farther state gets its own origin
QUARTILE = 0.4506  # of the distance between two standard normal variables


class GaussianEmissions(LinearEmissions):
    """Normal emissions. The prior is on the variances alone: a pull on the means would inflate those of far states."""

    @abstractmethod
    def precisions(self) -> np.ndarray:
        """Return the diagonal of each state's inverse covariance, of shape (n_states, n_features)."""

    @abstractmethod
    def with_spread(self, means: np.ndarray, weight: np.ndarray, scatter: np.ndarray) -> Self:
        """Return emissions with these means, and the spread that best explains the scatter about them."""

    @classmethod
    def calibrate(cls, family: Family, X: np.ndarray, *, sequential: bool) -> Calibration:
        """Take each column's noise from its small steps, which neither outliers nor changes of state inflate."""
        columns = np.arange(X.shape[1])
        center = np.partition(X, len(X) // 2, axis=0)[len(X) // 2]
        lag = min(4, len(X) - 1)
        steps = np.sort(np.abs(X[lag:] - X[: len(X) - lag]), axis=0)
        still = np.count_nonzero(steps <= 1e-14 * np.abs(center), axis=0)
        moving = len(steps) - still
        quartile = steps[np.minimum(still + moving // 4, len(steps) - 1), columns]
        # A column that seldom moves jumps between states, so its steps overstate its noise.
        noise = (quartile / QUARTILE * moving / len(steps)) ** 2
        known = noise > 1e-150
        if known.all():
            return Calibration(center, noise, spread=float(noise.mean()))
        guess = np.where(np.abs(center) > 1e-70, (1e-6 * center) ** 2, noise[known].min() if known.any() else 1e-12)
        return Calibration(center, np.where(known, noise, guess), spread=float(noise.mean()))

    @classmethod
    def guess_calibration(cls, family: Family, frames: np.ndarray, given: Given) -> Calibration:
        """Take the noise from the given spread or, failing that, as 1."""
        means, covariances, concentration = given
        if means is None:
            return cls.calibrate(family, frames, sequential=True)
        if covariances is None:
            noise = np.full(means.shape[1], 0.5 / concentration if concentration and not cls.covariance_ndim else 1.0)
        else:
            noise = (covariances if covariances.ndim == 2 else covariances.diagonal(axis1=1, axis2=2)).min(axis=0)
        return Calibration(np.median(means, axis=0), noise, spread=float(noise.mean()))

    def maximise(self, moments: Moments, fixed: frozenset[str] = frozenset()) -> Self:
        assert moments.scatter is not None
        means, scatter = self.means, moments.scatter
        if "means" in fixed:
            scatter = scatter + squares(moments.mean - means, moments.weight, scatter.shape)
        else:
            means = np.where(moments.weight > 1e-100, moments.mean, means)
        if "covariances" in fixed:
            return replace(self, means=means)
        return self.with_spread(means, moments.weight, scatter)

    def reseed(self, states: np.ndarray, frames: np.ndarray, sizes: np.ndarray) -> Self:
        """Give the states the others' pooled covariance, scaled to the frames, which are too few to show its shape."""
        seeded = super().reseed(states, frames, sizes)
        shares = (sizes + 1e-9) / (sizes + 1e-9).sum()
        pooled = shares @ (1 / self.precisions())
        ratio = float(np.mean(fill_missing(frames).var(axis=0, ddof=min(len(frames) - 1, 1)) / pooled))
        ratio = max(ratio, 1e-6 if len(frames) >= 6 else 1)
        if self.covariances is None:
            return replace(seeded, concentration=self.concentration / ratio) if self.auto else seeded
        covariances = self.covariances.copy()
        covariances[states] = ratio * np.tensordot(shares, covariances, axes=1)
        return replace(seeded, covariances=covariances)

    def _independent_coefficients(self, origin: np.ndarray | None, power: float) -> Coefficients:
        """Return the log-densities of independent features, times `power`."""
        offsets, precisions = self.means - origin, self.precisions()
        curvature = precisions[:, :1] if self.kernel_order == Order.NORM else precisions
        linear = np.concatenate([precisions * offsets, -0.5 * curvature], axis=1)
        constant = np.log(precisions / (2 * np.pi)) - precisions * offsets**2
        return Coefficients(power * linear, power / 2 * constant)

    @property
    def _relative_floor(self) -> float:
        """The least variance, as a share of each column's noise."""
        return 1e-6 if self.reg_covar is None else 1e-12

    def _origins(self) -> list[tuple[np.ndarray | None, int | None]]:
        center = self.calibration.center
        distances = ((self.means - center) ** 2 * self.precisions()).max(axis=1)
        return [(center, None), *((self.means[k].copy(), k) for k in np.flatnonzero(distances > FAR).tolist())]

    def _is_separable(self) -> bool:
        return self.order != Order.PRODUCTS

    def _scatter(self) -> np.ndarray:
        assert self.covariances is not None
        return self.covariances
