import numpy as np

def costs(X: np.ndarray, table: np.ndarray, euclidean: bool, labels: np.ndarray | None = None) -> np.ndarray: ...
def move(X: np.ndarray, labels: np.ndarray, wanted: np.ndarray, sums: np.ndarray) -> int: ...

class Planes:
    def __init__(
        self,
        weights: np.ndarray,
        table: np.ndarray,
        euclidean: bool,
        axes: np.ndarray,
        lift: float,
        travelled: np.ndarray,
    ) -> None: ...
    def assign(
        self, X: np.ndarray, radii: np.ndarray, labels: np.ndarray, due: np.ndarray, sums: np.ndarray | None = None
    ) -> int: ...
