"""What the three Gaussian families share."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from bregman_seg.emissions.emissions import Calibration, Emissions
from bregman_seg.emissions.family import Coefficients, Family, fill_missing
from bregman_seg.emissions.moments import Moments, squares
from bregman_seg.kernels.statistics import Order

FAR = 1e6  # variances; an expanded square loses this factor of precision, so a farther state gets its own origin
QUARTILE = 0.4506  # of the distance between two standard normal variables


class Gaussian(Family):
    """Normal emissions. The prior is on the variances alone: a pull on the means would inflate those of far states."""

    def check_domain(self, X: np.ndarray) -> None:
        """Accept every finite frame."""

    def check_frames(self, X: np.ndarray, low: float, high: float, has_missing: bool) -> None:
        """Accept every finite frame."""

    def is_separable(self, frame: np.ndarray) -> bool:
        """Whether the features are independent."""
        return self.order != Order.PRODUCTS

    def calibrate(self, X: np.ndarray, *, sequential: bool) -> Calibration:
        """Take each column's noise from its small steps, which neither outliers nor changes of state inflate."""
        X = fill_missing(X)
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
            return Calibration(center, noise, float(noise.mean()))
        guess = np.where(np.abs(center) > 1e-70, (1e-6 * center) ** 2, noise[known].min() if known.any() else 1e-12)
        return Calibration(center, np.where(known, noise, guess), float(noise.mean()))

    def guess_calibration(
        self, frames: np.ndarray, means: np.ndarray | None, covariances: np.ndarray | None, concentration: float | None
    ) -> Calibration:
        """Take the noise from the given spread or, failing that, as 1."""
        if means is None:
            return self.calibrate(frames, sequential=True)
        if covariances is None:
            noise = np.full(means.shape[1], 0.5 / concentration if concentration and not self.has_covariances else 1.0)
        else:
            noise = (covariances if covariances.ndim == 2 else covariances.diagonal(axis1=1, axis2=2)).min(axis=0)
        return Calibration(np.median(means, axis=0), noise, float(noise.mean()))

    def is_tempered(self, emissions: Emissions) -> bool:
        """False: the M-step learns the spread."""
        return False

    def reseed(self, emissions: Emissions, states: np.ndarray, frames: np.ndarray, sizes: np.ndarray) -> Emissions:
        """Give the states the others' pooled covariance, scaled to the frames: too few of them to show its shape."""
        emissions = super().reseed(emissions, states, frames, sizes)
        shares = (sizes + 1e-9) / (sizes + 1e-9).sum()
        pooled = shares @ (1 / self.precisions(emissions))
        ratio = float(np.mean(fill_missing(frames).var(axis=0, ddof=len(frames) > 1) / pooled))
        ratio = max(ratio, 1e-6 if len(frames) >= 6 else 1)
        if emissions.covariances is None:
            return replace(emissions, concentration=emissions.concentration / ratio) if emissions.auto else emissions
        covariances = emissions.covariances.copy()
        covariances[states] = ratio * np.tensordot(shares, covariances, axes=1)
        return replace(emissions, covariances=covariances)

    def interior(self, averages: np.ndarray, weights: np.ndarray | float, calibration: Calibration) -> np.ndarray:
        """Return the averages: the domain has no edge."""
        return averages

    def auto_concentration(self, calibration: Calibration) -> float:
        """Return 1: the covariances carry the scale."""
        return 1.0

    @abstractmethod
    def precisions(self, emissions: Emissions) -> np.ndarray:
        """Return the diagonal of each state's inverse covariance, of shape (n_states, n_features)."""

    def origins(self, emissions: Emissions) -> list[tuple[np.ndarray | None, int | None]]:
        """Return the centre of the data, and then the mean of each state that is far from it."""
        center = emissions.calibration.center
        distances = ((emissions.means - center) ** 2 * self.precisions(emissions)).max(axis=1)
        return [(center, None), *((emissions.means[k].copy(), k) for k in np.flatnonzero(distances > FAR).tolist())]

    def independent_coefficients(self, emissions: Emissions, origin: np.ndarray | None, power: float) -> Coefficients:
        """Return the log-densities of independent features, times `power`."""
        offsets, precisions = emissions.means - origin, self.precisions(emissions)
        curvature = precisions[:, :1] if emissions.order == Order.NORM else precisions
        constant = np.log(precisions / (2 * np.pi)) - precisions * offsets**2
        return Coefficients(
            power * np.concatenate([precisions * offsets, -0.5 * curvature], axis=1), power / 2 * constant
        )

    def maximise(self, emissions: Emissions, moments: Moments, fixed: frozenset[str]) -> Emissions:
        """The M-step."""
        assert moments.scatter is not None
        means, scatter = emissions.means, moments.scatter
        if "means" in fixed:
            scatter = scatter + squares(moments.mean - means, moments.weight, scatter.shape)
        else:
            means = np.where(moments.weight > 1e-100, moments.mean, means)
        if "covariances" in fixed:
            return replace(emissions, means=means)
        return self.with_spread(emissions, means, moments.weight, scatter)

    @abstractmethod
    def with_spread(
        self, emissions: Emissions, means: np.ndarray, weight: np.ndarray, scatter: np.ndarray
    ) -> Emissions:
        """Return emissions with these means, and the spread that best explains the scatter about them."""


def relative_floor(emissions: Emissions) -> float:
    """Return the least variance, as a share of each column's noise."""
    return 1e-6 if emissions.reg_covar is None else 1e-12
