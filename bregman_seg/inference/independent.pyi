import numpy as np

from .recursion import Recursion

class IndependentRecursion(Recursion):
    def __init__(self, weights: np.ndarray) -> None: ...
