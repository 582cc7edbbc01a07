"""Hard clustering."""

from typing import Any

from sklearn.base import ClusterMixin

from bregman_seg.models.hard import HardModel


class BregmanKMeans(ClusterMixin, HardModel):
    """K-means under a Bregman divergence: each frame goes to its nearest centre, and a centre is its frames' mean.

    With ``"squared_euclidean"`` and the same centres to start from, `fit` gives the answer of
    :class:`sklearn.cluster.KMeans`. `partial_fit` and `stream` move a centre at every frame. From a cold start they
    give birth to a cluster when a few frames in a row fit none, or to all at once if the frames come in no order. A
    lone frame a thousand deviations away is labelled, but moves no centre.

    Parameters
    ----------
    n_clusters : int, default=8
        Number of clusters, at most 10,000.
    divergence : str or Divergence, default="squared_euclidean"
        ``"squared_euclidean"``, ``"kl"``, ``"poisson"``, ``"itakura_saito"``, ``"bernoulli"``, or your own.
    init : {"k-means++", "random", "uniform"} or array of shape (n_clusters, n_features), default="k-means++"
        How `fit` starts: from Bregman k-means++ improved by splits and merges, from random frames, from a uniform
        spectrum plus noise, or from these centres. Those keep their order, and weigh one frame each in a cold stream.
    n_init : int, default=2
        Restarts; the one with the least inertia is kept. Given centres are run once.
    max_iter : int, default=300
        The most iterations of each restart.
    tol : float, default=1e-4
        A run stops when no label changes, or when the centres' shifts add up to this share of a feature's variance,
        both measured by the divergence.
    memory : float, optional
        Frames that each centre of a stream remembers: its step never falls below the inverse, so it follows a drift.
    warm_start : bool, default=False
        Whether `fit` goes on from the present centres.
    n_jobs : int, optional
        Workers for restarts. The result does not depend on it.
    random_state : int or RandomState, optional
        Seeds the starts. A stream needs no random numbers.
    verbose : int, default=0
        Above 0, each iteration's inertia is printed.

    Attributes
    ----------
    labels_ : ndarray or list of them
        The labels of the frames in the latest `fit` or `partial_fit`. A cold `fit` numbers clusters as they appear.
    inertia_ : float
        The total divergence of the frames in the latest `fit` from their centres.
    n_iter_ : int
        Iterations of the run that was kept.
    converged_ : bool
        Whether it stopped before `max_iter`.

    Examples
    --------
    >>> counts = [[9, 1], [18, 2], [1, 4], [2, 8]]
    >>> model = BregmanKMeans(2, divergence="kl", random_state=0).fit(counts)
    >>> model.labels_.tolist(), model.cluster_centers_.round(2).tolist()
    ([0, 0, 1, 1], [[0.9, 0.1], [0.2, 0.8]])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        divergence: Any = "squared_euclidean",
        init: Any = "k-means++",
        n_init: int = 2,
        max_iter: int = 300,
        tol: float = 1e-4,
        memory: float | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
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

    fit_predict = HardModel.fit_predict  # ClusterMixin's would hide `lengths` from metadata routing
