import numpy as np

from bregman_seg.kernels.generators import Generator

class ChangeTest:
    def __init__(self, generator: Generator, window: int, threshold: float) -> None: ...
    def push(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
