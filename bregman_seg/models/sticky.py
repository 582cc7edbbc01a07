"""Hard clustering with a price for each switch."""

from typing import Any

import numpy as np

from bregman_seg.emissions import Divergence
from bregman_seg.learning.hard.frames import Frames
from bregman_seg.learning.hard.penalty import corpus_penalty
from bregman_seg.models.hard import HardModel
from bregman_seg.models.settings import MAX_STATES, as_array
from bregman_seg.parameters import check_number, check_option

LARGEST_PENALTY = 1e150


class StickyKMeans(HardModel):
    """Segmentation without probabilities: the least total divergence, plus a price for each switch of cluster.

    The objective is the sum over frames of ``D(x[t], centre[z[t]]) + switch_penalty[z[t - 1], z[t]]``. `fit` and
    `predict` find the best labels exactly, by dynamic programming. `partial_fit` takes each frame's cheapest label
    given the one before, and moves that centre; a `stream` with a `lag` also weighs that many later frames.

    Parameters
    ----------
    n_clusters : int, default=8
        Number of clusters, at most 2,000.
    switch_penalty : float, array of shape (n_clusters, n_clusters) or "auto", default="auto"
        The price of a switch, in units of the divergence; 0 is plain k-means. A matrix gives it from each row's cluster
        to each column's, and `fit` starts with the clusters in their order of appearance. ``"auto"`` is about four
        nats of the noise between nearby frames, so it follows the scale of the data.
    divergence : str or Divergence, default="squared_euclidean"
        ``"squared_euclidean"``, ``"kl"``, ``"poisson"``, ``"itakura_saito"``, ``"bernoulli"``, or your own.
    init : {"k-means++", "random", "uniform"} or array of shape (n_clusters, n_features), default="k-means++"
        How `fit` starts, as in :class:`BregmanKMeans`.
    n_init : int, default=4
        Restarts; the one with the least objective is kept. Given centres are run once.
    max_iter : int, default=100
        The most iterations of each restart.
    tol : float, default=1e-4
        When a run stops, as in :class:`BregmanKMeans`.
    memory : float, optional
        Frames that each centre of a stream remembers: its step never falls below the inverse, so it follows a drift.
    warm_start : bool, default=False
        Whether `fit` goes on from the present centres.
    n_jobs : int, optional
        Workers for restarts. The result does not depend on it.
    random_state : int or RandomState, optional
        Seeds the starts. A stream needs no random numbers.
    verbose : int, default=0
        Above 0, each iteration's objective is printed.

    Attributes
    ----------
    labels_ : ndarray or list of them
        The labels of the frames in the latest `fit` or `partial_fit`.
    inertia_ : float
        The objective of the latest `fit`, penalties included.
    n_iter_ : int
        Iterations of the run that was kept.
    converged_ : bool
        Whether it stopped before `max_iter`.

    Examples
    --------
    >>> X = [[0.0], [0.0], [0.7], [0.0], [1.0], [1.0], [1.0]]
    >>> StickyKMeans(2, switch_penalty=0.5, random_state=0).fit_predict(X).tolist()
    [0, 0, 0, 0, 1, 1, 1]
    """

    _sticky = True
    _most_clusters = MAX_STATES

    def __init__(
        self,
        n_clusters: int = 8,
        switch_penalty: Any = "auto",
        *,
        divergence: Any = "squared_euclidean",
        init: Any = "k-means++",
        n_init: int = 4,
        max_iter: int = 100,
        tol: float = 1e-4,
        memory: float | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.switch_penalty = switch_penalty
        self.divergence = divergence
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.memory = memory
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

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

    def _penalty(self, frames: Frames, divergence: Divergence) -> float | np.ndarray:
        given = self._given_penalty()
        return corpus_penalty(divergence, frames) if given is None else given
