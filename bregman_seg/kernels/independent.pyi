import numpy as np

from bregman_seg.kernels.recursion import Recursion

class IndependentRecursion(Recursion):
    def __init__(self, weights: np.ndarray) -> None: ...
