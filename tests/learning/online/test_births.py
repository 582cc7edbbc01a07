import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from bregman_seg import BregmanMixture, OnlineHMM, OnlineHSMM
from bregman_seg.learning.learner import EMLearner
from bregman_seg.learning.online.births import BirthPolicy, NoiseBirths, note_misfits
from bregman_seg.learning.online.filtering import FilterBuffer
from bregman_seg.learning.online.gain_births import PRICE, GainBirths, frames_until_search
from bregman_seg.learning.online.novelty import SHORTEST_RUN, SWITCH
from tests.models.hard_cases import divergences
from tests.small_models import filter_next, score_into, specification


def written(X, divergence="squared_euclidean"):
    learner = EMLearner.cold(specification(3, divergence, concentration=1.0), X[:1])
    buffer = FilterBuffer(learner.model)
    score_into(buffer, X)
    return learner, buffer


def test_a_misfit_is_the_divergence_from_the_best_born_state():
    X = np.random.default_rng(0).gamma(5, size=(9, 3))
    learner, buffer = written(X, "itakura_saito")
    expected = divergences("itakura_saito", X, learner.model.emissions.means[:1])[:, 0]
    assert_allclose(note_misfits(learner, buffer, 9), expected, atol=1e-12)


def test_an_alarm_calls_for_a_search_once_a_run_could_have_formed():
    learner, buffer = written(np.repeat([0.0, 9], 10)[:, None])
    buffer.alarm = 20
    NoiseBirths().watch(learner, buffer, 10)
    assert buffer.wait is None
    NoiseBirths().watch(learner, buffer, 20)
    assert buffer.wait == 10 + SHORTEST_RUN


@pytest.mark.parametrize(("share", "n_born"), [(0.98, 1), (1.02, 2)])
def test_a_state_is_born_when_a_run_gains_the_price_and_a_switch(share, n_born):
    level = np.sqrt(share * (PRICE + SWITCH) / 8)
    learner, buffer = written(np.repeat([0, level], [22, 8])[:, None])
    filter_next(buffer, 30)
    learner.see(30)
    GainBirths().search_at_end(learner, buffer)
    assert learner.n_born == n_born
    assert_allclose(learner.model.emissions.means[n_born - 1], level * (n_born - 1))


def test_searches_for_a_gain_fall_halfway_between_m_steps():
    assert [n + frames_until_search(n) for n in range(7)] == [2, 2, 6, 6, 6, 6, 10]


@pytest.mark.parametrize("model", [BregmanMixture, OnlineHMM, OnlineHSMM])
def test_a_users_policy_alone_decides_on_births(model):
    class AtForty(BirthPolicy):
        def watch(self, learner, buffer, n_frames):
            if learner.n_seen < 40:
                buffer.wait = 40 - learner.n_seen

        def search(self, learner, buffer, *, routine):
            if buffer.wait == 0:
                learner.reseed(learner.n_born, buffer.recent(8))
            return buffer.wait == 0

    X = np.random.default_rng(0).normal(np.repeat([0, 50, -50], 30)[:, None])
    assert set(model(5).partial_fit(X).labels_) == {0, 1, 2}
    labels = model(5, births=AtForty()).partial_fit(X).labels_
    assert (labels.argmax(), labels.max()) == (39, 1)


@pytest.mark.parametrize("n_features", [31, 32, 200])
def test_clear_states_in_proportions_are_found_at_any_width(n_features):
    rng, states = np.random.default_rng(0), np.arange(1500) // 60 % 5
    shapes = rng.dirichlet(np.full(n_features, 20.0), 5)
    X = rng.gamma(400, shapes[states])
    model = OnlineHMM(10, divergence="kl").fit(X / X.sum(axis=1, keepdims=True))
    assert model.n_states_ == 5
    assert adjusted_rand_score(states, model.labels_) > 0.95


def test_sparse_histograms_find_their_states_by_default():
    rng, states = np.random.default_rng(0), np.arange(2000) // 50 % 5
    X = rng.multinomial(100, rng.dirichlet(np.ones(300), 5)[states]) / 100
    model = OnlineHMM(5, divergence="kl").fit(X)
    assert adjusted_rand_score(states[500:], model.labels_[500:]) > 0.9
