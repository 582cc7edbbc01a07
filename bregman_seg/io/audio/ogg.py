"""What the pages of an Ogg file say that FFmpeg does not pass on (RFC 3533, section 6)."""

import struct
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from bregman_seg.io.audio.byte_source import ByteSource
from bregman_seg.io.audio.decoding import Decoded
from bregman_seg.io.audio.timestamps import Frame

_MAGIC = b"OggS\0"
_HEADER = struct.Struct("<6xqII4xB")
_MAX_PAGE_BYTES = 65307


class _Page(NamedTuple):
    granule: int  # the time at which the page ends, in samples
    serial: int  # of its logical stream
    number: int
    n_segments: int


def _page_at(source: ByteSource, position: int | None) -> _Page | None:
    header = b"" if position is None else source.peek(position, _HEADER.size)
    return _Page(*_HEADER.unpack(header)) if len(header) == _HEADER.size and header.startswith(_MAGIC) else None


def last_granule(source: ByteSource, page_position: int | None) -> int | None:
    """Return when the stream that has a page at `page_position` ends, if it has the last page of a file.

    A file that stops inside a page is refused. It has no other length than what its last page says.
    """
    if source.size is None:
        return None
    start = max(0, source.size - 2 * _MAX_PAGE_BYTES)
    if (offset := source.peek(start, source.size - start).rfind(_MAGIC)) < 0:
        raise ValueError("it is truncated or damaged: it does not end with an Ogg page")
    last, body = _page_at(source, start + offset), start + offset + _HEADER.size
    if last is None or body + last.n_segments + sum(source.peek(body, last.n_segments)) > source.size:
        raise ValueError("it is truncated: its last Ogg page is incomplete")
    page = _page_at(source, page_position)
    return last.granule if page and page.serial == last.serial and last.granule > 0 else None


def retime(decoded: Iterable[Decoded], source: ByteSource) -> Iterator[Frame]:
    """Yield the frames with one timestamp for each page, at its start.

    A page states only when it ends. It starts where the page before it ended, so a dropout lies at its end, which is
    where FFmpeg's writer puts one. But the first page of a capture, and a page that follows a lost one, have no page
    before them: they are held, and timed backwards from the next.
    """
    held: list[Frame] = []
    previous: _Page | None = None
    end: int | None = None  # of the latest frame, as FFmpeg times it
    for position, group in groupby(decoded, key=attrgetter("position")):
        page = _page_at(source, position)
        is_in_sequence = page is None or (previous is not None and page.number == previous.number + 1)
        for index, (_, (samples, stamp)) in enumerate(group):
            start = None
            if not index:
                start = stamp if previous is None else _nearest(previous.granule, stamp, end)
                yield from _ending_at(held, start)
                held = []
            end = None if stamp is None else stamp + len(samples)
            if is_in_sequence:
                yield Frame(samples, start)
            else:
                held.append(Frame(samples, stamp))
        previous = page
    yield from held


def _nearest(granule: int, *times: int | None) -> int | None:
    """Return the time that agrees best with `granule`. FFmpeg times some codecs' pages forwards, and some backwards."""
    return min((time for time in times if time is not None), key=lambda time: abs(time - granule), default=None)


def _ending_at(frames: list[Frame], end: int | None) -> list[Frame]:
    if end is None or not frames:
        return frames
    first = Frame(frames[0].samples, end - sum(len(frame.samples) for frame in frames))
    return [first, *(Frame(frame.samples, None) for frame in frames[1:])]
