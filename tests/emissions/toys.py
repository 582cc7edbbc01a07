"""Emission families as a user would write them from the manual. None has a mean as its only parameter."""

import numpy as np
from scipy import special, stats

from bregman_seg import EmissionFamily


class Normal(EmissionFamily):
    def statistics(self, X):
        return np.hstack([X, X**2])

    def maximise(self, averages):
        means, squares = np.hsplit(averages, 2)
        return {"means": means, "deviations": np.sqrt(squares - means**2)}

    def log_densities(self, X, means, deviations):
        return stats.norm.logpdf(X[:, None], means, deviations).sum(axis=2)

    def sample(self, rng, means, deviations):
        return rng.normal(means, deviations)


class Gamma(EmissionFamily):
    positive_only = True

    def statistics(self, X):
        return np.hstack([X, np.log(X)])

    def maximise(self, averages):
        means, logs = np.hsplit(averages, 2)
        gap = np.log(means) - logs
        shapes = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
        for _ in range(3):
            shapes -= (np.log(shapes) - special.digamma(shapes) - gap) / (1 / shapes - special.polygamma(1, shapes))
        return {"shapes": shapes, "scales": means / shapes}

    def log_densities(self, X, shapes, scales):
        return stats.gamma.logpdf(X[:, None], shapes, scale=scales).sum(axis=2)

    def sample(self, rng, shapes, scales):
        return rng.gamma(shapes, scales)


class VonMises(EmissionFamily):
    def statistics(self, X):
        return np.hstack([np.cos(X), np.sin(X)])

    def maximise(self, averages):
        cosines, sines = np.hsplit(averages, 2)
        length = np.minimum(np.hypot(cosines, sines), 1 - 1e-6)
        return {"directions": np.arctan2(sines, cosines), "kappas": length * (2 - length**2) / (1 - length**2)}

    def log_densities(self, X, directions, kappas):
        return stats.vonmises.logpdf(X[:, None], kappas, directions).sum(axis=2)

    def sample(self, rng, directions, kappas):
        return rng.vonmises(directions, kappas)


# In each, two states differ only in the parameter that is not a mean.
TRUTHS = {
    Normal: {"means": [0, 0, 12], "deviations": [0.5, 3, 1]},
    Gamma: {"shapes": [100, 1, 30], "scales": [0.02, 2, 1]},
    VonMises: {"directions": [3, 3, 0], "kappas": [100, 1, 20]},
}


def draw(family, seed, n_segments=30, length=80):
    """Return one column of frames, and their states."""
    rng = np.random.RandomState(seed)
    states = np.repeat(np.cumsum(rng.randint(1, 3, n_segments)) % 3, length)
    return family().sample(rng, **{name: np.array(each)[states, None] for name, each in TRUTHS[family].items()}), states
