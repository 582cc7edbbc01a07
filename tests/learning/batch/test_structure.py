import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from bregman_seg import BregmanHMM, BregmanHSMM, BregmanMixture, NegativeBinomial, Poisson
from bregman_seg.learning.batch.segments import grouping
from bregman_seg.learning.batch.segments.candidate import Sequences

RNG = np.random.default_rng(0)
MEANS = 1 + 12 * np.eye(4, 8)
STATES = np.repeat(RNG.permutation(np.arange(40) % 4), RNG.integers(10, 25, 40))
X = RNG.gamma(30, MEANS[STATES] / 30)


@pytest.mark.parametrize("model", [BregmanHMM, BregmanHSMM])
@pytest.mark.parametrize(
    "divergence", ["squared_euclidean", "kl", "poisson", "itakura_saito", "gaussian_diag", "gaussian_full"]
)
@pytest.mark.parametrize("n_states", [4, "auto"])
def test_a_start_from_segments_finds_the_states(model, divergence, n_states):
    fitted = model(n_states, divergence=divergence, background="auto", topology="auto", tol=1e-3).fit(X)
    assert adjusted_rand_score(STATES, fitted.labels_) > 0.99
    assert np.diff(fitted.lower_bounds_).min() > -1e-9


def test_a_state_that_separates_all_others_is_the_background():
    states = np.repeat(np.ravel([[0, event] for event in RNG.integers(1, 4, 20)]), 16)
    fitted = BregmanHSMM(4, divergence="kl", background="auto").fit(RNG.gamma(30, MEANS[states] / 30))
    assert fitted.background_state_ == fitted.labels_[0]
    assert BregmanHSMM(4, divergence="kl", background="auto").fit(X).background_state_ is None


def test_what_the_user_gives_stands():
    given = {"init": "segments", "divergence": "kl", "concentration": 2.5}
    fixed = BregmanHSMM(4, duration=Poisson(mean=17), fixed=["durations"], **given).fit(X)
    assert (fixed.concentration_, {law.mean for law in fixed.durations_}) == (2.5, {17})
    floored = BregmanHSMM(4, duration=NegativeBinomial(mean=17, minimum=6), **given).fit(X)
    assert {law.minimum for law in floored.durations_} == {6}
    assert_array_equal(BregmanHSMM(4, means_init=MEANS, **given).fit(X).labels_, STATES)


def test_missing_entries_are_allowed():
    holed = np.where(RNG.random(X.shape) < 0.1, np.nan, X)
    assert adjusted_rand_score(STATES, BregmanHMM(4, init="segments", allow_missing=True).fit(holed).labels_) > 0.97


@pytest.mark.parametrize("lengths", [[1], [2], [1, 1, 7], [30, 1]])
@pytest.mark.parametrize("params", [{}, {"background": True}, {"topology": "cyclic"}, {"n_substates": 2}])
@pytest.mark.parametrize("n_states", [1, 3, "auto"])
def test_a_few_frames_are_enough(lengths, params, n_states):
    frames = X[: sum(lengths)]
    fitted = BregmanHSMM(n_states, init="segments", max_iter=2, tol=0, **params).fit(frames, lengths=lengths)
    assert np.isfinite(fitted.score(frames, lengths=lengths))


def test_a_mixture_has_no_segments():
    with pytest.raises(ValueError, match="init must be"):
        BregmanMixture(init="segments").fit(X)


def test_the_tree_is_cut_as_scipy_cuts_it():
    items = RNG.standard_normal((60, 3))
    assert adjusted_rand_score(grouping.Tree(items, 60).cut(7), fcluster(linkage(items, "ward"), 7, "maxclust")) == 1


def test_items_past_the_limit_join_the_nearest_group(monkeypatch):
    monkeypatch.setattr(grouping, "MAX_ITEMS", 50)
    assert adjusted_rand_score(grouping.Tree(X, 40).cut(4), STATES) == 1


def test_stretches_of_any_length_are_averaged():
    starts, stops = np.array([0, 5, 5, len(X) - 1]), np.array([5, 6, 9, len(X)])
    expected = [X[start:stop].mean(axis=0) for start, stop in zip(starts, stops, strict=True)]
    assert_allclose(Sequences(X, np.array([0, len(X)]), 16).means(starts, stops), expected)
