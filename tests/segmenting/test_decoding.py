from types import SimpleNamespace

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from bregman_seg import BregmanHMM
from bregman_seg.segmenting.decoding import CONTEXT_FRAMES, WINDOW_FRAMES, label_frames, to_segments, windows


def test_windows_are_bounded_and_own_each_row_once_with_context():
    rows = np.arange(3 * WINDOW_FRAMES)
    found = list(windows(np.split(rows, len(rows) // 512)))
    assert_array_equal(np.concatenate([window[own] for window, own in found]), rows)
    assert max(len(window) for window, _ in found) <= WINDOW_FRAMES
    assert all(own.start == CONTEXT_FRAMES for _, own in found[1:])
    assert all(own.stop == len(window) - CONTEXT_FRAMES for window, own in found[:-1])


def test_decoding_in_windows_is_decoding_at_once():
    X = np.random.default_rng(0).normal(np.arange(WINDOW_FRAMES + 5000) // 50 % 2 * 2)[:, None]
    model = BregmanHMM(2, n_init=1, random_state=0).fit(X[:1000])
    labels, confidences = label_frames(np.array_split(X, 50), model)
    assert_array_equal(labels, model.predict(X))
    assert_allclose(confidences, model.predict_proba(X)[np.arange(len(X)), labels])


def test_runs_become_named_segments_with_their_mean_confidence():
    framer = SimpleNamespace(starts=lambda frames: frames / 2, seconds=1.7)
    found = to_segments(np.array([1, 1, 0]), np.array([0.5, 1, 0.25]), framer, np.array(["a", "b"]))
    assert list(found) == [(0, 1, "b"), (1, 1.7, "a")]
    assert found.confidences.tolist() == [0.75, 0.25]
