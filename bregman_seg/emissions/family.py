"""What every value of the ``divergence`` parameter has."""

from abc import ABC, abstractmethod

import numpy as np
from sklearn.base import BaseEstimator


class Family(BaseEstimator, ABC):
    """A kind of emission, with the frames that it accepts."""

    name: str | None = None
    positive_only = False
    has_unit_means = False  # whether each mean sums to 1
    can_fail_midway = False  # whether a frame that `check_domain` accepts can still cause an error
    max_features = 100_000

    @abstractmethod
    def check_domain(self, X: np.ndarray) -> None:
        """Raise ValueError if a frame lies outside the domain."""

    def check_frames(self, X: np.ndarray, low: float, high: float, has_missing: bool) -> None:
        """Do as `check_domain`, for frames that may hold NaN and whose least and greatest entries are known."""
        complete = X[~np.isnan(X).any(axis=1)] if has_missing else X
        if len(complete):
            self.check_domain(complete)

    def as_means(self, frames: np.ndarray) -> np.ndarray:
        """Return the means of states whose frames average these. Only ``"kl"`` changes them, to sum to 1."""
        return frames


class RealFamily(Family):
    """A family that accepts every finite frame."""

    def check_domain(self, X: np.ndarray) -> None:
        pass

    def check_frames(self, X: np.ndarray, low: float, high: float, has_missing: bool) -> None:
        pass
