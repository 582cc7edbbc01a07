import numpy as np

class Cells:
    n_states: int
    n_cells: int
    counts_size: int
    def __init__(
        self, startprob: np.ndarray, transmat: np.ndarray, hazards: np.ndarray, horizons: np.ndarray
    ) -> None: ...
    def unpack(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
    def sample(self, uniforms: np.ndarray) -> np.ndarray: ...
