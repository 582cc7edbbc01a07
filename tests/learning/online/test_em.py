import numpy as np
from numpy.testing import assert_allclose

from bregman_seg.learning.learner import EMLearner
from bregman_seg.learning.online.driver import drive
from bregman_seg.learning.online.em import EMRule, FilterRule, OnlineOptions
from tests.small_models import RUNNING_MEAN, overlapping_frames, overlapping_hmmlearn, overlapping_spec

X = overlapping_frames(100)


def test_a_lagged_label_is_smoothed_over_that_many_later_frames():
    rule, oracle = FilterRule(EMLearner.cold(overlapping_spec()), 3), overlapping_hmmlearn()
    chances = np.vstack([drive(rule, X[:12]), rule.flush()])
    assert_allclose(chances, [oracle.predict_proba(X[:12][: t + 4])[t] for t in range(12)])
    assert rule.learner.n_seen == 0


def test_a_flush_counts_the_frames_that_waited_for_their_future():
    rule = EMRule(
        EMLearner.cold(overlapping_spec()), 0, OnlineOptions(RUNNING_MEAN._replace(update_interval=100, burn_in=999))
    )
    drive(rule, X)
    assert_allclose(rule.learner.sizes().sum(), 100 - rule.step.future)
    rule.flush()
    assert_allclose(rule.learner.sizes().sum(), 100)


def test_each_m_step_takes_the_adapted_moments():
    times, learner = [], EMLearner.cold(overlapping_spec())

    def adapt(emissions, moments):
        times.append(learner.n_seen)
        return moments._replace(mean=np.full((3, 2), 7.0))

    drive(EMRule(learner, 0, OnlineOptions(RUNNING_MEAN._replace(update_interval=30), adapt=adapt)), X)
    assert times == [30, 60, 90]
    assert_allclose(learner.model.emissions.means, 7)


def test_short_sequences_add_up_to_an_m_step():
    learner, options = EMLearner.cold(overlapping_spec()), OnlineOptions(RUNNING_MEAN._replace(update_interval=30))
    first, changed = learner.model, []
    for sequence in np.split(X[:30], 3):
        drive(rule := EMRule(learner, 0, options), sequence)
        rule.flush()
        changed.append(learner.model is not first)
    assert changed == [False, False, True]
