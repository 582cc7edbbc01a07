from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from bregman_seg.learning.learner import ANCHOR, EMLearner
from bregman_seg.learning.model import Statistics
from tests.small_models import MEANS, RUNNING_MEAN, overlapping_frames, overlapping_spec, specification

X = overlapping_frames(60)


def having_counted(states):
    learner = EMLearner.cold(overlapping_spec())
    moments = learner.model.emissions.moments_of(X, states)
    learner.see(len(X))
    learner.add(Statistics(moments, learner.model.chain.as_counts(moments.sizes)))
    return learner


def test_the_m_step_averages_frames_and_old_means_stand_in_for_lacking_ones():
    learner = having_counted(np.repeat([0, 1], [59, 1]))
    learner.maximise(RUNNING_MEAN)
    assert_allclose(
        learner.model.emissions.means, [X[:59].mean(axis=0), (X[59] + (ANCHOR - 1) * MEANS[1]) / ANCHOR, MEANS[2]]
    )


def test_no_m_step_is_taken_before_the_burn_in_ends():
    learner = having_counted(np.arange(60) % 3)
    before = learner.model
    learner.maximise(RUNNING_MEAN._replace(burn_in=61))
    assert learner.model is before
    learner.maximise(RUNNING_MEAN._replace(burn_in=60))
    assert learner.model is not before


def test_an_absent_state_is_forgotten_down_to_the_anchor():
    learner = having_counted(np.repeat([0, 1], [58, 2]))
    learner.advance(RUNNING_MEAN._replace(memory=10), 1000)
    assert_allclose(learner.sizes(), [ANCHOR, 2, 0])


def test_provisional_statistics_replace_each_other_until_they_are_settled():
    learner = having_counted(np.arange(60) % 3)
    once = learner.statistics
    learner.revise(once)
    learner.revise(once)
    assert_allclose(learner.sizes(), 40)
    learner.settle()
    learner.revise(once)
    assert_allclose(learner.sizes(), 60)


def test_a_birth_places_the_next_label_and_opens_the_chain_to_it():
    learner = EMLearner.cold(specification(3), X[:1])
    learner.see(9)
    learner.reseed(1, X[:6] + 50)
    assert (learner.n_born, learner.last_birth, learner.has_unborn) == (2, 9, True)
    assert_allclose(learner.model.emissions.means[:2], [X[0], X[:6].mean(axis=0) + 50])
    assert_array_equal(learner.model.chain.transmat[0] > 0, [True, True, False])


def test_retuning_equals_starting_with_the_new_settings():
    old = replace(overlapping_spec(), prior_strength=0.1)
    new = replace(old, prior_strength=2.0, concentration=3.0)
    learner, expected = EMLearner.cold(old), EMLearner.cold(new).model
    learner.retune(new)
    assert_allclose(learner.model.emissions.scores(X), expected.emissions.scores(X))
    assert_allclose(learner.model.log_prior(), expected.log_prior())


def test_a_search_for_a_split_is_granted_once_in_an_interval():
    learner, granted = EMLearner.cold(overlapping_spec()), []
    for _ in range(7):
        granted.append(learner.claim_split_search(3))
        learner.see(1)
    assert np.flatnonzero(granted).tolist() == [0, 3, 6]
