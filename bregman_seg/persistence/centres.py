"""Checks of what k-means has learned."""

from typing import Any

import numpy as np

from bregman_seg.learning.hard.centres import Centres
from bregman_seg.models.settings import MAX_COMPONENTS, MAX_TABLE
from bregman_seg.parameters import check_number
from bregman_seg.persistence.rules import require, require_count, require_doubles


def check_centres(centres: Centres) -> None:
    """Require centres in the divergence's domain, and the kernels' table of just those."""
    n_clusters, n_features = require_doubles(centres.averages, "averages", (None, None)).shape
    require_count(n_clusters, "The number of clusters", 1, MAX_COMPONENTS)
    require_count(n_features, "The number of features", 1, MAX_TABLE // n_clusters)
    require_count(centres.n_born, "n_born", 1, n_clusters)
    for name in ("n_seen", "born_at", "split_at", "lineage"):
        require_count(getattr(centres, name), name)
    require_doubles(centres.sizes, "sizes", (n_clusters,), 0)
    require_doubles(centres.prior, "prior", (n_features,))
    centres.divergence.check_domain(np.vstack([centres.averages, centres.prior]))
    require_doubles(centres.reach, "reach", (1,), 0)
    if centres.recent is not None:
        centres.divergence.check_domain(require_doubles(centres.recent, "recent", (None, n_features)))
    table = centres.generator.table(centres.averages)
    require_doubles(centres.table, "table", table.shape)
    require(np.allclose(centres.table, table), "the table is that of other centres")
    if isinstance(centres.penalty, np.ndarray):
        require_doubles(centres.penalty, "penalty", (n_clusters, n_clusters), 0)
    else:
        check_number(centres.penalty, "penalty")
    require(centres.penalty_weight >= 0, "penalty_weight is negative")


def check_estimator(estimator: Any) -> None:
    """Require centres of the estimator's features."""
    centres = estimator._learner
    require(isinstance(centres, Centres), "it holds no centres")
    require(len(centres.prior) == estimator.n_features_in_, "n_features_in_ disagrees with the centres")
