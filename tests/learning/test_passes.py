import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bregman_seg.learning import passes
from tests.reference import enumerate_paths, logsumexp
from tests.small_models import START, TRANSMAT, overlapping_frames, overlapping_hmmlearn, overlapping_model, part_of

MODEL, X = overlapping_model(), overlapping_frames(200)


def test_passes_in_small_blocks_equal_hmmlearn(monkeypatch):
    monkeypatch.setattr(passes, "BLOCK_ENTRIES", 1)
    lengths, oracle = [48, 1, 151], overlapping_hmmlearn()
    part = part_of(X, lengths)
    assert len(passes.Sweep(MODEL, part).blocks) > 3
    assert passes.log_likelihood(MODEL, part) == pytest.approx(oracle.score(X, lengths))
    assert_allclose(passes.smoothed(MODEL, part), oracle.predict_proba(X, lengths))
    assert_array_equal(passes.decode(MODEL, part), oracle.predict(X, lengths))


def test_the_filter_and_the_evidence_are_those_of_each_prefix():
    oracle, prefixes = overlapping_hmmlearn(), [X[:n] for n in range(1, 9)]
    assert_allclose(passes.filtered(MODEL, part_of(X[:8])), [oracle.predict_proba(prefix)[-1] for prefix in prefixes])
    assert_allclose(passes.log_evidence(MODEL, part_of(X[:8])).cumsum(), [oracle.score(prefix) for prefix in prefixes])


def test_known_labels_leave_only_the_paths_that_agree():
    known = np.array([-1, 2, -1, -1, 0, -1])
    paths, joint = enumerate_paths(MODEL.emissions.scores(X[:6])[:, :3], START, TRANSMAT)
    agree = ((paths == known) | (known < 0)).all(axis=1)
    result = passes.expect(MODEL, passes.Spares(), part_of(X[:6], known=known))
    assert result.log_likelihood == pytest.approx(logsumexp(joint[agree]))
    chances = np.exp(joint[agree] - result.log_likelihood)
    assert_allclose(result.statistics.moments.sizes, chances @ np.eye(3)[paths[agree]].sum(axis=1))


def test_spare_memory_is_reused_if_large_enough_and_never_pickled():
    memory = np.empty(10)
    assert passes.Spares([memory]).take(10) is memory
    assert len(passes.Spares([memory]).take(11)) >= 11
    assert pickle.loads(pickle.dumps(passes.Spares([memory]))) == []
