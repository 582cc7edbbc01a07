"""Hard clustering with a price for each switch."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from bregman_seg.chains.markov import MAX_STATES
from bregman_seg.models.docs import HARD, documented
from bregman_seg.models.given import as_array
from bregman_seg.models.hard import HardModel
from bregman_seg.parameters import check_number, check_option

LARGEST_PENALTY = 1e150
STICKY = """
n_clusters : int, default=8
    Number of clusters, at most 2,000.
switch_penalty : float, array of shape (n_clusters, n_clusters) or "auto", default="auto"
    The price of a switch, in units of the divergence; 0 is plain k-means. A matrix gives it from each row's cluster to
    each column's, and `fit` starts with the clusters in their order of appearance. ``"auto"`` is about four nats of the
    noise between nearby frames, so it follows the scale of the data.
n_init : int, default=4
    Restarts; the one with the least objective is kept. Given centres are run once.
max_iter : int, default=100
    The most iterations of each restart.
inertia_ : float
    The objective of the latest `fit`, penalties included.
"""


@documented(HARD, STICKY, attributes="labels_ inertia_ n_iter_ converged_")
@dataclass(eq=False, repr=False)
class StickyKMeans(HardModel):
    """Segmentation without probabilities: the least total divergence, plus a price for each switch of cluster.

    The objective is the sum over frames of ``D(x[t], centre[z[t]]) + switch_penalty[z[t - 1], z[t]]``. `fit` and
    `predict` find the best labels exactly, by dynamic programming. `partial_fit` takes each frame's cheapest label
    given the one before, and moves that centre; a `stream` with a `lag` also weighs that many later frames.

    Examples
    --------
    >>> X = [[0.0], [0.0], [0.7], [0.0], [1.0], [1.0], [1.0]]
    >>> StickyKMeans(2, switch_penalty=0.5, random_state=0).fit_predict(X).tolist()
    [0, 0, 0, 0, 1, 1, 1]
    """

    switch_penalty: Any = "auto"
    _: KW_ONLY
    n_init: int = 4
    max_iter: int = 100

    _sequential = True
    _most_clusters = MAX_STATES

    @property
    def switch_penalty_(self) -> float | np.ndarray:
        """The price of a switch that is in use."""
        penalty = self._fitted().penalty
        return penalty.copy() if isinstance(penalty, np.ndarray) else penalty

    def _given_penalty(self) -> float | np.ndarray | None:
        penalty, n = self.switch_penalty, self.n_clusters
        if isinstance(penalty, str):
            check_option(penalty, "switch_penalty, if it is not a number or a matrix,", ["auto"])
            return None
        if not hasattr(penalty, "__len__"):
            return check_number(penalty, "switch_penalty", 0, LARGEST_PENALTY)
        matrix = as_array(penalty, "switch_penalty")
        if matrix.shape != (n, n):
            raise ValueError(f"switch_penalty must be a number or a {n} × {n} matrix, got shape {matrix.shape}.")
        for extreme in (matrix.min(), matrix.max()):
            check_number(extreme, "Each entry of switch_penalty", 0, LARGEST_PENALTY)
        return matrix
