import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from bregman_seg import BregmanKMeans
from tests.models.hard_cases import FORMULAS, divergences, make_segments, parameter


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
@pytest.mark.parametrize(("n_features", "n_clusters"), [(1, 3), (2, 17), (23, 4), (24, 1), (31, 7), (130, 5)])
def test_equals_scikit_learn_from_the_same_centres(n_features, n_clusters, tol):
    X = np.random.default_rng(0).normal(size=(700, n_features))
    params = {"init": X[:n_clusters], "n_init": 1, "tol": tol}
    ours, theirs = BregmanKMeans(n_clusters, **params).fit(X), KMeans(n_clusters, **params).fit(X)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    assert (ours.n_iter_, ours.inertia_) == (theirs.n_iter_, pytest.approx(theirs.inertia_))
    assert ours.score(X[::3]) == pytest.approx(theirs.score(X[::3]))


def test_empty_clusters_move_as_scikit_learns_do():
    X, _ = make_blobs(300, centers=5, random_state=0)
    init = np.vstack([X[:3], [[100, 0], [0, 100]]])
    assert_array_equal(BregmanKMeans(5, init=init).fit_predict(X), KMeans(5, init=init, n_init=1).fit_predict(X))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n_features", [5, 29])
@pytest.mark.parametrize("name", FORMULAS)
def test_skipping_frames_gives_plain_lloyd(name, n_features, dtype):
    X = np.random.default_rng(1).uniform(0.02, 0.98, (600, n_features)).astype(dtype)
    centres = X[:6].astype(float)
    model = BregmanKMeans(6, divergence=parameter(name), init=centres, tol=0, max_iter=25).fit(X)
    for _ in range(25):
        labels = divergences(name, X, centres).argmin(axis=1)
        centres = np.array([X[labels == k].mean(axis=0, dtype=float) for k in range(6)])
    expected = divergences(name, X, centres)
    assert_array_equal(model.labels_, expected.argmin(axis=1))
    assert_allclose(model.cluster_centers_, centres / (centres.sum(axis=1, keepdims=True) if name == "kl" else 1))
    assert_allclose(model.transform(X), expected, rtol=1e-5, atol=1e-9)
    assert model.inertia_ == pytest.approx(expected.min(axis=1).sum())


def test_itakura_saito_ignores_each_columns_scale():
    X = np.random.default_rng(0).exponential(size=(500, 30))
    plain, scaled = (
        BregmanKMeans(5, divergence="itakura_saito", init=Y[:5]).fit_predict(Y)
        for Y in (X, X * np.logspace(30, -30, 30))
    )
    assert_array_equal(plain, scaled)


@pytest.mark.parametrize("n_features", [3, 40])
def test_ties_finer_than_float32_are_decided_exactly(n_features):
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(2, n_features))
    model = BregmanKMeans(2, init=centres).fit(centres)
    axis, sides = centres[1] - centres[0], rng.integers(2, size=500)
    noise = rng.normal(size=(500, n_features))
    X = centres.mean(axis=0) + noise + np.outer(1e-11 * (sides - 0.5) - noise @ axis / (axis @ axis), axis)
    assert_array_equal(model.predict(X), sides)


@pytest.mark.parametrize("init", ["k-means++", "random", "uniform"])
@pytest.mark.parametrize("name", FORMULAS)
def test_a_cold_fit_numbers_clusters_as_they_appear(name, init):
    X, states = make_segments()
    model = BregmanKMeans(3, divergence=parameter(name), init=init, n_init=8, random_state=0).fit(X)
    assert_array_equal(model.labels_, states)
    assert_array_equal(model.predict(X), states)


def test_labels_agree_with_predict_on_a_lattice_full_of_ties():
    for seed in range(20):
        X = np.random.default_rng(seed).integers(4, size=(12, 2))
        model = BregmanKMeans(5, random_state=0).fit(X)
        assert_array_equal(model.labels_, model.predict(X))


def test_a_cluster_too_small_for_the_sample_is_found():
    X, labels = make_blobs(30_000, centers=[[0, 0], [20, 0]], random_state=0)
    X[[5, 20_000]], labels[[5, 20_000]] = [300, 300], 2
    assert adjusted_rand_score(labels, BregmanKMeans(3, n_init=1, random_state=0).fit_predict(X)) == 1


