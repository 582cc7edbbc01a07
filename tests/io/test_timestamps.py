import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bregman_seg.io import AudioReader
from bregman_seg.io.audio.timestamps import Frame, place
from tests.io.audio_files import SOUND, SR, Pipe, lag, load, muxed, patched

TIMED = [
    ("matroska", "aac"), ("matroska", "flac"), ("matroska", "pcm_s16le"), ("matroska", "libopus"), ("mp4", "aac"),
    ("mpegts", "aac"), ("mpegts", "mp2"), ("nut", "pcm_s16le"),
]  # fmt: skip
ROUNDING = SR // 1000  # Matroska's timestamps are whole milliseconds
TONE = np.sin(2 * np.pi * 1000 * np.arange(400 * 1024) / SR).astype(np.float32)[:, None]


def placed(starts, origin=0):
    frames = (Frame(TONE[1024 * index : 1024 * (index + 1)], start) for index, start in enumerate(starts))
    return np.concatenate(list(place(frames, origin, SR)))


@pytest.mark.parametrize(
    ("format", "codec", "options"),
    [
        ("mp3", "libmp3lame", {"write_xing": "0"}), ("adts", "aac", {}), ("mpegts", "aac", {}), ("mp2", "mp2", {}),
        ("mpegts", "mp2", {}),
        ("ac3", "ac3", {}), ("wav", "libmp3lame", {}), ("mp4", "aac", {"movflags": "frag_keyframe+empty_moov"}),
    ],
)  # fmt: skip
def test_streams_that_do_not_state_their_delay_lose_the_usual_one(format, codec, options):
    assert lag(load(muxed(format, codec, options=options))[0]) == 0


@pytest.mark.parametrize(("format", "codec"), TIMED)
@pytest.mark.parametrize(("sound_start", "picture_start"), [(0, 0), (1, 0), (0, 1), (101, 100)])
def test_times_count_from_the_first_picture(format, codec, sound_start, picture_start):
    samples, _ = load(muxed(format, codec, picture=True, sound_start=sound_start * SR, picture_start=picture_start))
    assert lag(samples) == pytest.approx((sound_start - picture_start) * SR, abs=ROUNDING)


@pytest.mark.parametrize("format", ["matroska", "mpegts"])
def test_a_picture_may_start_long_after_the_sound(format):
    sound = np.concatenate([np.zeros(21 * SR, np.float32), SOUND])
    samples, _ = load(muxed(format, "aac", picture=True, sound=sound, picture_start=20))
    assert lag(samples) == pytest.approx(SR, abs=ROUNDING)


