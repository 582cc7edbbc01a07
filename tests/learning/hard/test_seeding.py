import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.vq import kmeans2, vq
from sklearn.metrics import adjusted_rand_score

from bregman_seg.emissions import Points, get_divergence
from bregman_seg.learning.hard import seeding

GROUPS = np.repeat([0, 1, 2, 3], [100, 30, 30, 3])
X = np.random.default_rng(0).normal(np.array([[0, 0], [500, 0], [560, 0], [0, 900]])[GROUPS])
POINTS = Points(get_divergence("squared_euclidean"), X)


@pytest.mark.parametrize("seed", range(3))
def test_plus_plus_keeps_given_centres_and_draws_one_from_each_other_group(seed):
    centres = seeding.plus_plus(POINTS, 4, np.random.RandomState(seed), X[:1])
    assert_array_equal(centres[0], X[0])
    assert sorted(GROUPS[vq(centres, X)[0]]) == [0, 1, 2, 3]


def test_a_step_is_scipys_and_held_centres_stay():
    expected = kmeans2(X, X[:3], iter=1, minit="matrix")[0]
    assert_allclose(seeding.refine(POINTS, X[:3], 1).centres, expected)
    assert_allclose(seeding.refine(POINTS, X[:3], 1, n_held=1).centres, [X[0], *expected[1:]])


def test_a_split_and_a_merge_leave_a_local_optimum():
    stuck = seeding.refine(POINTS, X[[0, 1, 100, 160]], 20)
    assert adjusted_rand_score(GROUPS, stuck.labels) < 0.9
    assert adjusted_rand_score(GROUPS, seeding.split_and_merge(POINTS, stuck, np.random.RandomState(0)).labels) == 1


def test_blind_centres_are_distinct_frames_or_lie_near_the_average():
    drawn, near = (
        seeding.blind_centres(POINTS, len(X), np.random.RandomState(0), uniform=flag) for flag in (False, True)
    )
    assert_array_equal(np.sort(drawn, axis=0), np.sort(X, axis=0))
    assert_allclose(near - X.mean(axis=0), (drawn - X.mean(axis=0)) / 4)
