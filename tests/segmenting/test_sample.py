import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bregman_seg.segmenting.sample import EXCERPT_FRAMES, SAMPLE_FRAMES, Excerpt, FrameSample, regroup

FRAMES = np.zeros((EXCERPT_FRAMES, 1))
ROOM = SAMPLE_FRAMES // EXCERPT_FRAMES


def sample_of(n_excerpts, marked=()):
    sample = FrameSample()
    for number in range(n_excerpts):
        known = np.zeros(EXCERPT_FRAMES, int) if number in marked else None
        sample.add(Excerpt(0, number * EXCERPT_FRAMES, FRAMES, known))
    return sample


def numbers(sample):
    return [excerpt.first_frame // EXCERPT_FRAMES for excerpt in sample.excerpts]


@given(cuts=st.lists(st.integers(0, 20), max_size=6).map(sorted), size=st.integers(1, 25))
def test_regrouping_ignores_how_the_rows_were_cut(cuts, size):
    groups = [group.tolist() for group in regroup(np.split(np.arange(20), cuts), size)]
    assert groups == [list(range(20))[start : start + size] for start in range(0, 20, size)]


def test_all_is_kept_up_to_the_budget_and_evenly_spaced_beyond():
    assert sample_of(ROOM).is_complete
    assert not sample_of(ROOM + 1).is_complete
    assert numbers(sample_of(3 * ROOM)) == list(range(0, 3 * ROOM, 4))


def test_marked_excerpts_have_their_own_budget():
    assert {1, 77} <= set(numbers(sample_of(3 * ROOM, marked=[1, 77])))


def test_only_neighbours_in_one_recording_are_joined():
    sample = sample_of(2, marked=[1])
    sample.add(Excerpt(0, 3 * EXCERPT_FRAMES, FRAMES))
    sample.add(Excerpt(1, 4 * EXCERPT_FRAMES, FRAMES))
    stretches = sample.stretches()
    assert [len(stretch.frames) // EXCERPT_FRAMES for stretch in stretches] == [2, 1, 1]
    assert stretches[0].known.tolist() == [-1] * EXCERPT_FRAMES + [0] * EXCERPT_FRAMES
