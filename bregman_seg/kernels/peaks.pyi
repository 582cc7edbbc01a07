from typing import Any

import numpy as np

def find_peaks(surprise: np.ndarray, level: np.ndarray, weight: np.ndarray, end: int, settings: Any) -> np.ndarray: ...
