import numpy as np

from bregman_seg.kernels.generators import Generator

INSET: float

def follow(
    generator: Generator,
    X: np.ndarray,
    n_frames: int,
    lag: int,
    previous: int,
    table: np.ndarray,
    n_born: int,
    penalty: float | np.ndarray,
    centres: np.ndarray | None = None,
    sizes: np.ndarray | None = None,
    prior: np.ndarray | None = None,
    memory: float = ...,
    reach: np.ndarray | None = None,
) -> np.ndarray: ...
def misfits(generator: Generator, X: np.ndarray, table: np.ndarray, n_born: int) -> np.ndarray: ...
