"""Hard clustering."""

from dataclasses import KW_ONLY, dataclass

from sklearn.base import ClusterMixin

from bregman_seg.models.docs import HARD, documented
from bregman_seg.models.hard import HardModel

KMEANS = """
n_clusters : int, default=8
    Number of clusters, at most 10,000. A cold `fit` numbers them as they appear.
n_init : int, default=2
    Restarts; the one with the least inertia is kept. Given centres are run once.
max_iter : int, default=300
    The most iterations of each restart.
inertia_ : float
    The total divergence of the frames in the latest `fit` from their centres.
"""


@documented(HARD, KMEANS, attributes="labels_ inertia_ n_iter_ converged_")
@dataclass(eq=False, repr=False)
class BregmanKMeans(ClusterMixin, HardModel):
    """K-means under a Bregman divergence: each frame goes to its nearest centre, and a centre is its frames' mean.

    With ``"squared_euclidean"`` and the same centres to start from, `fit` gives the answer of
    :class:`sklearn.cluster.KMeans`. `partial_fit` and `stream` move a centre at every frame. From a cold start they
    give birth to a cluster when a few frames in a row fit none, or to all at once if the frames come in no order. A
    lone frame a thousand deviations away is labelled, but moves no centre.

    Examples
    --------
    >>> counts = [[9, 1], [18, 2], [1, 4], [2, 8]]
    >>> model = BregmanKMeans(2, divergence="kl", random_state=0).fit(counts)
    >>> model.labels_.tolist(), model.cluster_centers_.round(2).tolist()
    ([0, 0, 1, 1], [[0.9, 0.1], [0.2, 0.8]])
    """

    _: KW_ONLY
    n_init: int = 2
    max_iter: int = 300

    fit_predict = HardModel.fit_predict  # ClusterMixin's would hide `lengths` from metadata routing
