import io
import re
import struct

import numpy as np
import pytest

from bregman_seg import load_audio
from bregman_seg.io import AudioReader
from bregman_seg.io.audio.byte_source import ByteSource
from bregman_seg.io.audio.ogg import last_granule
from tests.io.audio_files import SOUND, SR, Pipe, encoded, lag, load, muxed

NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, 6 * SR).astype(np.float32)
CODECS = {
    "vorbis": lambda: encoded(NOISE, format="OGG"),
    "opus": lambda: muxed("ogg", "libopus", sound=NOISE),
    "flac": lambda: muxed("ogg", "flac", sound=NOISE),
}


def pages(content):
    return re.split(b"(?=OggS\0)", content)[1:]


def n_headers(content):
    return sum(not any(page[6:14]) for page in pages(content))


def edited(page, offset, layout, value):
    """Return `page` with another value in a field, and the checksum that goes with it."""
    page, checksum = bytearray(page), 0
    struct.pack_into(layout, page, offset, value)
    page[22:26] = bytes(4)
    for byte in page:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = (checksum << 1) ^ (0x104C11DB7 if checksum >> 31 else 0)
    struct.pack_into("<I", page, 22, checksum)
    return bytes(page)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("from_pipe", [False, True])
def test_a_capture_starts_at_its_first_page(codec, from_pipe):
    whole = CODECS[codec]()
    first = n_headers(whole)
    capture = b"".join(pages(whole)[:first] + pages(whole)[first + 2 :])
    samples, _ = load_audio(Pipe(capture)) if from_pipe else load(capture)
    (granule,) = struct.unpack_from("<q", pages(whole)[first + 1], 6)
    assert len(samples) == pytest.approx(len(NOISE) - granule, abs=1024)
    np.testing.assert_allclose(samples[-SR:], load(whole)[0][-SR:], atol=1e-3)


def test_a_capture_from_weeks_into_a_stream_declares_its_own_length():
    with AudioReader(io.BytesIO(muxed("ogg", "libopus", sound_start=1000 * 3600 * SR))) as reader:
        assert reader.duration == pytest.approx(len(SOUND) / SR, abs=0.001)
        assert lag(np.concatenate(list(reader))[:, 0]) == 0


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("spoil", [lambda page: b"", lambda page: page[:-99] + bytes(99)], ids=["lost", "garbled"])
def test_a_page_that_is_lost_is_silence_in_its_place(codec, spoil):
    whole = CODECS[codec]()
    parts, lost = pages(whole), n_headers(whole) + 2
    start, end = (struct.unpack_from("<q", parts[index], 6)[0] for index in (lost - 1, lost))
    parts[lost] = spoil(parts[lost])
    samples, expected = load(b"".join(parts))[0], load(whole)[0]
    assert not samples[start + 2048 : end - 2048].any()
    np.testing.assert_array_equal(samples[: start - 2048], expected[: start - 2048])
    np.testing.assert_allclose(samples[end + SR // 5 :], expected[end + SR // 5 :], atol=0.01)


@pytest.mark.parametrize("codec", ["libopus", "flac"])
def test_the_sound_before_a_dropout_keeps_its_time(codec):
    samples, _ = load(muxed("ogg", codec, sound=NOISE, retime=lambda time: None if 2.6 < time / SR < 3.6 else time))
    expected = load(muxed("ogg", codec, sound=NOISE))[0]
    np.testing.assert_array_equal(samples[: int(2.5 * SR)], expected[: int(2.5 * SR)])
    np.testing.assert_allclose(samples[4 * SR :], expected[4 * SR :], atol=0.01)


def test_a_long_pre_skip_is_no_damage():
    head, *rest = pages(whole := CODECS["opus"]())
    (usual,) = struct.unpack_from("<H", head, offset := head.index(b"OpusHead") + 10)
    samples, _ = load(b"".join([edited(head, offset, "<H", 30000), *rest]))
    np.testing.assert_array_equal(samples, load(whole)[0][30000 - usual :])


@pytest.mark.parametrize("codec", ["vorbis", "opus"])
def test_chained_files_play_one_after_the_other(codec):
    one = load(CODECS[codec]())[0]
    samples, _ = load(CODECS[codec]() + CODECS[codec]())
    assert len(samples) == pytest.approx(2 * len(one), abs=1024)
    np.testing.assert_array_equal(samples[: len(one) - 1024], one[:-1024])


@pytest.mark.parametrize("codec", CODECS)
def test_the_last_page_keeps_its_time_after_a_lost_one(codec):
    parts = pages(whole := CODECS[codec]())
    samples, expected = load(b"".join(parts[:-2] + parts[-1:]))[0], load(whole)[0]
    assert len(samples) == len(expected)
    assert samples[-100:].any()


@pytest.mark.parametrize("codec", ["libopus", "flac"])
def test_a_dropout_in_the_last_page_is_no_damage(codec):
    sound = NOISE[: 296 * 960 - 312]  # it fills Opus's last frame, whose padding could not be told from the gap
    samples, _ = load(muxed("ogg", codec, sound=sound, retime=lambda time: None if 5.3 < time / SR < 5.5 else time))
    np.testing.assert_allclose(samples[-4000:], load(muxed("ogg", codec, sound=sound))[0][-4000:], atol=0.01)


@pytest.mark.parametrize("codec", CODECS)
def test_a_garbled_first_page_is_not_taken_for_a_late_start(codec):
    parts = pages(whole := CODECS[codec]())
    parts[n_headers(whole)] = parts[n_headers(whole)][:-99] + bytes(99)
    with pytest.raises(ValueError, match=r"damaged at 0\.000 s"):
        load(b"".join(parts))


def test_the_last_page_states_the_length_and_must_be_whole():
    content = encoded(format="OGG")
    assert last_granule(ByteSource(io.BytesIO(content)), 0) == len(SOUND)
    assert last_granule(ByteSource(Pipe(content)), 0) is None
    with pytest.raises(ValueError, match="last Ogg page is incomplete"):
        last_granule(ByteSource(io.BytesIO(content[:-1])), 0)
