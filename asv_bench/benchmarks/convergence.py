"""The synthetic experiments of Bietti's slides: one online pass against batch EM, from the same seeds."""

import warnings

import numpy as np

from bregman_seg import BregmanHMM, OnlineHMM
from bregman_seg.emissions import Points, get_divergence
from bregman_seg.learning.hard.seeding import plus_plus

ALGORITHMS = ["block", "incremental", "smoothing"]
EXPERIMENTS = {
    f"{divergence}, {n_states} states × {n_features} features": (divergence, n_states, n_features)
    for divergence in ("squared_euclidean", "kl")
    for n_states, n_features in ((4, 5), (20, 5), (20, 100))
}


def one_run(divergence: str, n_states: int, n_features: int, algorithm: str, seed: int, **params: float) -> float:
    """Return the share of the gap in held-out likelihood, from k-means++ seeds to batch EM, that one pass closes."""
    rng = np.random.RandomState(seed)
    means = rng.dirichlet(np.ones(n_features), n_states) if divergence == "kl" else rng.randn(n_states, n_features) * 2
    transmat = 0.8 * np.eye(n_states) + 0.2 * rng.dirichlet(np.ones(n_states), n_states)
    source = BregmanHMM.from_parameters(means=means, transmat=transmat, divergence=divergence)
    X, held_out = (source.sample(n_frames, random_state=rng)[0] for n_frames in (50_000, 10_000))
    family = get_divergence(divergence)
    points = Points.of(family, X[:5000])
    start = {"means": points.as_frames(plus_plus(points, n_states, rng)), "divergence": divergence}
    before = BregmanHMM.from_parameters(**start).score(held_out)
    with warnings.catch_warnings(action="ignore"):
        batch = BregmanHMM.from_parameters(**start, max_iter=500, tol=1e-5).fit(X).score(held_out)
    online = OnlineHMM.from_parameters(**start, algorithm=algorithm, **params).fit(X).score(held_out)
    return (online - before) / (batch - before)


def gap_closed(experiment: str, algorithm: str) -> float:
    """Return the median of 10 runs."""
    return float(np.median([one_run(*EXPERIMENTS[experiment], algorithm, seed) for seed in range(10)]))


class Convergence:
    """The share of the gap that one pass over 50,000 frames closes."""

    params = (list(EXPERIMENTS), ALGORITHMS)
    param_names = ("experiment", "algorithm")
    timeout = 1800
    unit = "share"

    def track_gap_closed(self, experiment: str, algorithm: str) -> float:
        return gap_closed(experiment, algorithm)
