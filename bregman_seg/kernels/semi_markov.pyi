import numpy as np

from bregman_seg.kernels.recursion import Recursion

class SemiMarkovRecursion(Recursion):
    def __init__(
        self, startprob: np.ndarray, transmat: np.ndarray, hazards: np.ndarray, horizons: np.ndarray
    ) -> None: ...
    def duration_counts(self, counts: np.ndarray) -> np.ndarray: ...
