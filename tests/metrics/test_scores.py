from itertools import permutations

import mir_eval
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_mutual_info_score

from bregman_seg import Segmentation
from bregman_seg.metrics.scores import ami, boundary_f_measure, matched_accuracy, onset_f_measure

SCORES = [ami, matched_accuracy, boundary_f_measure]
frame_pairs = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=4).map(np.transpose)
times = st.lists(st.floats(0, 2), min_size=1).map(np.sort)


def timed(labels):
    return Segmentation.from_frames(labels, hop_seconds=0.1)


@given(frame_pairs)
def test_ami_of_frames_is_scikit_learns(pair):
    assert ami(*pair) == pytest.approx(adjusted_mutual_info_score(*pair), abs=1e-9)


def test_ami_of_segments_weighs_by_time():
    rng = np.random.default_rng(0)
    truth = np.repeat(rng.integers(4, size=60), rng.integers(20, 200, 60))
    late = np.roll(truth, 15)
    assert ami(timed(truth), timed(late)) == pytest.approx(adjusted_mutual_info_score(truth, late), abs=0.01)


@given(frame_pairs)
def test_accuracy_is_that_of_the_best_renaming(pair):
    best = max(np.mean(pair[0] == np.take(names, pair[1])) for names in permutations(range(3)))
    assert matched_accuracy(*map(timed, pair)) == pytest.approx(best)


def test_boundaries_are_mir_evals():
    rng = np.random.default_rng(0)
    pair = [timed(np.repeat(np.arange(20), 1 + rng.multinomial(180, [0.05] * 20))) for _ in range(2)]
    expected = mir_eval.segment.detection(pair[0].intervals, pair[1].intervals, window=0.25, trim=True)[2]
    assert 0 < expected < 1
    assert boundary_f_measure(*pair, window=0.25) == pytest.approx(expected)


@given(times, times)
def test_onsets_are_mir_evals(reference, estimate):
    assert onset_f_measure(reference, estimate[::-1]) == pytest.approx(mir_eval.onset.f_measure(reference, estimate)[0])


def test_onsets_of_silence_and_of_a_long_recording():
    assert (onset_f_measure([], []), onset_f_measure([1], []), onset_f_measure([], [1])) == (1, 0, 0)
    assert onset_f_measure([36000.0], [36000.01]) == 1


@pytest.mark.parametrize("score", SCORES)
def test_a_gap_is_a_label_and_equal_neighbours_are_one_segment(score):
    marked = Segmentation([[1, 2], [3, 4], [4, 5]], ["a", "b", "b"])
    tiled = Segmentation([[0, 1], [1, 2], [2, 3], [3, 5], [5, 9]], [0, 1, 0, 2, 1])
    assert score(marked, tiled) == pytest.approx(1)
    assert score(timed([0, 1, 0, 2, 0]), timed([0, 1, 0, 2, 0]).drop(0)) == pytest.approx(1)
    assert score(marked, Segmentation([], [])) <= 0.5


@pytest.mark.parametrize("score", SCORES)
def test_dated_segments_are_compared_by_date(score):
    series = pd.Series([0, 1, 1, 0, 2, 2], pd.date_range("2024", periods=6))
    assert score(Segmentation.from_frames(series[2:]), Segmentation.from_frames(series)) == pytest.approx(1)


@pytest.mark.parametrize("score", SCORES)
def test_what_cannot_be_compared_is_refused(score):
    with pytest.raises(TypeError, match="from_frames"):
        score(timed([0, 1]), [0, 1])
    with pytest.raises(ValueError, match="shape"):
        score([0, 1], [0, 1, 1])
    with pytest.raises(ValueError, match="empty"):
        score(Segmentation([], []), timed([0]))
