"""What the divergences between non-negative frames share."""

import numpy as np

from bregman_seg.emissions.divergence import Divergence
from bregman_seg.kernels.rows import extent, log_factorial_sums

LOG_OF_ZERO = -1e9  # rules a state out, yet leaves the other bins their say when it rules out all


def clipped_log(X: np.ndarray) -> np.ndarray:
    """Return the logarithm, with a finite value for 0."""
    return np.log(X) if X.all() else np.log(X, out=np.full(X.shape, LOG_OF_ZERO), where=X > 0)


class NonNegative(Divergence):
    """A divergence whose domain depends only on the least and greatest entry."""

    positive_only = True

    def check_domain(self, X: np.ndarray) -> None:
        self.check_frames(X, *extent(np.asarray(X, dtype=np.float64))[:2], False)

    def check_frames(self, X: np.ndarray, low: float, high: float, has_missing: bool) -> None:
        if low < 0:
            raise ValueError(
                f"Negative values in data passed to divergence={self.name!r}: the least is {low:g}. "
                "Use 'squared_euclidean' or a Gaussian for signed features."
            )

    def prior_frame(self, X: np.ndarray) -> np.ndarray:
        """Return each column's least positive value, or its mean if that is less.

        The prior only has to keep means off 0. Pulling them towards the average would spoil the quiet states.
        """
        least = np.minimum(np.where(X > 0, X, np.inf).min(axis=0), X.mean(axis=0))
        used = least > 0
        return np.where(used, least, least[used].min() if used.any() else 1e-12)


class Counting(NonNegative):
    """A divergence that is an exact distribution of whole numbers."""

    def has_counts(self, X: np.ndarray) -> bool:
        """Whether the frames are whole numbers."""
        return not np.isnan(log_factorial_sums(X)).any()
