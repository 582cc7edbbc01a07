"""Data and plain formulas for the k-means and change detector tests."""

import numpy as np
from scipy.special import kl_div, rel_entr

from bregman_seg import Divergence


class Quartic(Divergence):
    def generator(self, X):
        if (X == 77).any():
            return np.full(len(X), np.nan)
        return (X**4).sum(axis=1)

    def gradient(self, X):
        return 4 * X**3

    def check_domain(self, X):
        pass


FORMULAS = {
    "squared_euclidean": lambda x, m: (x - m) ** 2,
    "kl": lambda x, m: rel_entr(x, x.sum(-1, keepdims=True) * m / m.sum(-1, keepdims=True)),
    "poisson": kl_div,
    "itakura_saito": lambda x, m: x / m - np.log(x / m) - 1,
    "bernoulli": lambda x, m: rel_entr(x, m) + rel_entr(1 - x, 1 - m),
    "own": lambda x, m: x**4 - m**4 - 4 * m**3 * (x - m),
}


def parameter(name):
    return Quartic() if name == "own" else name


def divergences(name, X, centres):
    return FORMULAS[name](X[:, None].astype(float), centres[None]).sum(axis=2)


def make_segments(n_segments=8, length=30, n_features=6, noise=0.02, seed=0):
    """Frames between 0 and 1, in every divergence's domain, from three states in turn."""
    rng = np.random.default_rng(seed)
    states = np.repeat(np.arange(n_segments) % 3, length)
    means = np.where(np.arange(n_features) % 3 == np.arange(3)[:, None], 0.7, 0.3)
    return np.clip(means[states] + noise * rng.normal(size=(len(states), n_features)), 0.01, 0.99), states


def run_stream(stream, chunks):
    return np.concatenate([*map(stream.push, chunks), stream.flush()])
