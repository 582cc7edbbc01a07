import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

class SpectrumKernel:
    dtype: np.dtype
    n_bands: int
    def __init__(
        self,
        window: np.ndarray,
        n_fft: int,
        hop: int,
        bands: csr_array,
        exponent: float,
        dtype: DTypeLike,
        remove_mean: bool = False,
    ) -> None: ...
    def count(self, n_samples: int) -> int: ...
    def fill(self, signal: np.ndarray, out: np.ndarray) -> None: ...
