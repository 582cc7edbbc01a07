from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score, r2_score

from bregman_seg import BregmanHMM
from bregman_seg.learning.batch.segments import cycle, events
from bregman_seg.learning.batch.segments.candidate import Sequences, from_labels
from bregman_seg.learning.batch.segments.choice import choose
from bregman_seg.learning.batch.segments.marks import with_marks
from bregman_seg.learning.batch.segments.start import SegmentStart

PHASES = np.arange(960) // 16 % 4
RNG = np.random.default_rng(0)
EVENTS = np.repeat(
    np.ravel([[0, kind] for kind in RNG.integers(1, 4, 20)]), np.ravel([[n, 14] for n in RNG.integers(10, 70, 20)])
)


def sequences(states):
    points = np.random.default_rng(0).normal(2 * np.eye(4)[states], 0.2)
    return Sequences((points - points.mean(axis=0)).astype(np.float32), np.array([0, len(states)]), 16.0)


def test_the_band_pass_leaves_one_strength_whatever_the_level():
    frames = sequences(PHASES)
    for gain in (1, 100):
        points = cycle.band_pass(frames._replace(points=gain * frames.points + 7)).points
        assert np.square(points).sum(axis=1).mean() == pytest.approx(cycle.FILTERED_POWER, rel=0.05)


def test_the_period_is_found_if_it_is_heard_often_enough():
    period, correlation = cycle.find_period(cycle.band_pass(sequences(PHASES)), None)
    assert period == 64
    assert 0.85 < correlation <= 1
    assert cycle.find_period(cycle.band_pass(sequences(PHASES[:200])), None) == (0, 0)


def test_repetition_is_one_for_a_cycle_and_near_zero_by_chance():
    assert cycle.repetition(PHASES, 64) == 1
    assert abs(cycle.repetition(np.random.default_rng(0).permutation(PHASES), 64)) < 0.1


def test_the_explained_variance_is_r_squared():
    frames = sequences(PHASES)
    candidate = from_labels(frames, PHASES // 2, 2)
    expected = r2_score(frames.points, candidate.means[PHASES // 2], multioutput="variance_weighted")
    assert cycle.explained(frames, candidate) == pytest.approx(expected, rel=1e-4)


def test_a_cycle_tells_alike_phases_apart_by_their_order():
    frames = sequences(np.array([1, 0, 2, 0])[PHASES])
    found = cycle.cyclic_chain(frames, cycle.band_pass(frames), 64, 4)
    assert adjusted_rand_score(PHASES, found.labels) > 0.8
    assert cycle.has_alike_phases(found)
    assert not cycle.has_alike_phases(replace(found, means=np.eye(4)))


def test_an_event_ends_with_its_sequence():
    frames = Sequences(np.zeros((6, 1)), np.array([0, 4, 6]), 16.0)
    assert events.event_spans(frames, np.array([1, 0, 0, 1, 1, 0], bool)).tolist() == [[0, 1], [3, 4], [4, 5]]


@pytest.mark.parametrize(("length", "count", "expected"), [(16, 3, True), (16, 2, False), (100, 3, False)])
def test_events_are_several_and_brief(length, count, expected):
    active = np.repeat(np.arange(2 * count) % 2, length)
    assert events.are_events(sequences(active), active > 0) == expected


def test_events_are_grouped_by_kind_on_a_background_that_separates_them():
    found = events.event_chain(sequences(EVENTS), EVENTS > 0, None)
    assert adjusted_rand_score(EVENTS, found.labels) == 1
    assert_array_equal(found.labels == found.background, EVENTS == 0)
    assert_allclose(found.prior[1:, 0], 1, atol=events.TOUCHING)


def test_a_structure_is_chosen_if_the_data_have_its_signs_and_it_is_allowed():
    assert choose(sequences(EVENTS), 4, None, None, 0).background == 0
    assert choose(sequences(EVENTS), 4, False, None, 0).background is None
    beats = sequences(np.array([1, 0, 2, 0])[PHASES])
    assert_array_equal(choose(beats, 4, None, None, 0).prior, np.roll(np.eye(4), 1, axis=1))
    assert np.count_nonzero(choose(beats, 4, False, False, 0).prior) == 12


def test_marked_sounds_take_their_numbers_and_unmarked_ones_the_next():
    states, known = PHASES % 3, np.full(960, -1)
    known[:16], known[32:48] = 1, 0
    frames = sequences(states)
    assert_array_equal(
        with_marks(frames, from_labels(frames, states, 3), known, None).labels, np.array([1, 2, 0])[states]
    )


@pytest.mark.parametrize("gain", [1, 1000])
def test_least_spread_ignores_faint_changes_at_any_gain_and_keeps_clear_ones(gain):
    def n_states(depth, least_spread):
        X = gain * (1 + np.outer(PHASES[:320] % 2 - 0.5, [depth, -depth]))
        return BregmanHMM("auto", divergence="kl", init=SegmentStart(least_spread)).fit(X + 1e-3).n_states_

    assert [n_states(0.02, 0), n_states(0.02, 0.0125), n_states(1.5, 0.0125)] == [2, 1, 2]


def test_a_negative_least_spread_is_refused():
    with pytest.raises(ValueError, match="least_spread"):
        BregmanHMM(init=SegmentStart(-1)).fit(np.eye(4)[PHASES])
