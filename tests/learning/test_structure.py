"""What users know: labels, topologies, sub-states, fixed parameters and missing values."""

from itertools import groupby, pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from bregman_seg import BregmanHMM, BregmanHSMM, BregmanMixture, NegativeBinomial, OnlineHSMM, Poisson
from tests.reference import DIVERGENCES, make_frames

CHAINS = [BregmanHMM, BregmanHSMM]


def runs(labels):
    return [label for label, _ in groupby(labels)]


@pytest.mark.parametrize("model", [BregmanMixture, *CHAINS])
def test_all_frames_known_is_supervised_learning(model):
    X, _ = make_frames("gaussian_diag")
    known = np.arange(len(X)) // 50 % 3  # nothing to do with the clusters
    fitted = model(3, prior_strength=0).fit(X, known_states=known)
    assert_allclose(fitted.means_, [X[known == k].mean(axis=0) for k in range(3)], atol=1e-9)
    assert_array_equal(fitted.labels_, known)


@pytest.mark.parametrize("model", CHAINS)
@pytest.mark.parametrize("n_states", [4, "auto"])
def test_a_few_names_come_back_and_the_rest_get_states_of_their_own(model, n_states):
    (X, states), (other, truth) = (make_frames("kl", n_states=4, seed=seed) for seed in (0, 1))
    known = [None] * len(X)
    for state, name in ((3, "wren"), (1, "=owl")):
        for t in np.flatnonzero(states == state)[:4]:
            known[t] = name
    fitted = model(n_states, divergence="kl", random_state=0).fit([X, other], known_states=[known, None])
    labels = fitted.predict(other)
    assert adjusted_rand_score(truth, labels) > 0.98
    assert set(labels[truth == 3]) == {"wren"}
    assert_array_equal(fitted.state_names_[:2], ["=owl", "wren"])
    assert np.mean(fitted.partial_fit(other).labels_ == labels) > 0.98


@pytest.mark.parametrize(
    ("known", "cause"),
    [([0, 1], "each of the 4 frames"), ([0, 1, 2, 5], "needs 6"), ([0, -2, 0, 0], "-1"), ([0, "a", 0, 0], "mixes"),
     ([0.5, 0, 0, 0], "whole numbers"), ([0, 1, 0, 0], "forbids")],
)  # fmt: skip
def test_bad_known_states_are_named(known, cause):
    with pytest.raises(ValueError, match=cause):
        BregmanHMM(3, topology="left_to_right").fit(np.eye(4), known_states=known)


@pytest.mark.parametrize("model", CHAINS)
@pytest.mark.parametrize(("topology", "n_rounds"), [("left_to_right", 1), ("cyclic", 5)])
def test_topologies_are_found_and_kept(model, topology, n_rounds):
    X, states = make_frames("gaussian_diag", states=np.repeat(np.tile(np.arange(5), n_rounds), 20))
    fitted = model(5, topology=topology, random_state=0).fit(X)
    assert_array_equal(fitted.labels_, states)
    assert all(b == (a + 1) % 5 for a, b in pairwise(runs(fitted.predict(X[::-1]))))
    assert np.isfinite(fitted.score(X[::-1]))


@pytest.mark.parametrize("model", CHAINS)
def test_forbidden_moves_stay_forbidden(model):
    X, _ = make_frames("gaussian_diag")
    allowed = np.array([[1, 1, 0], [1, 1, 1], [0, 1, 1]])
    for params in ({"topology": allowed}, {"transmat_init": allowed / allowed.sum(axis=1, keepdims=True)}):
        fitted = model(3, random_state=0, **params).fit(X).partial_fit(X)
        assert_array_equal(fitted.transmat_[allowed == 0], 0)
        assert np.abs(np.diff(fitted.predict(X))).max() == 1


@pytest.mark.parametrize("model", CHAINS)
def test_substates_tell_apart_events_that_differ_only_in_order(model):
    events = np.random.default_rng(0).integers(2, size=30)
    states = np.repeat(np.ravel([[0, 1, 2] if event else [0, 2, 1] for event in events]), 8)
    X, _ = make_frames("gaussian_diag", states=states)
    truth = np.where(states == 0, 2, np.repeat(events, 24))
    known = np.where(np.arange(len(X)) < 200, truth, -1)
    fitted = model(3, n_substates=2, background=True).fit(X, known_states=known)
    assert_array_equal(fitted.state_labels_, [0, 0, 1, 1, 2])
    assert fitted.background_state_ == 2
    assert np.mean(fitted.predict(X) == truth) > 0.99
    assert_allclose(fitted.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("model", CHAINS)
def test_the_background_is_found_and_separates_events(model):
    events = np.random.default_rng(0).integers(1, 4, size=30)
    X, states = make_frames("kl", states=np.repeat(np.c_[events, 0 * events].ravel(), 10))
    fitted = model(4, divergence="kl", background=True, random_state=0).fit(X)
    assert_array_equal(fitted.labels_ == fitted.background_state_, states == 0)
    assert adjusted_rand_score(states, fitted.labels_) == 1


def test_no_segment_is_shorter_than_the_minimum_and_a_long_one_stays_whole():
    X, _ = make_frames("gaussian_diag", states=np.repeat([0, 1, 0, 2, 1, 0, 1], [30, 3, 30, 30, 30, 3000, 30]))
    labels = BregmanHSMM(3, duration=Poisson(mean=25, minimum=10), fixed="durations", random_state=0).fit(X).labels_
    lengths = [len(list(run)) for _, run in groupby(labels)]
    assert min(lengths[:-1]) >= 10
    model = BregmanHSMM(3, duration=NegativeBinomial(mean=25), fixed="durations", means_init=6 * np.eye(3, 6)).fit(X)
    assert len(set(model.labels_[125:3120])) == 1


@pytest.mark.parametrize("model", [BregmanHSMM, OnlineHSMM])
@pytest.mark.parametrize("name", ["startprob", "transmat", "means", "covariances", "durations"])
def test_fixed_parameters_stay_and_the_others_move(model, name):
    X, _ = make_frames("gaussian_diag")
    fitted = model.from_parameters(
        means=5 * np.eye(3, 6),
        covariances=np.ones((3, 6)),
        transmat=(1 - np.eye(3)) / 2,
        durations=Poisson(mean=20),
        divergence="gaussian_diag",
        fixed=[name],
    )

    def values():
        arrays = {each: getattr(fitted, each + "_") for each in ("startprob", "transmat", "means", "covariances")}
        return arrays | {"durations": [law.mean for law in fitted.durations_]}

    before = values()
    fitted.fit(X)
    assert [each for each, value in values().items() if np.array_equal(value, before[each])] == [name]


@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_missing_values_are_unobserved(divergence):
    X, states = make_frames(divergence)
    X[np.random.default_rng(0).random(X.shape) < 0.03] = np.nan
    X[100:104] = np.nan
    model = BregmanHMM(3, divergence=divergence, allow_missing=True, random_state=0).fit(X)
    assert adjusted_rand_score(states, model.labels_) > 0.93
    assert_allclose(model.score_samples(X)[100:104], 0, atol=1e-12)
    assert np.isfinite(model.partial_fit(X).score(X))
    assert adjusted_rand_score(states, OnlineHSMM(3, divergence=divergence, allow_missing=True).fit(X).predict(X)) > 0.9
    with pytest.raises(ValueError, match="allow_missing"):
        BregmanHMM(3, divergence=divergence).fit(X)
