import numpy as np
import pytest

from bregman_seg import StickyKMeans
from bregman_seg.emissions import get_divergence
from bregman_seg.learning.corpus import Corpus
from bregman_seg.learning.hard.frames import FrameTable
from bregman_seg.learning.hard.penalty import SWITCH_NATS, corpus_penalty, measure_penalty
from tests.small_models import part_of

EUCLIDEAN = get_divergence("squared_euclidean")
X = np.random.default_rng(0).normal(40 * (np.arange(2000) // 100 % 2)[:, None], 3, (2000, 10))
NAT = 2 * 3**2  # a normal log-density is the squared distance over twice the variance


def test_the_penalty_is_a_few_nats_of_the_noise_whatever_the_silence():
    for frames in (X, np.vstack([X, np.zeros((4000, 10))])):
        penalty, n_frames = measure_penalty(EUCLIDEAN, frames)
        assert penalty == pytest.approx(SWITCH_NATS * NAT, rel=0.15)
        assert n_frames == pytest.approx(2000, abs=10)


def test_few_or_constant_frames_tell_nothing():
    assert measure_penalty(EUCLIDEAN, X[:5]) == measure_penalty(EUCLIDEAN, np.ones((50, 2))) == (0, 0)


def test_one_loud_stretch_does_not_move_the_penalty_of_a_corpus():
    frames = FrameTable(Corpus([part_of(1000 * X[:200]), part_of(X)], 10))
    assert corpus_penalty(EUCLIDEAN, frames) == pytest.approx(SWITCH_NATS * NAT, rel=0.25)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_the_estimator_shows_the_penalty_in_use(method):
    def in_use(penalty):
        return getattr(StickyKMeans(2, penalty, random_state=0), method)(X).switch_penalty_

    assert in_use("auto") == pytest.approx(SWITCH_NATS * NAT, rel=0.3)
    assert in_use(2.5) == 2.5
    assert in_use([[0, 1], [2, 0]]).tolist() == [[0, 1], [2, 0]]


def test_changing_the_shown_matrix_changes_no_model():
    model = StickyKMeans(2, [[0, 1], [2, 0]], random_state=0).fit(X[:200])
    model.switch_penalty_[:] = 9
    assert model.switch_penalty_.tolist() == [[0, 1], [2, 0]]
