import numpy as np

from bregman_seg.audio.onset.peaks import PeakRule

def find_peaks(
    surprise: np.ndarray, level: np.ndarray, weight: np.ndarray, end: int, settings: PeakRule
) -> np.ndarray: ...
