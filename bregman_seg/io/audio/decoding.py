"""Decode the packets of a sound track, and tell damage from the harmless things that also fail to decode."""

import math
from collections.abc import Iterator
from typing import Any

import av
import numpy as np

from bregman_seg.io.audio.byte_source import ByteSource
from bregman_seg.io.audio.container import format_of, has_fragment_after, seconds, stated_end
from bregman_seg.io.audio.mp3 import follows_hole
from bregman_seg.io.audio.timestamps import Frame

# Formats that say when each packet plays. For the others FFmpeg only counts, so a hole would shift what follows.
_TIMESTAMPED = {"amr", "asf", "flv", "matroska", "mov", "mpeg", "mpegts", "mxf", "nut", "ogg"}
_TRANSMITTED = {"amr", "mpeg", "mpegts"}  # made to be received with losses, so a packet without sound is a dropout
_NUMBERED = {"flac", "wv"}  # each frame says which sample it starts at, and none may be missing
_CHECKSUMMED = {"ac3", "ape", "eac3", "flac", "tta", "wv"}
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")
_MAX_FRAME_BYTES = 1 << 14  # this much may be undecodable at the end, because a capture can stop inside a frame
_LAYER_BITS, _LAYER_II = 0b110, 0b100  # in the second byte of an MPEG audio frame


