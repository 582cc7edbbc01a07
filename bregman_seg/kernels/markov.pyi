import numpy as np

from bregman_seg.kernels.recursion import Recursion

class MarkovRecursion(Recursion):
    def __init__(self, startprob: np.ndarray, transmat: np.ndarray, log_weights: np.ndarray | None = None) -> None: ...
