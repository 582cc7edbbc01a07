import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bregman_seg.kernels.nearest import Planes, costs, move

from .formulas import divergences, every_divergence, make_generator, make_rows, potentials


def assign(X, means, labels, due, sums=None, travelled=0.0):
    """Euclidean planes about the origin, with a lift of 1."""
    n_means, n_features = means.shape
    weights, table = np.c_[2 * means, -np.square(means).sum(axis=1)], np.c_[means, np.zeros(n_means)]
    axes = np.array([np.zeros(n_features), np.ones(n_features)])
    radii = np.sqrt(np.square(X, dtype=float).sum(axis=1) + 1)
    return Planes(weights, table, True, axes, 1, np.full(n_means, travelled)).assign(X, radii, labels, due, sums)


@every_divergence
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_costs_are_divergences_less_the_potential(name, dtype):
    X, means, labels = make_rows(40, 11).astype(dtype)[::2], make_rows(3, 11, seed=1), np.arange(20) % 3
    table, euclidean = make_generator(name, 11).table(means), name == "squared_euclidean"
    expected = divergences(name, X.astype(float), means)
    if not euclidean:
        expected -= potentials(name, X.astype(float))[:, None]
    assert_allclose(costs(X, table, euclidean), expected, atol=1e-12)
    assert_allclose(costs(X, table, euclidean, labels)[:, 0], expected[np.arange(20), labels], atol=1e-12)


@pytest.mark.parametrize("n_features", [3, 30])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("spread", [1, 1e-9], ids=["apart", "tied in float32"])
def test_each_frame_goes_to_its_nearest_centre(n_features, dtype, spread):
    X, means = make_rows(300, n_features).astype(dtype), 0.5 + spread * (make_rows(7, n_features, seed=1) - 0.5)
    labels, sums = np.full(300, -1, np.intp), np.zeros((7, 2, n_features + 1))
    assert assign(X, means, labels, np.zeros(300), sums) == 300
    assert_array_equal(labels, divergences("squared_euclidean", X, means).argmin(axis=1))
    assert_allclose(sums.sum(axis=1), np.eye(7)[labels].T @ np.c_[X, np.ones(300)], rtol=1e-13)


def test_a_frame_is_read_again_only_when_the_planes_have_travelled_far_enough():
    X, means = np.array([[0.0], [0.49], [1.0]]), np.array([[0.0], [1.0]])
    labels, due = np.full(3, -1, np.intp), np.zeros(3)
    assign(X, means, labels, due)
    swapped = means[::-1].copy()  # any frame that is read now changes its label
    assert assign(X, swapped, labels, due) == 0
    assert assign(X, swapped, labels, due, travelled=0.1) == 1
    assert labels.tolist() == [0, 1, 1]


def test_a_far_frame_that_passes_through_a_cluster_leaves_no_trace():
    X, labels, sums = np.array([[0.1], [1e20]]), np.full(2, -1, np.intp), np.zeros((2, 2, 2))
    assert move(X, labels, np.array([0, 0]), sums) == 2
    assert move(X, labels, np.array([0, 1]), sums) == 1
    assert sums.sum(axis=1).tolist() == [[0.1, 1], [1e20, 1]]


def test_labels_and_frames_are_checked():
    with pytest.raises(ValueError, match="name a centre"):
        costs(np.ones((1, 2)), np.ones((2, 3)), True, np.array([2]))
    with pytest.raises(ValueError, match="contiguous rows"):
        costs(np.ones((2, 4))[:, ::2], np.ones((2, 3)), True)
