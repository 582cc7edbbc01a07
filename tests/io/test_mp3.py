import struct

import numpy as np
import pytest

from bregman_seg import load_audio
from bregman_seg.io.audio.byte_source import ByteSource
from bregman_seg.io.audio.mp3 import follows_hole, split_mp3
from tests.io.audio_files import SOUND, SR, Pipe, encoded, ffmpeg_encoded, lag, load, muxed

COVER = np.random.default_rng(0).bytes(200_000)  # full of what looks like the start of a frame
ID3V2 = b"ID3\3\0\0" + bytes(len(COVER) >> shift & 127 for shift in (21, 14, 7, 0)) + COVER
ID3V1 = b"TAG" + b"A title".ljust(124, b"\0") + b"\xff"
APE = b"APETAGEX" + COVER[:30_000]
APE_HEADER = struct.pack("<8sIIII8x", b"APETAGEX", 2000, len(COVER), 1, 0xA0000000)


def bare():
    return muxed("mp3", "libmp3lame", options={"write_xing": "0", "id3v2_version": "0"})


@pytest.mark.parametrize("between", [b"", ID3V1, ID3V2, ID3V1 + ID3V2, bytes(5000), APE + ID3V1], ids=len)
@pytest.mark.parametrize("step", [None, 997])
def test_joined_files_give_what_each_gives_alone(between, step):
    parts = ffmpeg_encoded("mp3"), encoded(-SOUND, format="MP3"), ffmpeg_encoded("mp3")
    joined = between.join(parts) + between
    samples, _ = load_audio(Pipe(joined, step)) if step else load(joined)
    np.testing.assert_array_equal(samples, np.concatenate([load(part)[0] for part in parts]))


@pytest.mark.parametrize("tag", [ID3V1, ID3V2], ids=len)
def test_a_tag_between_the_frames_of_a_stream_changes_nothing(tag):
    middle = 40 * 288  # at 96 kbit/s and 48 kHz a frame has 288 bytes
    np.testing.assert_array_equal(load(bare()[:middle] + tag + bare()[middle:])[0], load(bare())[0])


@pytest.mark.parametrize("make", [bare, lambda: encoded(format="MP3")])
@pytest.mark.parametrize(("before", "after"), [(0, 100), (0, 300_000), (3000, 0)])
def test_zeros_around_a_file_change_nothing(make, before, after):
    np.testing.assert_array_equal(load(bytes(before) + make() + bytes(after))[0], load(make())[0])


def test_a_capture_may_start_and_stop_inside_a_frame():
    assert lag(load(bare()[100:-100])[0]) == -1152


@pytest.mark.parametrize("start", [40 * 288, 40 * 288 + 100])
@pytest.mark.parametrize("filling", [bytes(10 * 288), COVER[: 10 * 288]], ids=["zeros", "noise"])
def test_a_hole_in_a_stream_without_timestamps_is_reported(start, filling):
    with pytest.raises(ValueError, match=r"damaged at 0\.9"):
        load(bare()[:start] + filling + bare()[start + len(filling) :])


def test_frames_that_are_missing_or_were_never_downloaded_are_reported():
    whole = muxed("mp3", "libmp3lame")
    for content in whole[: -50 * 288] + whole[-48 * 288 :], whole[: -40 * 288] + bytes(40 * 288):
        with pytest.raises(ValueError, match=r"declares 2\.000 s, holds 1\."):
            load(content)


def test_a_joined_file_that_was_cut_short_or_differs_is_reported():
    whole = ffmpeg_encoded("mp3")
    with pytest.raises(ValueError, match=r"truncated.*joined on at 2\.000 s"):
        load(whole + whole[: len(whole) // 2])
    with pytest.raises(ValueError, match=r"changes at 2\.000 s"):
        load(whole + encoded(sr=SR // 2, format="MP3"))


@pytest.mark.parametrize("between", [bytes(512), ID3V1 + bytes(512), APE_HEADER + COVER], ids=len)
def test_padding_and_tags_between_files_without_a_header_are_passed_over(between):
    np.testing.assert_array_equal(load(bare() + between + bare())[0], load(2 * bare())[0])


def test_files_are_split_at_their_length_headers_and_lose_their_tags():
    file, tag = b"\xff\xfb\x90\0" + bytes(17) + b"Xing\0\0\0\x0f" + b"sound", b"ID3\4\0\0\0\0\0\3tag"
    parts = split_mp3(ByteSource(Pipe(file + tag + file, step=5)), first_frame=0)
    assert [part.read(1000) for part in parts] == [file, file]


@pytest.mark.parametrize(("before", "reach", "is_hole"), [(b"", 9, False), (b"\0", 0, False), (b"\0", 9, True)])
def test_zeros_are_a_hole_if_the_next_frame_needs_earlier_ones(before, reach, is_hole):
    assert follows_hole(memoryview(before + b"\xff\xfb\x90\0" + bytes([reach]))) == is_hole
