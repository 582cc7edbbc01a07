import pytest

from bregman_seg import BregmanHSMM, OnlineHSMM, Segmenter, SegmentStart, SpectralBirths
from bregman_seg.audio.design import LIVE_FRAMES, design_pipeline, latency_of


def test_the_latency_is_a_typical_duration_unless_it_is_given():
    assert latency_of(Segmenter(typical_duration=0.4)) == 0.4
    assert latency_of(Segmenter(typical_duration=0.4, max_latency=0.1)) == 0.1


def test_a_stream_gets_a_birth_policy_and_a_recording_a_start():
    cold, whole = (design_pipeline(Segmenter(7, n_substates=2), 16_000, cold=flag)["model"] for flag in (True, False))
    assert (type(cold), type(cold.births), type(whole), type(whole.init)) == (
        OnlineHSMM,
        SpectralBirths,
        BregmanHSMM,
        SegmentStart,
    )
    assert [(model.n_states, model.n_substates) for model in (cold, whole)] == [(7, 2)] * 2


def test_a_short_latency_shortens_the_hop_and_keeps_what_a_second_is_worth():
    usual, quick = (
        design_pipeline(Segmenter(typical_duration=1, max_latency=s), 16_000, cold=True)["model"] for s in (1, 0.05)
    )
    assert quick.duration.expected == pytest.approx(LIVE_FRAMES / 0.05, rel=1e-3)
    assert quick.concentration * quick.duration.expected == pytest.approx(
        usual.concentration * usual.duration.expected, rel=1e-3
    )


def test_too_short_a_latency_is_refused_only_for_a_stream():
    segmenter = Segmenter(typical_duration=1, max_latency=0.039)
    design_pipeline(segmenter, 16_000, cold=False)
    with pytest.raises(ValueError, match=r"the least is 0\.04 s"):
        design_pipeline(segmenter, 16_000, cold=True)
