import numpy as np

from bregman_seg.kernels.cells import Cells

def advance_bound(
    chain: Cells,
    scores: np.ndarray,
    weights: np.ndarray,
    first: bool,
    marginal: np.ndarray,
    occupancy: np.ndarray,
    counts: np.ndarray,
) -> None: ...
