import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from bregman_seg.emissions import get_divergence
from bregman_seg.emissions.points import Points

X = np.random.default_rng(0).normal(size=(20, 3))
EUCLIDEAN = get_divergence("squared_euclidean")


def test_scaled_points_give_the_standardised_distance():
    scales = np.array([0.1, 1, 5])
    points = Points(EUCLIDEAN, X, origin=X[0], scales=scales)
    assert_allclose(points.as_frames(points.values), X)
    expected = cdist(X[5:], X[:2], "seuclidean", V=scales**2) ** 2
    assert_allclose(points.subset(slice(5, None)).divergences(points.embed(X[:2])), expected)


def test_an_offset_costs_no_precision():
    points = Points.of(EUCLIDEAN, X + 1e8)
    assert_allclose(points.divergences(points.values), cdist(X, X, "sqeuclidean"), atol=1e-6)


def test_averages_are_taken_by_label():
    averages, sizes = Points(EUCLIDEAN, X).averages(np.arange(20) % 2 * 2, 3)
    assert_allclose(averages[::2], [X[::2].mean(axis=0), X[1::2].mean(axis=0)])
    assert sizes.tolist() == [[10], [0], [10]]


def test_centres_leave_the_edge_the_less_the_more_points_they_rest_on():
    points = Points.of(get_divergence("poisson"), np.array([[0.0, 4], [2, 4]]))
    of_one, of_many = points.centres(points.values[:1])[0], points.centres(points.values[:1], 100)[0]
    assert points.counts
    assert 0 < of_many[0] < of_one[0] < 1
    assert_allclose([of_one[1], of_many[1]], 4)
