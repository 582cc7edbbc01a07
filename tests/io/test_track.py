"""The stages between FFmpeg's demuxer and the reader, each by itself."""

import io
from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest

from bregman_seg.io.audio import avi
from bregman_seg.io.audio.byte_source import ByteSource
from bregman_seg.io.audio.container import open_container, picture_start, stated_end
from bregman_seg.io.audio.decoding import PacketDecoder
from bregman_seg.io.audio.timestamps import Frame
from bregman_seg.io.audio.track import open_tracks
from tests.io.audio_files import SOUND, SR, encoded, ffmpeg_encoded, muxed


def source_of(content):
    return ByteSource(io.BytesIO(content))


def end_of(content):
    with open_container(source := source_of(content)) as (container, _):
        return stated_end(container, container.streams.audio[0], source)


def test_only_a_length_that_the_file_states_counts():
    assert end_of(encoded(format="FLAC")) == (pytest.approx(len(SOUND) / SR), 0, False)
    assert end_of(muxed("matroska", "flac")).of_any_track
    assert end_of(muxed("matroska", "flac", pipe=True)) is None
    assert end_of(muxed("adts", "aac")) is None


def test_a_playlist_is_not_opened():
    with pytest.raises(av.FFmpegError), open_container(source_of(b"ffconcat version 1.0\nfile other.wav\n")):
        pass


@pytest.mark.parametrize(("picture", "start"), [(True, 1.0), (False, None)])
def test_the_first_picture_is_found(picture, start):
    with open_container(source_of(muxed("matroska", "flac", picture=picture, picture_start=1))) as (container, _):
        assert picture_start(container) == start


@pytest.mark.parametrize(("format", "is_timed"), [("matroska", True), ("flac", False)])
def test_frames_after_the_first_have_timestamps_only_where_the_format_stores_them(format, is_timed):
    with open_container(source := source_of(muxed(format, "flac"))) as (container, packets):
        first, *others = decoder = PacketDecoder(container, packets, source)
    assert (decoder.sr, decoder.n_channels, first.start) == (SR, 1, 0)
    assert {frame.start is not None for frame in others} == {is_timed}


def test_joined_mp3_files_are_tracks_of_their_own_length():
    tracks = open_tracks(source_of(2 * ffmpeg_encoded("mp3")))
    assert [sum(map(len, track)) for track in tracks] == [len(SOUND)] * 2


@pytest.mark.parametrize(
    ("n_empty_before", "starts"), [([0, 0, 2], [0, 100, 400]), ([0, 2, 0], [0, 100, 200]), ([0, 3, 0], [0, 400, 500])]
)
def test_empty_avi_chunks_are_a_gap_unless_they_only_delay_the_start(n_empty_before, starts):
    content, frames = bytes(16), []
    for n_empty in n_empty_before:
        content += n_empty * b"00wb\0\0\0\0" + b"00wb\2\0\0\0"
        frames.append(Frame(np.zeros((100, 1)), None, position=len(content)))
        content += b"xx"
    decoder = SimpleNamespace(sr=1000, stream=SimpleNamespace(time_base=Fraction(1, 10), index=0))
    assert [frame.start for frame in avi.retime(frames, source_of(content), decoder)] == starts
    assert decoder.reached == pytest.approx(0.1 * (3 + sum(n_empty_before)))
