import numpy as np
import pytest
from numpy.testing import assert_allclose

from bregman_seg.learning.batch.warm import from_known, warm_model
from bregman_seg.learning.corpus import Corpus
from tests.small_models import FREE, part_of, specification

STATES = np.repeat([1, 2, 0], 20)
X = np.random.default_rng(0).normal(20 * np.eye(3)[STATES])
AVERAGES = np.array([X[k == STATES].mean(axis=0) for k in range(3)])


def knowing(labels):
    return from_known(
        specification(3), Corpus([part_of(X, known=np.where(np.isin(STATES, labels), STATES, -1))], 3), FREE
    )


def test_a_learner_from_known_frames_has_seen_only_those():
    learner = knowing([0, 1])
    assert (learner.n_born, learner.n_seen, learner.sizes().tolist()) == (2, 40, [20, 20, 0])
    assert_allclose(learner.model.emissions.means[:2], AVERAGES[:2])
    with pytest.raises(ValueError, match="no frame of state 1"):
        knowing([0, 2])


def test_unborn_labels_are_seeded_or_with_auto_dropped():
    learner, corpus = knowing([0, 1]), Corpus([part_of(X)], 3)
    assert_allclose(warm_model(learner, corpus, 0, auto=False).emissions.means, AVERAGES)
    assert_allclose(warm_model(learner, corpus, 0, auto=True).emissions.means, AVERAGES[:2])
