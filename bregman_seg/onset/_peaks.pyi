import numpy as np

from .peaks import PeakRule

def weigh_peaks(
    surprise: np.ndarray, level: np.ndarray, stop: int, end: int, settings: PeakRule
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
