from typing import Any

import numpy as np

class Generator:
    n_features: int
    is_euclidean: bool
    def __init__(self, name: str | None, divergence: Any, n_features: int) -> None: ...
    def table(self, means: np.ndarray) -> np.ndarray: ...
