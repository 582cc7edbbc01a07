"""Take apart MP3 files that were joined end to end, so that each is decoded as it would be alone."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from bregman_seg.io.audio.byte_source import ByteSource

_ID3V2 = rb"ID3[\x02-\x04]\0(?P<flags>[\0\x10\x20\x40\x80\xc0])(?P<size>[\0-\x7f]{4})"
_ID3V1 = rb"TAG[^\x01-\x1f]{93}.{32}(?=ID3|\xff[\xe0-\xff]|\0{4})"
_APE = rb"APETAGEX....(?P<size>....).{7}[\xa0\xe0]\0{8}"  # the header of a tag, not its footer
# The first frame of a file holds no sound, but a Xing, Info or VBRI header that states the length.
_LENGTH_HEADERS = rb"Xing\0\0\0[\x01-\x0f]", rb"Info\0\0\0[\x01-\x0f]", rb"VBRI\0\x01"
# Searching for each alone, by its literal start, is several times faster than for all in one pattern.
_MARKERS = [re.compile(pattern, re.DOTALL) for pattern in (_ID3V2, _ID3V1, _APE, *_LENGTH_HEADERS)]
_FRAME_START = re.compile(rb"\xff[\xe0-\xff]..(?:..)?\0{7,32}\Z", re.DOTALL)
_MAX_MARKER_BYTES = 132
_MAX_FRAME_START_BYTES = 38
_READ_BYTES = 1 << 16


def split_mp3(source: ByteSource, first_frame: int) -> Iterator[ByteSource]:
    """Yield the files in `source` as pipes, without the ID3 and APE tags among their frames. Read each before the next.

    `first_frame` is the position of the first frame that FFmpeg takes for sound. If that frame holds the length header,
    then padding before it hid the header from FFmpeg, and so the padding is left out.
    """
    source.position = 0
    opening = source.read(first_frame)
    if re.search(b"|".join(_LENGTH_HEADERS), source.peek(first_frame, _MAX_FRAME_START_BYTES + 8)):
        opening = b""
    pieces = chain([opening], _pieces(source))
    while piece := next(filter(None, pieces), None):
        yield ByteSource(_JoinedFile(piece, pieces))


def follows_hole(packet: memoryview) -> bool:
    """Whether data is missing before the frame in `packet`, which then starts with other bytes than the frame's own.

    Zeros are harmless if they only pad an earlier file. A Layer III frame says how far back in earlier frames its data
    starts, and for the first frame of a file that is 0.
    """
    if packet[0] == 0xFF:
        return False
    frame = bytes(packet).lstrip(b"\0")
    has_checksum = len(frame) > 1 and not frame[1] & 1
    return not frame.startswith(b"\xff") or frame[6 if has_checksum else 4 :][:1] != b"\0"


class _JoinedFile(io.RawIOBase):
    """One of the joined files, as a pipe that gives `first` and then the `pieces` up to the next None."""

    def __init__(self, first: bytes, pieces: Iterator[bytes | None]) -> None:
        self._held, self._pieces = memoryview(first), iter(lambda: next(pieces, None), None)

    def readinto(self, buffer: Any) -> int:
        self._held = self._held or memoryview(next(filter(None, self._pieces), b""))
        size = min(len(buffer), len(self._held))
        buffer[:size], self._held = self._held[:size], self._held[size:]
        return size


def _pieces(source: ByteSource) -> Iterator[bytes | None]:
    """Yield the bytes outside tags, and None before each frame that holds a length header."""
    held, searched = b"", 0
    while True:
        matches = filter(None, (marker.search(held, searched) for marker in _MARKERS))
        if (found := min(matches, key=re.Match.start, default=None)) is None:
            fresh = source.read_some(_READ_BYTES)
            n_ready = max(0, len(held) - _MAX_MARKER_BYTES) if fresh else len(held)  # a marker may be half read
            yield held[:n_ready]
            if not fresh:
                return
            held, searched = held[n_ready:] + fresh, max(0, searched - n_ready)
        elif found[0].startswith((b"ID3", b"TAG", b"APE")):
            yield held[: found.start()]
            end = found.end() + _body_bytes(found)
            source.position += max(0, end - len(held))
            held, searched = held[end:], 0
        elif frame := _FRAME_START.search(held, max(0, found.start() - _MAX_FRAME_START_BYTES), found.start()):
            yield from (held[: frame.start()], None)
            held, searched = held[frame.start() :], found.end() - frame.start()
        else:
            searched = found.end()


def _body_bytes(header: re.Match[bytes]) -> int:
    """Return how much of a tag follows the part that was matched."""
    if not header[0].startswith(b"ID3"):
        return int.from_bytes(header.groupdict().get("size", b""), "little")
    size = sum(byte << shift for byte, shift in zip(header["size"], (21, 14, 7, 0), strict=True))
    return size + (10 if header["flags"] == b"\x10" else 0)  # that flag announces a footer
