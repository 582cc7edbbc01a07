import io
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bregman_seg import load_audio
from bregman_seg.io import RawFormat
from bregman_seg.io.audio.reader import AudioReader
from bregman_seg.io.audio.source import open_audio
from tests.io.audio_files import SOUND, SR, Pipe, encoded, ffmpeg_encoded, lag, load, muxed, patched

STATE_THEIR_LENGTH = "WAV", "RF64", "W64", "CAF", "AU", "NIST", "VOC", "FLAC", "AIFF", "OGG", "MP3"


@pytest.mark.parametrize(
    ("format", "subtype", "endian"),
    [
        *(("WAV", subtype, "FILE") for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE")),
        ("WAV", "PCM_24", "BIG"),
        ("WAVEX", "PCM_24", "FILE"),
        ("RF64", "PCM_16", "FILE"),
        ("FLAC", "PCM_16", "FILE"),
        ("FLAC", "PCM_24", "FILE"),
        ("AIFF", "PCM_24", "FILE"),
        ("AIFF", "PCM_16", "LITTLE"),
        ("AIFF", "PCM_S8", "FILE"),
        ("AIFF", "FLOAT", "FILE"),
        ("W64", "PCM_24", "FILE"),
        ("W64", "DOUBLE", "FILE"),
        ("CAF", "PCM_24", "FILE"),
        ("CAF", "FLOAT", "LITTLE"),
        ("CAF", "ALAC_16", "FILE"),
    ],
)
def test_every_lossless_form_gives_the_same_samples(format, subtype, endian):
    stereo = np.column_stack([SOUND, -SOUND])
    samples, sr = load(
        encoded((stereo * 32768).astype(np.int16) if "PCM" in subtype else stereo, SR, format, subtype, endian=endian)
    )
    assert (sr, samples.dtype) == (SR, np.float32)
    np.testing.assert_allclose(samples, stereo, atol=1e-4 if "ALAC" in subtype else 0, rtol=0)


@pytest.mark.parametrize(
    "make",
    [
        *(lambda format=format: ffmpeg_encoded(format) for format in ("mp3", "m4a", "opus", "webm")),
        lambda: encoded(format="MP3"),
        lambda: encoded(format="OGG"),
        lambda: ffmpeg_encoded("mp3") + b"LYRICSBEGIN" + b"la " * 100,
    ],
)
def test_lossy_forms_keep_their_times(make):
    samples, sr = load(make())
    assert (sr, lag(samples)) == (SR, 0)
    assert abs(len(samples) - len(SOUND)) <= SR / 1000


@pytest.mark.parametrize(("sr", "n_channels", "format"), [(4000, 1, "FLAC"), (384000, 8, "FLAC"), (8000, 70, "WAV")])
def test_rates_and_channels(sr, n_channels, format):
    written = np.random.default_rng(0).integers(-9999, 9999, (3000, n_channels), dtype=np.int16)
    samples, found_sr = load(encoded(written, sr, format), channel=n_channels - 1)
    assert found_sr == sr
    np.testing.assert_array_equal(samples, written[:, -1] / 32768)
    with pytest.raises(ValueError, match=f"no channel {n_channels}"):
        load(encoded(written, sr, format), channel=n_channels)


def test_resampling_keeps_the_sound():
    samples, sr = load(encoded(subtype="FLOAT"), sr=SR // 2)
    assert sr == SR // 2
    np.testing.assert_allclose(samples[100:-100], SOUND[::2][100:-100], atol=0.02)


@pytest.mark.parametrize("name", ["a b é.flac", "100%d.png", "http:x", "-x.mp3", "concat:a|b", "list.m3u8"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(encoded(format="FLAC"))
    assert len(load_audio(name)[0]) == len(SOUND)


@pytest.mark.parametrize(
    "playlist",
    ["ffconcat version 1.0\nfile a.mp3\n", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na.mp3\n#EXT-X-ENDLIST\n"],
)
def test_no_playlist_or_url_is_followed(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.mp3").write_bytes(ffmpeg_encoded("mp3"))
    (tmp_path / "list.m3u8").write_text(playlist)
    with pytest.raises(ValueError, match=r"list\.m3u8: it is not audio"):
        load_audio("list.m3u8")
    with pytest.raises(FileNotFoundError):
        load_audio((tmp_path / "a.mp3").as_uri())


@pytest.mark.parametrize(
    "make",
    [
        *(lambda format=format: encoded(format=format) for format in STATE_THEIR_LENGTH),
        *(lambda format=format: ffmpeg_encoded(format) for format in ("m4a", "opus", "webm")),
        *(lambda format=format: encoded(format=format, subtype="IMA_ADPCM") for format in ("WAV", "W64", "AIFF")),
        lambda: encoded(format="CAF", subtype="ALAC_16"),
        lambda: muxed("sox", "pcm_s32le"),
        lambda: muxed("asf", "wmav2"),
        lambda: muxed("avi", "pcm_s16le", picture=True),
        lambda: muxed("flv", "aac"),
        lambda: muxed("matroska", "flac").replace(b"DURATION", b"DURATI0N"),  # mkvmerge puts that tag last
    ],
)
def test_a_truncated_file_is_reported(tmp_path, make):
    content = make()
    (tmp_path / "cut").write_bytes(content[: len(content) * 3 // 4])
    with pytest.raises(ValueError, match=r"cut: .*(truncated|damaged)"):
        load_audio(tmp_path / "cut")


@pytest.mark.parametrize("states_length", [True, False])
def test_damage_inside_a_flac_is_reported(states_length):
    content = bytearray(encoded(format="FLAC"))
    if not states_length:
        content[22:26] = bytes(4)
        assert len(load(content)[0]) == len(SOUND)
    content[len(content) // 2 : len(content) * 6 // 10] = bytes(len(content) * 6 // 10 - len(content) // 2)
    with pytest.raises(ValueError, match="damaged"):
        load(content)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: b"", "empty"),
        (lambda: b"Dear diary, " * 99, "not audio"),
        (lambda: encoded()[:30], "header is damaged"),
        (lambda: encoded(SOUND[:0]), "no samples"),
        (lambda: encoded(SOUND[:0]) + b"LIST\x04\0\0\0INFO", "no samples"),
        (lambda: encoded(np.append(SOUND[:SR], np.nan), subtype="FLOAT"), r"NaN or infinity, first at 1\.000 s"),
        (lambda: patched(encoded(format="RF64"), 28, "<Q", 4 << 40), "limit of 240"),
        (lambda: patched(encoded(format="RF64"), 28, "<Q", 40 << 30), "limit of 16 GiB"),
        (lambda: patched(encoded(), 16, "<I", 1 << 31), "limit of 64 MiB"),
        (lambda: patched(encoded(), 22, "<H", 0), "0 channels"),
        (lambda: patched(encoded(), 24, "<I", 0), "rate of 0"),
        (lambda: muxed("mp4", None, picture=True), "no sound track"),
    ],
)
def test_bad_files_are_refused_with_the_cause(make, message):
    with pytest.raises(ValueError, match=message):
        load(make())


@pytest.mark.parametrize("format", ["WAV", "FLAC", "OGG", "AIFF", "W64", "CAF", "MP3"])
@given(position=st.integers(0, 120), byte=st.integers(0, 255))
def test_a_spoilt_header_gives_samples_or_a_value_error(format, position, byte):
    try:
        samples, _ = load(patched(encoded(SOUND[:2000], format=format), position, "B", byte))
    except ValueError as error:
        assert str(error).startswith("Cannot")  # noqa: PT017
    else:
        assert len(samples)
        assert np.isfinite(samples).all()


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])  # a crash, SoX, arecord, FFmpeg
def test_an_open_ended_wav_is_read_to_its_end(size):
    content = patched(encoded(), 40, "<I", size)
    with AudioReader(Pipe(content)) as reader:
        assert reader.duration is None
        np.testing.assert_array_equal(np.concatenate(list(reader))[:, 0], load(encoded())[0])


@pytest.mark.parametrize("size", [0, 4000, 0xFFFFFFFF])
def test_a_wav_file_whose_size_was_never_corrected_is_read_whole(size):
    assert len(load(patched(encoded(), 40, "<I", size))[0]) == len(SOUND)


@pytest.mark.parametrize("tail", [b"LIST\0\0\x02\0" + bytes(1 << 17), b"ID3" + bytes(1 << 17), bytes(500)], ids=len)
def test_what_follows_the_samples_is_not_sound(tail):
    assert len(load(encoded() + tail)[0]) == len(SOUND)


@pytest.mark.parametrize("header", [True, False])
@given(step=st.integers(1, 50))
def test_a_pipe_gives_each_sample_as_soon_as_it_is_whole(header, step):
    stereo = SOUND[:100].reshape(-1, 2)
    content = encoded(stereo, format="WAV" if header else "RAW", subtype="PCM_24")
    pipe, blocks = Pipe(content, step), []
    for block in AudioReader(pipe, raw=RawFormat(SR, 2, "s24le")):
        blocks.append(block)
        assert sum(map(len, blocks)) == (pipe.file.tell() - 44 * header) // 6
    np.testing.assert_allclose(np.concatenate(blocks), stereo, atol=1e-6)


@pytest.mark.parametrize("format", ["WAV", "FLAC", "OGG"])
def test_ctrl_c_while_waiting_for_a_pipe_is_not_taken_for_its_end(format):
    class Interrupted(Pipe):
        def readinto(self, buffer):
            if n_bytes := super().readinto(buffer):
                return n_bytes
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load_audio(Interrupted(encoded(format=format)[:-500]))


def test_a_compressed_pipe_is_decoded():
    np.testing.assert_array_equal(load_audio(Pipe(encoded(format="FLAC")))[0], load(encoded(format="FLAC"))[0])


@pytest.mark.parametrize("format", ["WAV", "FLAC"])
def test_memory_does_not_grow_with_the_file(format):
    file = io.BytesIO(encoded(np.zeros(5_000_000, np.int16), format=format))
    tracemalloc.start()
    n_samples = sum(map(len, AudioReader(file)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert n_samples == 5_000_000
    assert peak < 5_000_000


def test_samples_open_like_a_file():
    with open_audio(np.column_stack([0 * SOUND, SOUND]), sr=SR, channel=1) as reader:
        np.testing.assert_array_equal(np.concatenate(list(reader))[:, 0], SOUND)
        assert (reader.sr, reader.n_channels, reader.duration) == (SR, 1, len(SOUND) / SR)
    with pytest.raises(ValueError, match="pass sr"), open_audio(SOUND):
        pass


@pytest.mark.parametrize("format", ["FLAC", "OGG", "MP3"])
@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit, OSError])
def test_what_interrupts_the_reading_of_a_file_is_not_taken_for_its_end(format, error):
    class Failing(io.BytesIO):
        def read1(self, size):
            if size > 1000 and len(self.getvalue()) // 2 < self.tell() < len(self.getvalue()) * 3 // 4:
                raise error
            return super().read1(min(size, 1024))

    with pytest.raises(error):
        load_audio(Failing(encoded(np.tile(SOUND, 12), format=format)))


def test_a_file_is_read_from_where_it_stands():
    (file := io.BytesIO(b"preamble" + ffmpeg_encoded("m4a"))).seek(8)
    np.testing.assert_array_equal(load_audio(file)[0], load(ffmpeg_encoded("m4a"))[0])


def test_tags_in_another_encoding_do_no_harm():
    content = muxed("flac", "flac", title="caf??").replace(b"caf??", b"caf\xe9\xe9")
    assert b"caf\xe9" in content
    assert len(load(content)[0]) == len(SOUND)


def test_eight_planar_channels():
    samples, _ = load(muxed("mp4", "aac", layout="7.1"))
    assert (samples.shape, lag(samples[:, 7])) == ((pytest.approx(len(SOUND), abs=SR // 1000), 8), 0)
