"""The squared Euclidean distance."""

import numpy as np

from bregman_seg.emissions.divergence import Divergence
from bregman_seg.emissions.family import RealFamily


class SquaredEuclidean(RealFamily, Divergence):
    """|x - mean|². As an emission it is a Gaussian with one variance for all states and features."""

    name = "squared_euclidean"
    shift_invariant = True

    def generator(self, X: np.ndarray) -> np.ndarray:
        return X * X

    def potential(self, X: np.ndarray) -> np.ndarray:
        return np.square(X, dtype=np.float64, order="C").sum(axis=1)

    def gradient(self, X: np.ndarray) -> np.ndarray:
        return 2 * X
