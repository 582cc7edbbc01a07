import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from bregman_seg.kernels.changes import ChangeTest
from bregman_seg.kernels.generators import Generator

from .formulas import divergences, every_divergence, make_generator, make_rows


def scatter(name, X):
    return divergences(name, X, X.mean(axis=0, keepdims=True)).sum()


def automatic_changes(X, name="squared_euclidean"):
    changes = ChangeTest(make_generator(name, X.shape[1]), 256, 0).push(X)[1]
    return changes[changes > 0].tolist()


@every_divergence
@pytest.mark.parametrize("window", [4, 64])
def test_a_change_is_the_cut_that_most_lowers_the_total_divergence(name, window):
    X = 0.9 * np.repeat(make_rows(5, 6, seed=1), 13, axis=0) + 0.1 * make_rows(65, 6)
    shares, changes = ChangeTest(make_generator(name, 6), window, 0.5).push(X)
    assert np.count_nonzero(changes) >= 3
    start = 0
    for end in range(2, len(X) + 1):
        cuts = range(max(start + 1, end - window), end)
        gains = [scatter(name, X[start:end]) - scatter(name, X[start:cut]) - scatter(name, X[cut:end]) for cut in cuts]
        if max(gains) > 0.5:
            start = cuts[np.argmax(gains)]
            assert changes[end - 1] == start
            assert_allclose(shares[end - 1], max(gains) / 0.5)
        else:  # far below the threshold, not every cut is tried
            assert changes[end - 1] == 0
            assert shares[end - 1] <= max(gains) / 0.5 + 1e-9


@pytest.mark.parametrize("n_features", [1, 12])
@pytest.mark.parametrize("correlation", [0, 0.6])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_automatic_threshold_passes_a_step_and_no_noise(n_features, correlation, scale):
    noise = lfilter([1], [1, -correlation], np.random.default_rng(0).normal(size=(2000, n_features)), axis=0)
    X = np.ascontiguousarray(scale * noise)
    assert automatic_changes(X) == []
    X[1000:] += 15 * scale
    assert automatic_changes(X) == [1000]


def test_sparse_counts_are_judged_as_chi_square():
    rates = np.repeat([0.02, 3], [2000, 100])[:, None]
    X = np.random.default_rng(0).poisson(rates, (2100, 8)).astype(float)
    assert automatic_changes(X, "poisson") == [2000]


def test_features_that_move_smoothly_together_change_only_where_they_jump():
    rng = np.random.default_rng(0)
    X = np.sin(np.arange(600) * 1.2)[:, None] * rng.normal(size=16) + 0.01 * rng.normal(size=(600, 16))
    X[300:] += 10
    assert automatic_changes(X) == [300]


def test_chunks_and_pickling_change_nothing():
    X = np.repeat(make_rows(6, 3, seed=1), 50, axis=0) + 0.05 * make_rows(300, 3)
    whole, test = (ChangeTest(Generator("poisson", None, 3), 32, 0) for _ in range(2))
    results = []
    for chunk in np.split(X, [1, 52, 53, 200]):
        test = pickle.loads(pickle.dumps(test))
        results.append(test.push(chunk))
    assert_array_equal(np.hstack(results), whole.push(X))
