import numpy as np

from bregman_seg.kernels.cells import Cells

def advance_smoother(
    chain: Cells,
    scores: np.ndarray,
    statistics: np.ndarray,
    weights: np.ndarray,
    first: bool,
    log_filter: np.ndarray,
    expected: np.ndarray,
) -> None: ...