class PacketDecoder:
    """The frames of a container's main sound track. Iterate once.

    `sr`, `n_channels` and `lead_in` are set by the first frame, because a header may be wrong: HE-AAC doubles the rate
    and the channels that it states.
    """

    def __init__(self, container: Any, packets: Iterator[Any], source: ByteSource) -> None:
        self.stream: Any = container.streams.best("audio") if container.streams.audio else None
        if self.stream is None or self.stream.codec_context is None:
            raise ValueError("it has no sound track that can be decoded")
        self.format, self.stated_end = format_of(container), stated_end(container, self.stream, source)
        if self.format in _CHECKSUMMED or self.stream.codec_context.name == "flac":
            self.stream.codec_context.options = {"err_detect": "crccheck+explode"}
        # A fragmented MP4 file has an index before each stretch of samples, and none for the whole.
        self.is_fragmented = self.format == "mov" and not self.stream.frames
        self._packets, self._source = packets, source
        self.sr = self.n_channels = self._n_decoded = 0
        self.lead_in = 0.0  # the seconds left out at the start, because the file states them as the encoder's delay
        self.reached = -math.inf  # the latest time that a packet has shown, in seconds on the container's clock
        self._first_packet: Any = None

    def __iter__(self) -> Iterator[Frame]:
        ticks, following = float(self.stream.time_base), 0
        codec = self.stream.codec_context.name
        is_numbered = self.format in _NUMBERED or (self.format in ("wav", "w64") and codec.startswith("adpcm"))
        for position, frame in self._frames():
            is_first = not self.sr
            if is_first:
                self.sr, self.n_channels = frame.sample_rate, frame.layout.nb_channels
                self.lead_in = max(0.0, seconds(frame.pts, self.stream) - seconds(self._first_packet.pts, self.stream))
            elif frame.sample_rate != self.sr or frame.layout.nb_channels != self.n_channels:
                raise ValueError(f"its sample rate or number of channels changes at {self._time}")
            start = None if frame.pts is None else round(frame.pts * ticks * self.sr)
            if is_numbered and start is not None:
                if start > following and not is_first:
                    raise ValueError(f"it is damaged at {self._time}")
                following = start
            following += frame.samples
            self._n_decoded += frame.samples
            is_timed = is_first or self.format in _TIMESTAMPED
            yield Frame(self._samples(frame), start if is_timed else None, position)

    @property
    def codec(self) -> str:
        """FFmpeg's name for the codec. It may call MPEG Layer II "mp3", so the first frame's header decides."""
        name = self.stream.codec_context.codec.canonical_name
        return "mp2" if name == "mp3" and bytes(self._first_packet)[1] & _LAYER_BITS == _LAYER_II else name

    @property
    def first_position(self) -> int | None:
        """The position of the first packet that could be decoded. It may hold only the lead-in."""
        return self._first_packet.pos

    @property
    def _time(self) -> str:
        return f"{self._n_decoded / (self.sr or 1):.3f} s"

    def _samples(self, frame: Any) -> np.ndarray:
        """Return the frame with shape (n_samples, n_channels)."""
        if frame.format.name != "fltp":
            samples = frame.to_ndarray()
            return samples.T if frame.format.is_planar else samples.reshape(-1, self.n_channels)
        # Nearly every lossy codec gives planes of floats, and this takes half the time of `to_ndarray` and a transpose.
        samples = np.empty((frame.samples, self.n_channels), np.float32)
        for channel, plane in enumerate(frame.planes):
            samples[:, channel] = np.frombuffer(plane, np.float32, len(samples))
        return samples

    def _frames(self) -> Iterator[tuple[int | None, Any]]:
        """Yield PyAV's frames, each with the position of its packet.

        What cannot be decoded is damage if sound follows it. At the end it may be a tag, padding, or the last frame of
        a capture. A capture states no length, and may start inside a frame too.
        """
        codec, last = self.stream.codec_context, None
        # The MP3 decoder passes over zeros before a frame. Without a stated length, nothing would show that hole.
        may_hide_holes = self.format == "mp3" and not self.stated_end
        is_broken, is_in_tag, n_lost_bytes = False, False, 0
        for packet in self._sound_packets():
            try:
                frames = None if may_hide_holes and follows_hole(memoryview(packet)) else codec.decode(packet)
            except av.FFmpegError:
                frames = None
            if frames is None:
                content = bytes(packet).strip(b"\0")
                is_broken, is_in_tag = True, is_in_tag or content.startswith(_TAGS)
                n_lost_bytes += 0 if is_in_tag else len(content)
                continue
            if is_broken and frames:
                if self.format not in _TRANSMITTED and (last is not None or self.stated_end):
                    raise ValueError(f"it is damaged at {self._time}")
                is_broken, is_in_tag, n_lost_bytes = False, False, 0
            if last is None:
                self._first_packet = packet
            last = packet
            for frame in frames:
                yield packet.pos, frame
        self._check_end(last, n_lost_bytes)
        if last is not None:
            for frame in codec.decode(None):
                yield last.pos, frame

    def _check_end(self, last: Any, n_lost_bytes: int) -> None:
        """Refuse a file that lost sound after its `last` good packet. A stated length is checked later, by `Track`."""
        if self.stated_end is None:
            is_short = n_lost_bytes > _MAX_FRAME_BYTES
        else:
            is_short = self.stated_end.of_any_track and n_lost_bytes > 0
        end = None if last is None or last.pts is None else last.pts + (last.duration or 0)
        if end is not None and self.format == "voc":  # each block states its size, though the file does not
            is_short = last.is_corrupt
        if is_short:
            raise ValueError(f"it is truncated or damaged: its sound ends too early, at {self._time}")
        if end is not None and self.format in _TIMESTAMPED:
            self.reached = max(self.reached, seconds(end, last))

    def _sound_packets(self) -> Iterator[Any]:
        """Yield the packets of the sound. If the stated end may be another track's, let those advance `reached`."""
        index, watches_others = self.stream.index, self.stated_end and self.stated_end.of_any_track
        previous: dict[int, int] = {}
        furthest = 0
        try:
            for packet in self._packets:
                if self.is_fragmented:
                    furthest = max(furthest, packet.pos or 0)
                if packet.stream_index == index:
                    if packet.size:  # an empty one would end the decoding
                        yield packet
                elif watches_others and packet.pts is not None:
                    ticks = packet.duration or packet.pts - previous.get(packet.stream_index, packet.pts)
                    self.reached = max(self.reached, seconds(packet.pts + ticks, packet))
                    previous[packet.stream_index] = packet.pts
        except av.FFmpegError:
            # A demuxer can stumble over a tag or padding after the last packet. With more to read, sound is lost.
            if not self.stated_end and self._source.peek(self._source.position, 1):
                raise
        # FFmpeg takes a broken fragment for the end, and the stated length is only that of the fragments before it.
        if self.is_fragmented and has_fragment_after(self._source, furthest):
            raise ValueError(f"it is damaged at {self._time}")
