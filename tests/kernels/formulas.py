"""The built-in Bregman divergences from SciPy's functions, and data in the domain of them all."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import kl_div, rel_entr, xlogy

from bregman_seg.kernels.generators import Generator


def _proportions(X):
    return X / X.sum(axis=-1, keepdims=True)


POTENTIALS = {
    "squared_euclidean": np.square,
    "kl": lambda x: xlogy(x, _proportions(x)),
    "poisson": lambda x: xlogy(x, x) - x,
    "itakura_saito": lambda x: -np.log(x),
    "bernoulli": lambda x: xlogy(x, x) + xlogy(1 - x, 1 - x),
    None: np.exp,
}
DIVERGENCES = {
    "squared_euclidean": lambda x, mean: (x - mean) ** 2,
    "kl": lambda x, mean: xlogy(x, _proportions(x) / _proportions(mean)),
    "poisson": kl_div,
    "itakura_saito": lambda x, mean: x / mean - np.log(x / mean) - 1,
    "bernoulli": lambda x, mean: rel_entr(x, mean) + rel_entr(1 - x, 1 - mean),
    None: lambda x, mean: np.exp(x) - np.exp(mean) * (1 + x - mean),
}
# The name None stands for a user's own divergence, which the kernels call back in Python.
EXPONENTIAL = SimpleNamespace(
    potential=lambda X: np.exp(X).sum(axis=1), tangent=lambda means: (np.exp(means), np.exp(means) * (1 - means))
)

every_divergence = pytest.mark.parametrize("name", list(DIVERGENCES))


def make_generator(name, n_features):
    return Generator(name, EXPONENTIAL, n_features)


def make_rows(n_rows, n_features, seed=0):
    return np.random.default_rng(seed).uniform(0.05, 0.95, (n_rows, n_features))


def potentials(name, X):
    return POTENTIALS[name](X).sum(axis=1)


def divergences(name, X, means):
    """The divergence of each row from each mean, of shape (n_rows, n_means)."""
    return DIVERGENCES[name](X[:, None], means).sum(axis=2)