def test_far_groups_keep_their_inner_clusters():
    X, states = make_segments()
    X, states = np.vstack([X, X + 1e8]), np.concatenate([states, states + 3])
    assert_array_equal(BregmanKMeans(6, random_state=0).fit_predict(X), states)


def test_a_far_frame_leaves_no_trace_in_a_cluster_that_it_passed_through():
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = BregmanKMeans(2, init=[[0, 0], [-1, 0]]).fit(np.vstack([X, [[1e18, 0]]]))
    assert_allclose(model.cluster_centers_, [[1e18, 0], X.mean(axis=0)])


def test_a_far_frame_does_not_stop_the_others_early():
    X = np.random.default_rng(0).normal(size=(500, 2))
    alone = BregmanKMeans(4, init=X[:4], tol=0).fit(X)
    beside = BregmanKMeans(5, init=[*X[:4], [1e6, 0]]).fit(np.vstack([X, [[1e6, 0]]]))
    assert beside.inertia_ == pytest.approx(alone.inertia_, rel=1e-3)


@pytest.mark.parametrize("name", ["kl", "poisson", "bernoulli"])
def test_a_bin_that_was_empty_in_training_leaves_the_others_their_say(name):
    model = BregmanKMeans(2, divergence=name, random_state=0).fit([[0.9, 0.1, 0], [0.1, 0.9, 0]] * 3)
    assert model.predict([[0.1, 0.9, 1], [0.9, 0.1, 1]]).tolist() == [1, 0]


def test_warm_start_goes_on_and_verbose_reports(capsys):
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = BregmanKMeans(5, init=X[:5], max_iter=2, warm_start=True, verbose=1).fit(X).fit(X)
    assert_allclose(model.cluster_centers_, BregmanKMeans(5, init=X[:5], max_iter=4).fit(X).cluster_centers_)
    inertias = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert len(inertias) == 4
    assert (np.diff(inertias) < 0).all()
    with pytest.raises(ValueError, match="warm_start"):
        model.set_params(n_clusters=4).fit(X)


def test_partial_fit_after_fit_keeps_running_means():
    X, states = make_segments()
    model = BregmanKMeans(3, random_state=0).fit(X[:100]).partial_fit(X[100:])
    assert_allclose(model.cluster_centers_, [X[states == k].mean(axis=0) for k in range(3)])


@pytest.mark.parametrize(("n_features", "n_clusters", "deviation"), [(2, 3, 1), (30, 20, 1), (3, 4, 100)])
def test_a_shuffled_stream_comes_close_to_batch(n_features, n_clusters, deviation):
    X, _ = make_blobs(4000, n_features, centers=n_clusters, cluster_std=deviation, random_state=0)
    assert -BregmanKMeans(n_clusters).partial_fit(X).score(X) < 1.1 * KMeans(n_clusters, random_state=0).fit(X).inertia_


@pytest.mark.parametrize("length", [1, 10])
def test_short_sequences_add_up_to_births(length):
    X, labels = make_blobs(200, 5, centers=4, random_state=0)
    model = BregmanKMeans(4).partial_fit(np.split(X, len(X) // length))
    assert adjusted_rand_score(labels, model.predict(X)) == 1


@pytest.mark.parametrize("length", range(46, 54))
def test_births_in_many_dimensions_do_not_depend_on_where_segments_start(length):
    states = np.repeat(np.arange(8) % 4, length)
    X = 10 * np.eye(4, 100)[states] + np.random.default_rng(length).normal(size=(len(states), 100))
    assert_array_equal(BregmanKMeans(4).partial_fit(X).predict(X), states)


def test_memory_follows_a_drift():
    X = np.linspace(0, 10, 2000)[:, None]
    assert BregmanKMeans(1).partial_fit(X).cluster_centers_.item() == pytest.approx(5)
    assert BregmanKMeans(1, memory=20).partial_fit(X).cluster_centers_.item() == pytest.approx(9.905, abs=0.001)
