import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.vq import vq

from bregman_seg.emissions import get_divergence
from bregman_seg.learning.hard.centres import Centres
from bregman_seg.learning.online.driver import drive
from bregman_seg.learning.online.kmeans import KMeansRule
from bregman_seg.learning.online.kmeans_births import give_birth, seed_all, without_glitches

EUCLIDEAN = get_divergence("squared_euclidean")
NOISE = np.random.default_rng(0).normal(size=(120, 3))


def one_born(n_clusters):
    centres = Centres.cold(EUCLIDEAN, n_clusters, np.zeros((1, 3)))
    centres.sizes[0] = 100
    return centres


def test_with_all_clusters_born_the_rule_is_macqueens():
    expected, sizes, labels = NOISE[:3].copy(), np.ones(3), []
    for x in NOISE:
        labels.append(k := vq(x[None], expected)[0][0])
        sizes[k] += 1
        expected[k] += (x - expected[k]) / sizes[k]
    centres = Centres.at(EUCLIDEAN, NOISE[:3], np.zeros(3))
    assert_array_equal(drive(KMeansRule(centres, 0, np.inf, sequential=False, measuring=False), NOISE), labels)
    assert_allclose(centres.averages, expected)


def test_the_first_frames_of_a_new_cluster_drag_no_old_centre():
    X = NOISE + 1000 * (np.arange(120) >= 60)[:, None]
    centres = Centres.cold(EUCLIDEAN, 4, X[:1])
    drive(rule := KMeansRule(centres, 0, np.inf, sequential=True, measuring=False), X)
    rule.flush()
    assert centres.n_born == 2
    assert_allclose(centres.averages[:2], [X[:60].mean(axis=0), X[60:].mean(axis=0)], atol=0.2)


def test_a_glitch_repeats_the_frame_before_it_but_a_far_run_stays():
    X = NOISE.copy()
    X[[0, 50]] = 1e6
    assert_array_equal(without_glitches(one_born(2), X), NOISE[np.r_[1, 1:50, 49, 51:120]])
    X[51] = 1e6
    assert_array_equal(without_glitches(one_born(2), X), X)


def test_a_cluster_is_born_at_the_average_of_a_novel_run():
    centres, X = one_born(3), NOISE + 9 * (np.arange(120) >= 108)[:, None]
    give_birth(centres, X, 24, thorough=False)
    assert centres.n_born == 2
    assert_allclose(centres.averages[1], X[108:].mean(axis=0))


def test_all_clusters_are_seeded_at_once_only_from_frames_in_no_order():
    groups = np.repeat([0, 1, 2, 3], 60)
    X, centres = np.random.default_rng(0).normal(30 * np.eye(4, 3, k=-1)[groups]), one_born(4)
    seed_all(centres, X, 0)
    assert centres.n_born == 1
    seed_all(centres, np.random.default_rng(0).permutation(X), 0)
    order = vq(np.array([X[groups == k].mean(axis=0) for k in range(4)]), centres.averages)
    assert (centres.n_born, order[0][0]) == (4, 0)
    assert_allclose(order[1], 0, atol=1e-6)
