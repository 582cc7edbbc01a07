"""What the pages of an Ogg file say that FFmpeg does not pass on (RFC 3533, section 6)."""

import struct
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from bregman_seg.io.audio.byte_source import ByteSource
from bregman_seg.io.audio.timestamps import Frame

_MAGIC = b"OggS\0"
_HEADER = struct.Struct("<5xBqII4xB")
_MAX_PAGE_BYTES = 65307
_CONTINUES_A_PACKET, _ENDS_ITS_STREAM = 1, 4


class _OggPage(NamedTuple):
    flags: int
    granule: int  # the time at which the page ends, in samples
    serial: int  # of its logical stream
    number: int
    n_segments: int


def _page_at(source: ByteSource, position: int | None) -> _OggPage | None:
    header = b"" if position is None else source.peek(position, _HEADER.size)
    return _OggPage(*_HEADER.unpack(header)) if len(header) == _HEADER.size and header.startswith(_MAGIC) else None


def _end_of(page: _OggPage, source: ByteSource, position: int) -> int:
    table = position + _HEADER.size
    return table + page.n_segments + sum(source.peek(table, page.n_segments))


def check_first_page(source: ByteSource, first_read: int | None) -> None:
    """Refuse a file whose first pages of sound FFmpeg skipped as damaged. It would seem merely to start late."""
    position, first = 0, _page_at(source, first_read)
    while first and position < (first_read or 0) and (page := _page_at(source, position)):
        if page.serial == first.serial and page.granule > 0 and not page.flags & _CONTINUES_A_PACKET:
            raise ValueError("it is damaged at 0.000 s")
        position = _end_of(page, source, position)


def last_granule(source: ByteSource, page_position: int | None) -> int | None:
    """Return the time at which the file's last page ends, if it is of the same stream as the page at `page_position`.

    A file that stops inside a page is refused here, since Ogg states no length that would show the loss later.
    """
    if source.size is None:
        return None
    start = max(0, source.size - 2 * _MAX_PAGE_BYTES)
    if (offset := source.peek(start, source.size - start).rfind(_MAGIC)) < 0:
        raise ValueError("it is truncated or damaged: it does not end with an Ogg page")
    if (last := _page_at(source, start + offset)) is None or _end_of(last, source, start + offset) > source.size:
        raise ValueError("it is truncated: its last Ogg page is incomplete")
    page = _page_at(source, page_position)
    return last.granule if page and page.serial == last.serial and last.granule > 0 else None


def retime(frames: Iterable[Frame], source: ByteSource, pre_skip: int) -> Iterator[Frame]:
    """Yield the frames with one timestamp for each page, at its start. Granules count `pre_skip` samples too many.

    A page states only when it ends. It starts where the page before it ended, so a dropout inside it is put at its
    end. But the first page of a capture, and a page that follows a lost one, have no page before them: they are held,
    and timed backwards from the next. The last page of a stream has none after it, and is timed by its own end.
    """
    held: list[Frame] = []
    previous: _OggPage | None = None
    end: int | None = None  # of the latest frame, as FFmpeg times it
    for position, group in groupby(frames, key=attrgetter("position")):
        page = _page_at(source, position)
        is_in_sequence = page is None or (previous is not None and page.number == previous.number + 1)
        is_last = page is not None and page.flags & _ENDS_ITS_STREAM
        for index, (samples, stamp, _) in enumerate(group):
            start = None
            if index == 0:
                start = stamp if previous is None else _nearest(previous.granule, stamp, end)
                yield from _ending_at(held, start)
                held = []
            end = None if stamp is None else stamp + len(samples)
            if is_in_sequence and not is_last:
                yield Frame(samples, start)
            else:
                held.append(Frame(samples, start))
        if page and is_last:
            timed = _ending_at(held, page.granule - pre_skip)
            # Where the decoder leaves the padding of the last frame in, the page seems to start too early.
            is_padded = is_in_sequence and (timed[0].start or 0) < (held[0].start or 0)
            yield from held if is_padded else timed
            held = []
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
