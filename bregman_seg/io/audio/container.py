"""FFmpeg's demuxers, reading from a `ByteSource`, and what a container says about time."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, NamedTuple

import av

from bregman_seg.io.audio.byte_source import ByteSource
from bregman_seg.io.audio.callbacks import Guard

# Only formats that hold their own samples: a playlist or an edit list would have FFmpeg open other files, or URLs.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,eac3,flac,flv,ircam,loas,matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,"
    "nistsphere,nut,ogg,shn,sox,tak,tta,voc,w64,wav,wv"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
# In a file, let FFmpeg search its whole probe of 5 MB for the first picture. On a pipe that would delay the sound.
_FILE_OPTIONS = _OPTIONS | {"analyzeduration": str(3600 * av.time_base)}
# PyAV 18, the last for Python 3.11, refuses a file whose tags are not UTF-8 unless it is told otherwise.
_TAG_OPTIONS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}

_SIZE_IN_BYTES = {"aiff", "caf", "w64", "wav"}  # `read_header` finds the size of these, and `AudioReader` checks it
_ONE_LENGTH_FOR_ALL_TRACKS = {"asf", "flv", "matroska"}
# How Matroska and FLV say that they were written to a pipe. Any duration is then only what the writer expected.
_UNKNOWN_SIZE = re.compile(rb"\x18\x53\x80\x67(\x01\xff{7}|\xff)|filesize\0{9}")
_MP4_FRAGMENT = b"moof\0\0\0\x10mfhd"
_SEARCH_BYTES = 1 << 20
_AVI_UNKNOWN_FRAMES = 1 << 30  # what FFmpeg states when it writes to a pipe
_MP3_FRAME_SECONDS = 0.024  # the shortest frame that the format allows
_PADDING_SAMPLES = 4096  # a stated length may count a lossy codec's lead-in and last frame
# Formats that are more exact. An MP3 may count the frame that holds its header, and AVI a last frame that is not whole.
_SLACK_SAMPLES = {"mp3": 1152, "mxf": 1152, "avi": 2048} | dict.fromkeys(
    ("ape", "au", "flac", "nistsphere", "tta", "wv"), 0
)


class StatedEnd(NamedTuple):
    """When a container says that it ends."""

    seconds: float  # on the container's clock
    slack: int = _PADDING_SAMPLES  # how many samples earlier an intact file may end
    of_any_track: bool = False  # whether this is the end of the longest track, which need not be the sound


@contextmanager
def open_container(source: ByteSource, *, as_mp3: bool = False) -> Iterator[tuple[Any, Iterator[Any]]]:
    """Yield a PyAV container and its packets. An exception from reading `source` passes through FFmpeg unchanged.

    FFmpeg is not told the name, so only the content decides how a file is read. Nor is it told the size, from which it
    would guess a length, or shorten the stated one: any length that it gives is then one that the file states.
    """

    def seek(offset: int, whence: int) -> int:
        if whence == os.SEEK_END:
            # The MP3 demuxer takes a failure for a huge size, and then distrusts the header. It is told of one byte.
            return 0 if as_mp3 else -1
        source.position = offset
        return offset

    guard = Guard()
    file = SimpleNamespace(read=guard.wrap(source.read_some, b""))
    if source.size is not None or as_mp3:
        file.seek, file.tell = guard.wrap(seek, -1), guard.wrap(lambda: source.position, -1)
    options = _OPTIONS if source.size is None else _FILE_OPTIONS

    def packets() -> Iterator[Any]:
        with guard:
            yield from container.demux()

    source.position = 0
    with guard:
        container = av.open(file, "r", "mp3" if as_mp3 else None, container_options=options, **_TAG_OPTIONS)
    with container:
        yield container, packets()


def format_of(container: Any) -> str:
    """Return the first of FFmpeg's names for the format."""
    return container.format.name.split(",")[0]


def has_fragment_after(source: ByteSource, position: int) -> bool:
    """Whether an MP4 file has the start of a fragment after `position`."""
    starts = range(position, source.size or 0, _SEARCH_BYTES)
    return any(_MP4_FRAGMENT in source.peek(start, _SEARCH_BYTES + len(_MP4_FRAGMENT)) for start in starts)


def seconds(ticks: int | None, stream: Any) -> float:
    """Return a timestamp or a duration of `stream` in seconds; 0 if there is none."""
    return ticks * float(stream.time_base) if ticks else 0.0


def picture_start(container: Any) -> float | None:
    """Return the time of the first picture, if there is a moving one."""
    starts = [
        seconds(video.start_time, video)
        for video in container.streams.video
        if video.start_time is not None and not video.disposition & av.stream.Disposition.attached_pic
    ]
    return min(starts, default=None)


def stated_end(container: Any, stream: Any, source: ByteSource) -> StatedEnd | None:
    """Return when the sound `stream`, or else the whole file, is stated to end."""
    format = format_of(container)
    if format in _ONE_LENGTH_FOR_ALL_TRACKS:
        if _UNKNOWN_SIZE.search(source.peek(0, min(source.position, 1024))):
            return None
        end = seconds(stream.duration, stream) if format == "asf" else (container.duration or 0) / av.time_base
        return StatedEnd(end, of_any_track=True) if end else None
    ticks = stream.frames % _AVI_UNKNOWN_FRAMES if format == "avi" else stream.duration
    if format in _SIZE_IN_BYTES or not ticks:
        return None
    if format == "mp3" and seconds(ticks, stream) < _MP3_FRAME_SECONDS:  # FFmpeg guessed it from the false size
        return None
    slack = _SLACK_SAMPLES.get(format, _PADDING_SAMPLES)
    return StatedEnd(seconds(stream.start_time, stream) + seconds(ticks, stream), slack)
