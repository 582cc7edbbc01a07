"""The operations that make an exponential family usable by every model."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from bregman_seg.kernels.statistics import Order

if TYPE_CHECKING:
    from bregman_seg.emissions.emissions import Calibration, Emissions
    from bregman_seg.emissions.moments import Moments


class Coefficients(NamedTuple):
    """A log-density, up to the base measure, as statistics @ linear + constant."""

    linear: np.ndarray  # (n_states, n_statistics)
    constant: np.ndarray  # (n_states, n_features) if the family is separable, else (n_states, 1)


class Family(BaseEstimator, ABC):
    """A kind of emission. It has no fitted state: that is in :class:`Emissions`."""

    name: str | None = None
    order = Order.LINEAR
    positive_only = False
    has_covariances = False
    max_features = 100_000

    @abstractmethod
    def check_domain(self, X: np.ndarray) -> None:
        """Raise ValueError if a frame lies outside the domain."""

    def check_frames(self, X: np.ndarray, low: float, high: float, has_missing: bool) -> None:
        """Check frames whose least and greatest entries are known already."""
        self.check_domain(X[~np.isnan(X).any(axis=1)] if has_missing else X)

    @abstractmethod
    def is_separable(self, frame: np.ndarray) -> bool:
        """Whether the log-density is a sum over features. `frame` is any point of the domain."""

    @abstractmethod
    def calibrate(self, X: np.ndarray, *, sequential: bool) -> "Calibration":
        """Measure the scales of a float64 sample, in time order, which may hold NaN."""

    def guess_calibration(
        self, frames: np.ndarray, means: np.ndarray | None, covariances: np.ndarray | None, concentration: float | None
    ) -> "Calibration":
        """Return scales from too few frames to measure any, and from the parameters that are given."""
        return self.calibrate(frames, sequential=True)._replace(spread=0.0)

    def is_tempered(self, emissions: "Emissions") -> bool:
        """Whether the concentration follows the calibration's spread, and not the M-step or the user."""
        return False

    def reseed(self, emissions: "Emissions", states: np.ndarray, frames: np.ndarray, sizes: np.ndarray) -> "Emissions":
        """Return emissions whose `states` (a mask) start from these few frames. `sizes` weighs the present states."""
        average = self.interior(fill_missing(frames).mean(axis=0, keepdims=True), len(frames), emissions.calibration)
        return replace(emissions, means=np.where(states[:, None], self.as_means(average), emissions.means))

    @abstractmethod
    def auto_concentration(self, calibration: "Calibration") -> float:
        """Return the concentration to start from."""

    def initial_covariances(self, calibration: "Calibration", n_states: int) -> np.ndarray | None:
        """Return the covariances to start from, if the family has any."""
        return None

    def origins(self, emissions: "Emissions") -> list[tuple[np.ndarray | None, int | None]]:
        """Return where to centre frames: for all states (None), then for any single states that need their own."""
        return [(None, None)]

    @abstractmethod
    def coefficients(self, emissions: "Emissions", origin: np.ndarray | None) -> Coefficients:
        """Return the log-densities, in the statistics of frames centred on `origin`."""

    def base_measure(self, X: np.ndarray, emissions: "Emissions") -> np.ndarray | float:
        """Return the part of each frame's log-density that no state changes."""
        return 0.0

    def interior(self, averages: np.ndarray, weights: np.ndarray | float, calibration: "Calibration") -> np.ndarray:
        """Return averages of this many frames, moved just off the edge of the domain."""
        return (weights * averages + 0.2 * calibration.prior) / (weights + 0.2)

    def as_means(self, frames: np.ndarray) -> np.ndarray:
        """Return the parameters of states that average these frames."""
        return frames

    def typical_frames(self, emissions: "Emissions") -> np.ndarray:
        """Return each state's average frame: the inverse of `as_means`."""
        return emissions.means

    def information(self, emissions: "Emissions", moments: "Moments") -> np.ndarray:
        """Return how many typical frames each state's moments are worth."""
        return moments.sizes

    def steady(self, emissions: "Emissions", moments: "Moments") -> "Moments":
        """Return moments that are safe to predict from, where a stream has so far given a state few frames."""
        return moments

    def scatter(self, emissions: "Emissions") -> np.ndarray | None:
        """Return the expected scatter of one frame of each state, in the shape that :class:`Moments` has."""
        return None

    @abstractmethod
    def maximise(self, emissions: "Emissions", moments: "Moments", fixed: frozenset[str]) -> "Emissions":
        """The M-step."""

    @abstractmethod
    def log_prior(self, emissions: "Emissions") -> float:
        """Return the penalty that the M-step adds to the log-likelihood."""

    def n_parameters(self, emissions: "Emissions", fixed: frozenset[str]) -> int:
        """Count the free parameters."""
        return 0 if "means" in fixed else emissions.means.size

    def sample(self, emissions: "Emissions", states: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
        """Draw a frame from each of these states."""
        raise TypeError(f"{self!r} cannot be sampled: it defines no distribution to draw from.")


def fill_missing(X: np.ndarray) -> np.ndarray:
    """Return `X` with each NaN replaced by the column's last observed value, or else its first, or else 1."""
    missing = np.isnan(X)
    if not missing.any():
        return X
    rows = np.maximum.accumulate(np.where(missing, 0, np.arange(len(X))[:, None]), axis=0)
    filled = np.take_along_axis(X, np.maximum(rows, missing.argmin(axis=0)), axis=0)
    return np.nan_to_num(filled, nan=1.0)
