import numpy as np

from bregman_seg.audio.onset.states import (
    FRAMES_PER_STATE,
    UNKNOWN,
    WARM_UP,
    HMMSettings,
    StateDecoder,
    find_event_states,
)

GROUPED = HMMSettings(n_states=2, n_delays=5, trigger=None)
ROWS = np.random.default_rng(0).exponential(size=(2 * WARM_UP, 4))


def test_an_event_state_has_a_bump_near_the_middle():
    shapes = np.array([[0, 0, 2, 0, 0], [0, 0, 1, 0, 0], [9, 9, 12, 9, 9], [9, 0, 0, 0, 0]])
    assert find_event_states(np.log1p(shapes), GROUPED).is_event.tolist() == [True, False, False, False]


def test_the_trigger_is_the_state_with_the_steepest_rise_unless_it_is_named():
    means = np.array([[1, 0, 0, 0, 0], [5, 5, 5, 1, 1]])
    for trigger, expected in ("auto", ([False, True], 2, 4)), (0, ([True, False], 0, 1)):
        is_event, delay, rise = find_event_states(means, GROUPED._replace(trigger=trigger))
        assert (is_event.tolist(), delay, rise) == expected


def test_a_model_needs_enough_distinct_frames():
    observations = GROUPED.embed(ROWS)
    assert GROUPED.fit([observations[: 2 * FRAMES_PER_STATE]], 0).means_.shape == (2, 5)
    assert GROUPED.fit([observations[: 2 * FRAMES_PER_STATE - 1]] * 9, 0) is None


def test_states_are_unknown_until_the_warm_up_is_over():
    def share_hmm(settings, observations):
        return settings.fit(observations, 0) if observations else None

    decoder = StateDecoder(GROUPED, share_hmm, learn=True, lag=0, viterbi=False)
    for rows in ROWS[:-1], ROWS[-1:]:
        assert set(decoder.push(rows)) == {UNKNOWN}
        decoder.review()
    assert set(decoder.push(ROWS)) <= {0, 1}
