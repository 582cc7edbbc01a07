"""The sound track of any file that FFmpeg can take apart, on its timeline and checked against its stated length."""

from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from bregman_seg.io.audio import avi, ogg
from bregman_seg.io.audio.byte_source import ByteSource
from bregman_seg.io.audio.container import StatedEnd, format_of, open_container, picture_start, seconds
from bregman_seg.io.audio.decoding import PacketDecoder
from bregman_seg.io.audio.mp3 import split_mp3
from bregman_seg.io.audio.timestamps import TOLERANCE_SECONDS, Frame, place

# The encoder's delay in samples, where nothing states it: LAME's, the least that any AAC encoder has, and those that
# the filter banks of MPEG Layer II and AC-3 imply.
_USUAL_DELAY = {"mp3": 1105, "aac": 1024, "mp2": 481, "ac3": 256, "eac3": 256}
_VORBIS_TOLERANCE_SECONDS = 0.015  # writers disagree on where in its window a packet starts
_PIPE_HISTORY_BYTES = 1 << 22  # FFmpeg reads ahead of the Ogg page whose header is looked up


def open_tracks(source: ByteSource) -> Generator["Track", None, None]:
    """Yield the sound track of `source`; or, for MP3 files that were joined, that of each in turn."""
    with open_container(source) as (container, packets):
        if format_of(container) != "mp3":
            yield Track(container, packets, source)
            return
        first_frame = next(packets).pos or 0
    for part in split_mp3(source, first_frame):
        with open_container(part, as_mp3=True) as (container, packets):
            source.history = 0
            yield Track(container, packets, part)


def samples_of(first: "Track", others: Iterable["Track"]) -> Iterator[np.ndarray]:
    """Yield the samples of the tracks, one after the other."""
    yield from first
    n_samples = first.n_given
    for track in others:
        if (track.sr, track.n_channels) != (first.sr, first.n_channels):
            raise ValueError(f"its sample rate or number of channels changes at {n_samples / first.sr:.3f} s")
        try:
            yield from track
        except ValueError as error:
            raise ValueError(f"{error}, in the file that was joined on at {n_samples / first.sr:.3f} s") from error
        n_samples += track.n_given


class Track:
    """The main sound track of a container. Iterating gives arrays of shape (n_samples, n_channels), once through.

    Time 0 is the first picture, or else the first sample after the encoder's delay. The arrays have the decoder's own
    sample type. `duration` is the seconds from time 0 to the end that the file states, or None if it states none.
    """

    def __init__(self, container: Any, packets: Iterator[Any], source: ByteSource) -> None:
        source.history = _PIPE_HISTORY_BYTES
        decoder = self._decoder = PacketDecoder(container, packets, source)
        decoded = iter(decoder)
        if (first := next(decoded, None)) is None:
            may_need_seeking = decoder.format == "mov" and source.size is None
            hint = "; an MP4 file whose index comes last cannot be read from a pipe" if may_need_seeking else ""
            raise ValueError(f"it holds no samples{hint}")
        frames: Iterator[Frame] = chain([first], decoded)
        self.sr, self.n_channels = decoder.sr, decoder.n_channels
        self.n_given = 0  # how many samples iterating has given
        stream, self._end = decoder.stream, decoder.stated_end
        if decoder.format == "ogg":
            ogg.check_first_page(source, decoder.first_position)
            granule = ogg.last_granule(source, decoder.first_position)
            pre_skip = decoder.lead_in if decoder.codec == "opus" else 0  # Opus counts its lead-in in the granules
            self._end = None if granule is None else StatedEnd(seconds(granule, stream) - pre_skip)
            frames = ogg.retime(frames, source, round(pre_skip * self.sr))
        elif decoder.format == "avi":
            frames = avi.retime(frames, source, decoder)
        samples, start, _ = next(frames)
        if start is None:
            start = round(seconds(stream.start_time, stream) * self.sr)
        self._frames = chain([Frame(samples, start)], frames)

        self._tolerance = _VORBIS_TOLERANCE_SECONDS if decoder.codec == "vorbis" else TOLERANCE_SECONDS
        self._origin = start  # time 0, in samples on the container's clock
        if (picture := picture_start(container)) is not None:
            self._origin = round(picture * self.sr)
        elif not decoder.lead_in and (decoder.format != "mov" or decoder.is_fragmented):  # a plain MP4 states it
            self._origin += _USUAL_DELAY.get(decoder.codec, 0)
        self.duration = None if self._end is None else max(0.0, self._end.seconds - self._origin / self.sr)

    def __iter__(self) -> Iterator[np.ndarray]:
        pieces = place(self._frames, self._origin, self.sr, self._tolerance)
        if self._decoder.format == "mov" and self.duration:
            pieces = _without_padding(pieces, round(self.duration * self.sr))
        for samples in pieces:
            self.n_given += len(samples)
            yield samples
        if self._end and self.duration:
            self._check_complete(self.duration, self._end)

    def _check_complete(self, duration: float, end: StatedEnd) -> None:
        held = max(self.n_given / self.sr, self._decoder.reached - self._origin / self.sr)
        missing = duration - held - (self._decoder.lead_in if end.of_any_track else 0)  # Matroska counts the lead-in
        if round(missing * self.sr) > end.slack:
            raise ValueError(f"it is truncated or damaged: it declares {duration:.3f} s, holds {held:.3f} s")


def _without_padding(pieces: Iterable[np.ndarray], n_samples: int) -> Iterator[np.ndarray]:
    """Cut the last piece to the stated length, where an encoder filled it up. A file that goes on is left whole."""
    n_given, rest = 0, None
    for samples in pieces:
        if rest is not None:
            yield rest
            rest = None
        if n_given < n_samples < n_given + len(samples):
            rest = samples[n_samples - n_given :]
        yield samples if rest is None else samples[: n_samples - n_given]
        n_given += len(samples)
