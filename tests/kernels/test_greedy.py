from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bregman_seg.kernels.greedy import follow, misfits

from .formulas import divergences, every_divergence, make_generator, make_rows


def first_steps_of_cheapest_paths(costs, penalties, lag):
    labels = []
    for t in range(len(costs)):
        ahead = costs[t : t + lag + 1]
        paths = np.array(list(product(range(costs.shape[1]), repeat=len(ahead))))
        totals = ahead[np.arange(len(ahead)), paths].sum(axis=1) + penalties[paths[:, :-1], paths[:, 1:]].sum(axis=1)
        if labels:
            totals += penalties[labels[-1], paths[:, 0]]
        labels.append(paths[totals.argmin(), 0])
    return labels


def learn(name, X, centres, memory=np.inf):
    """Return the labels, and the centres after them. Each centre starts with the weight of one frame."""
    generator, centres, n = make_generator(name, X.shape[1]), centres.copy(), len(centres)
    learned = centres, np.ones(n), X[0], memory, np.zeros(1)
    return follow(generator, X, len(X), 0, -1, generator.table(centres), n, 0.0, *learned), centres


@every_divergence
@pytest.mark.parametrize("lag", [0, 3])
@pytest.mark.parametrize("penalty", [0.0, 0.3, make_rows(3, 3, seed=2) / 2], ids=["free", "price", "matrix"])
def test_each_label_begins_the_cheapest_path_through_the_lag(name, lag, penalty):
    X, means, generator = make_rows(60, 5), make_rows(3, 5, seed=1), make_generator(name, 5)
    penalties = penalty if np.ndim(penalty) else penalty * (1 - np.eye(3))
    expected = first_steps_of_cheapest_paths(divergences(name, X, means), penalties, lag)
    assert_array_equal(follow(generator, X, len(X), lag, -1, generator.table(means), 3, penalty), expected)


@every_divergence
@pytest.mark.parametrize("memory", [np.inf, 4])
def test_learning_is_online_k_means(name, memory):
    X, means, sizes = make_rows(80, 5), make_rows(3, 5, seed=1), np.ones(3)
    labels, centres = learn(name, X, means, memory)
    for x, label in zip(X, labels, strict=True):
        assert label == divergences(name, x[None], means).argmin()
        sizes[label] = min(sizes[label] + 1, memory)
        means[label] += (x - means[label]) / sizes[label]
    assert_allclose(centres, means, atol=1e-10)


def test_a_glitch_is_not_learned_but_a_lasting_change_is():
    X, start = make_rows(50, 2), make_rows(1, 2, seed=1)
    with_glitch, with_change = np.insert(X, 25, 1e6, axis=0), np.r_[X, 1e6 + X]
    assert_array_equal(learn("squared_euclidean", with_glitch, start)[1], learn("squared_euclidean", X, start)[1])
    assert_allclose(learn("squared_euclidean", with_change, start, memory=4)[1], 1e6, rtol=1e-3)


@every_divergence
def test_a_misfit_is_the_divergence_from_the_nearest_centre_in_use(name):
    X, means, generator = make_rows(30, 11), make_rows(4, 11, seed=1), make_generator(name, 11)
    expected = divergences(name, X, means[:3]).min(axis=1)
    assert_allclose(misfits(generator, X, generator.table(means), 3), expected, atol=1e-12)
