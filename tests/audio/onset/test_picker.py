import numpy as np
import pytest

from bregman_seg.audio.onset.novelty import LEVEL, RISE, TRACE
from bregman_seg.audio.onset.peaks import OFFLINE, ONLINE
from bregman_seg.audio.onset.picker import BUSY_FRAMES, Picker
from bregman_seg.audio.onset.states import UNKNOWN, EventStates

EVENTS = EventStates(is_event=np.array([False, True]), delay=0, rise=1.0)
CLEAR, FAINT = 40, 6


def pick(heights, states=UNKNOWN, events=None, *, rule=OFFLINE, sensitivity=1, trigger=False, cut_off=600):
    """Return the frames of the onsets in a signal that has these heights at these frames, and is otherwise 0."""
    rows = np.zeros((600, 4))
    rows[:cut_off, LEVEL] = 1
    rows[list(heights), RISE] = rows[list(heights), TRACE] = list(heights.values())
    picker = Picker(rule, sensitivity, 0, trigger)
    first = picker.push(rows, np.broadcast_to(states, len(rows)), events)
    return [*first.frames, *picker.flush(np.empty(0, int), events).frames]


@pytest.mark.parametrize("rule", [OFFLINE, ONLINE])
def test_a_peak_must_be_large_for_the_sensitivity_and_not_end_a_sound(rule):
    assert pick({50: CLEAR, 150: FAINT}, rule=rule) == [50]
    assert pick({50: CLEAR, 150: FAINT}, rule=rule, sensitivity=3) == [50, 150]
    assert pick({50: CLEAR}, rule=rule, cut_off=51) == []


def test_of_two_close_peaks_the_live_rule_keeps_the_first_and_the_other_the_higher():
    heights = {50: CLEAR, 54: 10 * CLEAR}
    assert (pick(heights, rule=ONLINE), pick(heights)) == ([50], [54])


def test_an_event_state_helps_a_faint_peak_only_soon_after_two_clear_ones():
    heights = {50: CLEAR, 100: FAINT, 150: CLEAR, 200: FAINT, 100 + BUSY_FRAMES: FAINT}
    assert pick(heights, 1, EVENTS) == [50, 150, 200]
    assert pick(heights, 0, EVENTS) == [50, 150]


def test_with_a_trigger_only_entries_into_its_state_are_onsets():
    states = np.zeros(600, int)
    states[100:110] = states[300] = 1
    assert pick({50: CLEAR, 300: 2}, states, EVENTS, trigger=True) == [100, 300]
    assert pick({50: CLEAR, 300: 2}, states, EVENTS, trigger=True, sensitivity=0.5) == [300]
