from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from bregman_seg import BregmanKMeans, StickyKMeans
from tests.models.hard_cases import FORMULAS, divergences, make_segments, parameter, run_stream

PENALTIES = [0.1, np.array([[0, 0.3, 0.02], [0.05, 0.01, 0.2], [1e9, 0.1, 0]])]


def as_matrix(penalty):
    return penalty if np.ndim(penalty) else penalty * (1 - np.eye(3))


def cheapest(costs, matrix):
    paths = np.array(list(product(range(3), repeat=len(costs))))
    totals = costs[np.arange(len(costs)), paths].sum(axis=1) + matrix[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    return paths[totals.argmin()], totals.min()


def prepared(name, penalty):
    X = np.random.default_rng(0).uniform(0.1, 0.9, (43, 3))
    return StickyKMeans(3, penalty, divergence=parameter(name), init=X[:3]), X[3:]


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("name", FORMULAS)
def test_fit_and_predict_take_the_cheapest_of_all_paths(name, penalty):
    model, X = prepared(name, penalty)
    model.fit(X, lengths=[8] * 5)
    costs = divergences(name, X, model.cluster_centers_)
    paths, totals = zip(*(cheapest(each, as_matrix(penalty)) for each in np.split(costs, 5)), strict=True)
    assert_array_equal(model.labels_, np.concatenate(paths))
    assert_array_equal(model.predict(np.split(X, 5)), paths)
    assert model.inertia_ == pytest.approx(sum(totals))
    assert model.score(np.split(X, 5)) == pytest.approx(-sum(totals))


@pytest.mark.parametrize("penalty", [0.0, *PENALTIES])
@pytest.mark.parametrize("name", FORMULAS)
def test_partial_fit_is_the_greedy_rule(name, penalty):
    model, X = prepared(name, penalty)
    centres, sizes, labels = model.init.copy(), np.ones(3), []
    for x in X:
        k = np.argmin(divergences(name, x[None], centres)[0] + (as_matrix(penalty)[labels[-1]] if labels else 0))
        labels.append(k)
        sizes[k] += 1
        centres[k] += (x - centres[k]) / sizes[k]
    assert_array_equal(model.partial_fit(X).labels_, labels)
    assert_allclose(model.transform(X), divergences(name, X, centres), atol=1e-9)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("lag", [1, 4])
def test_a_lag_takes_the_first_step_of_the_cheapest_path_ahead(lag, penalty):
    model, X = prepared("squared_euclidean", penalty)
    costs, matrix, labels = model.fit(X).transform(X), as_matrix(penalty), []
    for t in range(len(X)):
        ahead = costs[t : t + lag + 1].copy()
        ahead[0] += matrix[labels[-1]] if labels else 0
        labels.append(cheapest(ahead, matrix)[0][0])
    assert_array_equal(run_stream(model.stream(learn=False, lag=lag), [X]), labels)
    assert_array_equal(run_stream(model.stream(learn=False, lag=len(X)), [X]), model.predict(X))


def test_no_penalty_is_k_means():
    X, _ = make_segments(noise=0.3)
    assert_array_equal(StickyKMeans(3, 0, init=X[:3]).fit_predict(X), BregmanKMeans(3, init=X[:3]).fit_predict(X))


def test_the_objective_never_rises():
    X, _ = make_segments(noise=0.5)
    objectives = [StickyKMeans(4, 0.2, init=X[:4], max_iter=n).fit(X).inertia_ for n in range(1, 9)]
    assert (np.diff(objectives) <= 0).all()
    assert objectives[-1] < objectives[0]


@pytest.mark.parametrize("name", FORMULAS)
def test_the_default_penalty_sees_through_noise(name):
    X, states = make_segments(20, noise=0.22)
    sticky, plain = (
        adjusted_rand_score(states, model(3, divergence=parameter(name), random_state=0).fit_predict(X))
        for model in (StickyKMeans, BregmanKMeans)
    )
    assert sticky > 0.93 > plain


def test_a_matrix_means_the_clusters_in_their_order_of_appearance():
    X, states = make_segments()
    forwards = np.array([[0, 0.1, 1e9], [1e9, 0, 0.1], [0.1, 1e9, 0]])
    for seed in range(4):
        assert_array_equal(StickyKMeans(3, forwards, n_init=1, random_state=seed).fit_predict(X), states)
