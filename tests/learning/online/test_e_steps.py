import numpy as np
import pytest
from numpy.testing import assert_allclose

from bregman_seg.learning.learner import EMLearner
from bregman_seg.learning.online import e_steps
from bregman_seg.learning.online.filtering import FilterBuffer
from tests import reference
from tests.small_models import (
    RUNNING_MEAN,
    START,
    TRANSMAT,
    filter_next,
    overlapping_frames,
    overlapping_spec,
    score_into,
)

X, STEPS = overlapping_frames(60), 1 / np.arange(1, 61)
CHAIN = reference.Expanded.of(START, TRANSMAT, np.ones((3, 1)))


@pytest.mark.parametrize("algorithm", ["block", "smoothing", "incremental"])
def test_counting_in_pieces_gives_the_statistics_of_the_equations(algorithm):
    learner = EMLearner.cold(overlapping_spec())
    buffer, step = FilterBuffer(learner.model), e_steps.make_step(algorithm, learner)
    score_into(buffer, X)
    filter_next(buffer, 60)
    for end in (1, 25, 60):
        step.count(learner, RUNNING_MEAN, buffer, end)
        buffer.counted = end
    equations = reference.incremental if algorithm == "incremental" else reference.forward_smoothing
    emitted, transitions, _ = equations(learner.model.emissions.scores(X)[:, :3], X, CHAIN, STEPS)
    moments, counts = learner.statistics
    assert_allclose(np.c_[moments.weight * moments.mean, moments.weight], 60 * emitted)
    assert_allclose(counts.transitions, 60 * transitions)


def test_a_smoother_that_is_too_large_is_refused_with_advice(monkeypatch):
    monkeypatch.setattr(e_steps, "MAX_SMOOTHER", 10)
    with pytest.raises(ValueError, match="Use algorithm='block'"):
        e_steps.make_step("smoothing", EMLearner.cold(overlapping_spec()))
