"""Timestamps for the sound of an AVI file, which has none but keeps an empty chunk for each frame of a gap."""

from collections.abc import Iterable, Iterator

from bregman_seg.io.audio.byte_source import ByteSource
from bregman_seg.io.audio.decoding import PacketDecoder
from bregman_seg.io.audio.timestamps import Frame

# AVI cannot say that pictures are shown later than they are decoded. FFmpeg delays the sound to match, by up to this
# much, with a gap after its first frame.
_REORDERING_SECONDS = 0.25


def retime(frames: Iterable[Frame], source: ByteSource, decoder: PacketDecoder) -> Iterator[Frame]:
    """Yield the frames with timestamps. The stated length counts every empty chunk, so `decoder.reached` does too."""
    samples_per_chunk = float(decoder.stream.time_base) * decoder.sr
    empty_chunk = b"%02dwb\0\0\0\0" % decoder.stream.index
    start, n_ignored = 0.0, 0.0
    for index, (samples, stamp, position) in enumerate(frames):
        gap = _count_before(source, position, empty_chunk) * samples_per_chunk
        if index == 0:
            start = stamp or 0
        if index <= 1 and gap < _REORDERING_SECONDS * decoder.sr:
            n_ignored += gap
        else:
            start += gap
        yield Frame(samples, round(start))
        start += len(samples)
    decoder.reached = (start + n_ignored) / decoder.sr


def _count_before(source: ByteSource, position: int | None, chunk: bytes) -> int:
    """Return how many copies of `chunk` stand right before the header of the chunk whose data is at `position`."""
    count = 0
    while position and position >= 16 and source.peek(position - 16, 8) == chunk:
        position, count = position - 8, count + 1
    return count
