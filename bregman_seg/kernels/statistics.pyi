from enum import IntEnum

import numpy as np

class Order(IntEnum):
    LINEAR = 0
    NORM = 1
    SQUARES = 2
    PRODUCTS = 3

class Missing(IntEnum):
    NONE = 0
    ROWS = 1
    ENTRIES = 2

class Expansion:
    size: int
    def __init__(self, n_features: int, order: Order, missing: Missing, origin: np.ndarray | None = None) -> None: ...
    def score(self, X: np.ndarray, coefficients: np.ndarray, out: np.ndarray, begin: int = 0) -> None: ...
    def accumulate(self, X: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None: ...
    def statistics(self, X: np.ndarray) -> np.ndarray: ...
