import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans

from bregman_seg.emissions import get_divergence
from bregman_seg.learning.corpus import Corpus
from bregman_seg.learning.hard.frames import FrameTable
from bregman_seg.learning.hard.kmeans import KMeansProblem, number_by_appearance
from tests.small_models import part_of

X = np.random.default_rng(0).normal(size=(300, 2))
FRAMES = FrameTable(Corpus([part_of(X[:100]), part_of(X[100:])], 2))
PROBLEM = KMeansProblem(FRAMES, get_divergence("squared_euclidean"), 0.0, 100, 0.0, None)


def test_a_run_over_several_parts_equals_scikit_learn():
    outcome, oracle = PROBLEM.run(X[:5]), KMeans(5, init=X[:5], tol=0).fit(X)
    assert_array_equal(outcome.labels, oracle.labels_)
    assert (outcome.objective, outcome.n_iter) == (pytest.approx(oracle.inertia_), oracle.n_iter_)


def test_the_restart_with_the_least_objective_is_kept():
    alone = [PROBLEM.best_restart(6, "random", [seed], 1).objective for seed in range(20)]
    seeds = np.argsort(alone).tolist()
    for order in (seeds, seeds[::-1]):
        assert PROBLEM.best_restart(6, "random", order, 1).objective == min(alone) < max(alone)


def test_numbering_by_appearance_keeps_each_frames_centre():
    outcome = PROBLEM.run(X[-5:])
    before = outcome.centres.averages[outcome.labels]
    numbered = number_by_appearance(outcome, FRAMES)
    assert list(dict.fromkeys(numbered.labels)) == [0, 1, 2, 3, 4]
    assert_allclose(numbered.centres.averages[numbered.labels], before)