@pytest.mark.parametrize(("format", "codec"), TIMED)
@pytest.mark.parametrize("picture", [False, True])
def test_a_dropout_is_silence_of_its_length(format, codec, picture):
    samples, _ = load(muxed(format, codec, picture=picture, retime=lambda t: None if SR // 4 < t < SR else t))
    assert not samples[SR // 2 : SR * 9 // 10].any()
    assert lag(samples[: SR // 5]) == pytest.approx(0, abs=ROUNDING)
    assert lag(samples) == pytest.approx(0, abs=ROUNDING)


def test_packets_that_a_broadcast_lost_are_a_dropout():
    content = muxed("mpegts", "aac", picture=True)
    cut = len(content) // 188 // 3 * 188
    assert lag(load(content[:cut] + content[cut + 5 * 188 :])[0]) == 0


def test_captures_that_were_joined_play_one_after_the_other():
    one = muxed("mpegts", "mp2")
    samples, _ = load(2 * one)
    assert len(samples) == pytest.approx(2 * len(load(one)[0]), abs=1152)


def test_the_sound_of_a_video_may_be_shorter_than_its_picture():
    for format in "matroska", "mp4", "avi", "asf":
        assert len(load(muxed(format, "mp2", picture=True))[0]) == pytest.approx(len(SOUND), abs=2 * 1152)


@pytest.mark.parametrize(("format", "codec"), [("matroska", "pcm_s16le"), ("avi", "pcm_s16le"), ("flv", "aac")])
def test_a_container_from_a_pipe_states_no_length(format, codec):
    with AudioReader(Pipe(content := muxed(format, codec, pipe=True))) as reader:
        assert reader.duration is None
    assert len(load(content)[0]) == pytest.approx(len(SOUND), abs=1024)


def test_a_gap_past_the_limit_is_refused():
    with pytest.raises(ValueError, match=r"7,200 s without sound at 1\.0.. s; the limit is 1 hour"):
        load(muxed("matroska", "flac", retime=lambda time: time + 7200 * SR * (time > SR)))
    with pytest.raises(ValueError, match="together past the limit of 24 hours"):
        sum(map(len, place((Frame(TONE[:1], 3000 * 10 * index) for index in range(99)), 0, 10)))


@given(jitter=st.integers(1, 500), seed=st.integers(0, 99))
def test_timestamps_that_jitter_change_no_sample(jitter, seed):
    errors = np.random.default_rng(seed).integers(-jitter, jitter + 1, 400)
    errors[[0, -1]] = 0
    np.testing.assert_array_equal(placed(1024 * np.arange(400) + errors), TONE)


def test_one_wild_timestamp_changes_no_sample():
    starts = 1024 * np.arange(400)
    starts[[100, 200]] = 0, 10**9
    np.testing.assert_array_equal(placed(starts), TONE)


@given(lost=st.sets(st.integers(1, 398), max_size=30))
def test_each_lost_frame_is_silence_in_its_place(lost):
    frames = (Frame(TONE[1024 * index :][:1024], 1024 * index) for index in range(400) if index not in lost)
    expected = np.where(np.isin(np.arange(len(TONE)) // 1024, list(lost))[:, None], 0, TONE)
    np.testing.assert_array_equal(np.concatenate(list(place(frames, 0, SR))), expected)


def test_an_overlap_is_heard_once():
    starts = 1024 * np.arange(400) - 1500 * (np.arange(400) >= 100)
    np.testing.assert_array_equal(placed(starts), np.delete(TONE, np.s_[102400 : 102400 + 1500], axis=0))


@pytest.mark.parametrize("rate", [0.998, 1.002])
def test_drift_is_followed_without_a_click(rate):
    samples = placed(np.rint(1024 * rate * np.arange(400)).astype(int))[:, 0]
    assert len(samples) == pytest.approx(rate * len(TONE), abs=0.0055 * SR)
    # A steady tone obeys this recursion, and a gap or a dropped sample would break it by 0.1 or more.
    residual = samples[2:] - 2 * np.cos(2 * np.pi * 1000 / SR) * samples[1:-1] + samples[:-2]
    assert np.abs(residual).max() < 0.005


@pytest.mark.parametrize(("format", "codec"), [("mpegts", "mp2"), ("ogg", "libopus")])
def test_even_the_shortest_files_that_were_joined_are_all_heard(format, codec):
    parts = [muxed(format, codec, sound=SOUND[: SR // 5]) for _ in range(10)]
    assert len(load(b"".join(parts))[0]) == pytest.approx(10 * len(load(parts[0])[0]), abs=9 * 481 * (codec == "mp2"))


@pytest.mark.parametrize("codec", ["libmp3lame", "aac", "ac3"])
def test_the_empty_chunks_of_an_avi_are_a_dropout(codec):
    whole, gapped, late = (
        load(muxed("avi", codec, picture=True, **options))[0]
        for options in ({}, {"retime": lambda time: None if SR // 4 < time < SR else time}, {"sound_start": SR})
    )
    assert lag(gapped) == lag(whole)
    assert lag(late) == pytest.approx(SR, abs=0.05 * SR)


def test_the_gap_that_stands_for_reordered_pictures_in_an_avi_moves_nothing():
    delayed = muxed("avi", "libmp3lame", picture=True, retime=lambda time: time + SR // 10 * (time > 0))
    np.testing.assert_array_equal(load(delayed)[0], load(muxed("avi", "libmp3lame", picture=True))[0])


def test_the_duration_that_a_writer_to_a_pipe_expected_is_no_promise():
    content = muxed("flv", "aac", pipe=True)
    content = patched(content, content.index(b"duration\0") + 9, ">d", 3600)
    assert len(load(content)[0]) == pytest.approx(len(SOUND), abs=1024)


def test_an_mp4_that_was_cut_from_a_longer_one_loses_no_samples():
    content = muxed("mp4", "aac", sound=SOUND[: 64 * 1024], retime=lambda time: None if time < 0 else time)
    assert len(load(content)[0]) == pytest.approx(64 * 1024, abs=ROUNDING)


def test_a_broken_fragment_is_not_taken_for_the_end():
    content = muxed("mp4", "aac", options={"movflags": "empty_moov", "frag_duration": "400000"})
    assert lag(load(content)[0]) == 0
    second = content.index(b"moof", content.index(b"moof") + 1) - 4
    with pytest.raises(ValueError, match=r"damaged at 0\.4"):
        load(content[:second] + bytes(200) + content[second + 200 :])
