import numpy as np
import pytest
from numpy.testing import assert_allclose

from bregman_seg.emissions import get_divergence
from bregman_seg.learning.hard.centres import Centres
from tests.models.hard_cases import FORMULAS, divergences, make_segments, parameter

X, STATES = make_segments()


def centres_at(averages, name="squared_euclidean"):
    return Centres.at(get_divergence(parameter(name)), averages, X.mean(axis=0))


@pytest.mark.parametrize("name", FORMULAS)
def test_divergences_equal_the_formula(name):
    centres, expected = centres_at(X[:90:30], name), divergences(name, X, X[:90:30])
    assert_allclose(centres.divergences(X), expected, atol=1e-6)
    assert_allclose(centres.divergences(X, STATES)[:, 0], expected[np.arange(len(X)), STATES], atol=1e-6)
    assert_allclose(centres.misfits(X), expected.min(axis=1), atol=1e-6)


def test_an_unborn_cluster_shows_the_first_centre():
    centres = Centres.cold(get_divergence("squared_euclidean"), 3, X[:1])
    centres.place([0, 1], X[[30, 60]], [5, 5])
    assert centres.n_born == 2
    assert_allclose(centres.divergences(X), divergences("squared_euclidean", X, X[[30, 60, 30]]))


def test_following_learns_running_means_only_with_a_memory():
    centres = centres_at(X[:90:30])
    centres.follow(X, len(X), 0, -1, None)
    assert_allclose(centres.averages, X[:90:30])
    centres.follow(X, len(X), 0, -1, np.inf)
    assert_allclose(centres.averages, [np.vstack([X[30 * k], X[k == STATES]]).mean(axis=0) for k in range(3)])


@pytest.mark.parametrize(("memory", "expected"), [(np.inf, 2), (20, 3)])
def test_the_penalty_is_a_running_mean_over_frames(memory, expected):
    centres = centres_at(X[:2])
    for penalty, n_frames in [(1, 30), (99, 0), (5, 10)]:
        centres.average_penalty(penalty, n_frames, memory)
    assert centres.penalty == expected
