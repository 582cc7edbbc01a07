import io
import struct

import numpy as np
import pytest

from bregman_seg import load_audio
from bregman_seg.io import AudioReader, RawFormat
from bregman_seg.io.audio.byte_source import ByteSource
from bregman_seg.io.audio.headers import Header, read_header
from bregman_seg.io.audio.pcm import decode_pcm
from tests.io.audio_files import SOUND, SR, Pipe, encoded, load, muxed, patched

SAMPLES = (SOUND * 32768).astype(np.int16)


def both_ways(content):
    """Return the samples, which must be the same from a file and from a pipe."""
    samples, sr = load(content)
    np.testing.assert_array_equal(load_audio(Pipe(content))[0], samples)
    assert sr == SR
    return samples


def in_four_bytes(words):
    data = words.astype("<u4").tobytes()
    fields = b"RIFF", 36 + len(data), b"WAVEfmt ", 16, 1, 1, SR, 4 * SR, 4, 24, b"data", len(data)
    return struct.pack("<4sI8sIHHIIHH4sI", *fields) + data


@pytest.mark.parametrize(
    ("format", "codec"),
    [
        ("aiff", "pcm_s16be"), ("aiff", "pcm_f32be"), ("w64", "pcm_s24le"), ("caf", "pcm_s16le"), ("au", "pcm_s16be"),
        ("sox", "pcm_s32le"), ("wav", "pcm_s16le"),
    ],
)  # fmt: skip
def test_what_ffmpeg_writes_to_a_pipe_is_whole(format, codec):
    np.testing.assert_array_equal(both_ways(muxed(format, codec, pipe=True))[: len(SOUND)], SOUND)


def test_the_size_that_sox_states_in_a_piped_aiff_is_no_length():
    content = encoded(SAMPLES, format="AIFF")
    np.testing.assert_array_equal(both_ways(patched(content, content.index(b"SSND") + 4, ">I", 0x7F000008)), SOUND)


@pytest.mark.parametrize("format", ["W64", "CAF"])
@pytest.mark.parametrize("was_killed", [False, True])
def test_the_headers_that_libsndfile_repeats_on_a_pipe_are_not_sound(format, was_killed):
    header, data = encoded(SAMPLES[:0], format=format), SAMPLES.astype("<i2" if format == "W64" else ">i2").tobytes()
    np.testing.assert_array_equal(both_ways(2 * header + data + (b"" if was_killed else header)), SOUND)


@pytest.mark.parametrize("size", [None, 0x7FFFF000])
def test_a_big_endian_wav_file(size):
    content = encoded(SAMPLES, endian="BIG")
    content = (
        content + b"LIST" + struct.pack(">I", 1 << 17) + bytes(1 << 17)
        if size is None
        else patched(content, 40, ">I", size)
    )
    np.testing.assert_array_equal(both_ways(content), SOUND)


@pytest.mark.parametrize("mask", [0xFFFFFFFF, 0xFFFFFF], ids=["sign-extended", "zero-padded"])
@pytest.mark.parametrize("gain", [1, 1 / 1024])
def test_24_bits_in_the_low_bytes_of_four_as_arecord_writes_them(mask, gain):
    words = (gain * SOUND * 2**23).astype(np.int64) & mask
    np.testing.assert_array_equal(both_ways(in_four_bytes(words)), gain * SOUND)
    with AudioReader(Pipe(in_four_bytes(words)[44:]), raw=RawFormat(SR, 1, "s24_32le")) as reader:
        np.testing.assert_array_equal(np.concatenate(list(reader))[:, 0], gain * SOUND)


def test_24_bits_in_the_high_bytes_of_four_even_after_silence():
    sound = np.append(np.zeros(SR, np.float32), SOUND)
    np.testing.assert_array_equal(load(in_four_bytes((sound * 2**31).astype(np.int64)))[0], sound)


@pytest.mark.parametrize(("format", "subtype"), [("WAV", None), ("AIFF", None), ("CAF", None), ("W64", "IMA_ADPCM")])
def test_a_pipe_that_ends_before_its_stated_length_is_reported(format, subtype):
    with pytest.raises(ValueError, match="truncated"):
        load_audio(Pipe(encoded(format=format, subtype=subtype)[:-5000]))


def test_a_header_leaves_the_source_at_the_first_sample():
    source = ByteSource(io.BytesIO(content := encoded(subtype="PCM_24")[:44] + bytes(3 * len(SOUND))))
    assert read_header(source) == Header(RawFormat(SR, 1, "s24le"), 3 * len(SOUND))
    assert source.position == len(content) - 3 * len(SOUND)
    assert read_header(ByteSource(io.BytesIO(encoded(format="FLAC")))) is None


def test_pcm_is_given_in_whole_frames_and_without_the_trailer():
    samples = np.arange(8, dtype="<i2").reshape(4, 2)
    source = ByteSource(Pipe(samples.tobytes() + b"trailer!", step=3))
    blocks = decode_pcm(source, RawFormat(SR, 2), None, trailer=b"trailer!")
    assert np.array_equal(np.concatenate(list(blocks)), samples)
