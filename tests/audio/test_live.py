import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bregman_seg import Segmentation, Segmenter, segment
from bregman_seg.audio.live import replay
from bregman_seg.audio.recordings import AudioInput
from tests.audio.sounds import SR, assert_same, tones

SAMPLES, TRUTH = tones([220, 330, 0, 550, 330, 220])


def events_of(stream, samples):
    return stream.push(samples) + stream.flush()


@settings(max_examples=10)
@given(cuts=st.lists(st.integers(0, len(SAMPLES)), max_size=6).map(sorted))
def test_cuts_pickles_and_refusals_change_nothing(cuts):
    stream, events = Segmenter(sr=SR).stream(), []
    for chunk in np.split(SAMPLES, cuts):
        events += stream.push(chunk)
        with pytest.raises(ValueError, match="NaN"):
            stream.push([0.0, np.nan])
        stream = pickle.loads(pickle.dumps(stream))
    assert events + stream.flush() == events_of(Segmenter(sr=SR).stream(), SAMPLES)


@pytest.mark.parametrize("max_latency", [None, 0.2, 0.06])
def test_events_come_when_they_say_and_within_the_latency(max_latency):
    stream, n_events = Segmenter(sr=SR, online=True, max_latency=max_latency).stream(), 0
    assert stream.latency <= (max_latency or 0.5)
    for stop in range(100, len(SAMPLES) + 1, 100):
        for event in stream.push(SAMPLES[stop - 100 : stop]):
            assert stop - 100 < round(event.emitted_at * SR) <= stop
            assert 0 <= event.emitted_at - event.time <= stream.latency
            n_events += 1
    assert n_events >= 9


def test_an_online_fit_is_what_the_stream_said():
    events = events_of(Segmenter(sr=SR, online=True).stream(), SAMPLES)
    assert [event.kind for event in events] == ["start", "end"] * len(TRUTH)
    assert Segmentation.from_events(events) == segment(SAMPLES, SR, online=True)


def test_later_audio_changes_no_earlier_event():
    whole = events_of(Segmenter(sr=SR).stream(), SAMPLES)
    early = Segmenter(sr=SR).stream().push(SAMPLES[: 2 * SR])
    assert early == whole[: len(early)] != []


def test_a_sound_that_begins_within_the_last_lag_is_still_born():
    samples, truth = tones([220, 220, 220, 550], 0.3)
    assert_same(segment(samples, SR, online=True), truth)


@pytest.mark.parametrize("learn", [False, True])
def test_a_batch_model_streams_at_another_rate(learn):
    segmenter = Segmenter(sr=SR)
    expected = segmenter.fit_predict(SAMPLES)
    means = segmenter.pipeline_[-1].means_
    events = events_of(segmenter.set_params(sr=22050).stream(learn=learn), tones(TRUTH.labels, sr=22050)[0])
    assert Segmentation.from_events(events).labels.tolist() == expected.labels.tolist()
    assert np.array_equal(segmenter.pipeline_[-1].means_, means) != learn


def test_partial_fit_is_a_push_on_the_own_stream():
    segmenter, events = Segmenter(sr=SR), []
    for chunk in np.array_split(SAMPLES, 7):
        events += segmenter.partial_fit(chunk).events_
    assert events == Segmenter(sr=SR).stream().push(SAMPLES)
    assert segmenter.reset_stream().partial_fit(SAMPLES).events_[0].time == 0
    assert segmenter.partial_fit([tones([770])[0]]).n_states_ == 5


def test_streams_opened_together_share_what_they_learn():
    segmenter = Segmenter(sr=SR)
    first, second = segmenter.stream(), segmenter.stream()
    events_of(first, SAMPLES)
    assert [event.label for event in events_of(second, tones([550])[0])] == [3, 3]


def test_a_stream_that_heard_nothing_ends_quietly():
    assert events_of(Segmenter(sr=SR).stream(), []) == []


def test_a_latency_that_cannot_be_met_is_refused():
    with pytest.raises(ValueError, match=r"the least is 0\.02 s"):
        Segmenter(sr=SR, max_latency=0.001).stream()
    with pytest.raises(ValueError, match="shorter than this model's window"):
        Segmenter(sr=SR, max_latency=0.03).fit(SAMPLES).stream()


def test_a_stream_that_does_not_learn_keeps_the_model_of_its_moment():
    segmenter = Segmenter(sr=SR).fit(SAMPLES)
    expected, stream = events_of(segmenter.stream(learn=False), SAMPLES), segmenter.stream(learn=False)
    segmenter.partial_fit(100 * SAMPLES).fit(np.zeros(SR))
    assert events_of(stream, SAMPLES) == expected


@pytest.mark.parametrize("topology", ["full", "cyclic"])
def test_a_long_latency_labels_with_born_states_only(topology):
    samples, truth = tones([220] * 12 + [330, 550])
    found = segment(samples, SR, n_states=7, online=True, topology=topology, max_latency=5)
    assert found.labels.tolist() == [0, 1, 2]
    assert_same(found, truth)


def test_a_replay_gives_what_a_stream_of_the_chosen_channel_gives():
    played, streamed = (Segmenter(sr=SR).fit(SAMPLES[:SR]) for _ in range(2))
    found = replay(played, [AudioInput(np.c_[SAMPLES[::-1], SAMPLES], SR, channel=1)], None)
    assert found == [Segmentation.from_events(events_of(streamed.stream(), SAMPLES))]


def test_a_refused_recording_changes_neither_the_model_nor_an_open_stream(tmp_path):
    segmenter, twin = (Segmenter(sr=SR).partial_fit(SAMPLES[:SR]) for _ in range(2))
    stream, twin_stream = segmenter.stream(), twin.stream()
    assert stream.push(SAMPLES[:SR]) == twin_stream.push(SAMPLES[:SR])
    with pytest.raises(FileNotFoundError):
        segmenter.partial_fit([tones([770, 990])[0], tmp_path / "absent.wav"])
    assert events_of(stream, SAMPLES[SR:]) == events_of(twin_stream, SAMPLES[SR:])
    assert segmenter.partial_fit(SAMPLES).events_ == twin.partial_fit(SAMPLES).events_


def test_a_refused_chunk_at_another_rate_does_not_end_the_recording():
    segmenter, twin = (Segmenter(sr=SR).partial_fit(SAMPLES[:SR]) for _ in range(2))
    with pytest.raises(ValueError, match="NaN"):
        segmenter.set_params(sr=2 * SR).partial_fit([0.0, np.nan])
    assert segmenter.set_params(sr=SR).partial_fit(SAMPLES).events_ == twin.partial_fit(SAMPLES).events_
