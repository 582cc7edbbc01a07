"""The sound track of any file that FFmpeg can take apart."""

import os
from collections.abc import Iterator
from itertools import chain
from typing import Any

import av
import numpy as np

# Only formats that hold their own samples: a playlist or an edit list would have FFmpeg open other files, or URLs.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,eac3,flac,flv,ircam,loas,matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,"
    "nistsphere,nut,ogg,shn,sox,tak,tta,voc,w64,wav,wv"
)
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}
# These state their length. For the others FFmpeg guesses it from the bit rate, and a guess proves no loss.
_EXACT_LENGTH = {"aiff", "ape", "flac", "tta", "wv"}
_ROUGH_LENGTH = {"matroska", "mov", "ogg"}
_PADDING_SAMPLES = 4096  # a stated length may count a lossy codec's lead-in and last frame
_CLOCK_DRIFT = 1e-3  # a video is timed by another clock than the one that took its samples
# Where no header states the encoder's delay: LAME's, and the least that any AAC encoder has.
_UNSTATED_DELAY = {"mp3": 1105, "aac": 1024}
_SOX_AIFF_BYTES = 0x7F000000  # the size that SoX writes to a pipe
_MAX_LEAD_SECONDS = 3600
_MAX_OGG_PAGE_BYTES = 65307


class Track:
    """The main sound track of an open file, decoded frame by frame.

    Attributes
    ----------
    n_declared : int or None
        The number of samples that the file states, if it does.
    slack : int
        How many fewer an intact file may give.
    """

    def __init__(self, file: Any) -> None:
        self._container = av.open(file, "r", container_options=_OPTIONS, metadata_errors="replace")
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def _start(self) -> None:
        stream: Any = self._container.streams.best("audio") if self._container.streams.audio else None
        if stream is None or stream.codec_context is None:
            raise ValueError("it has no sound track that can be decoded")
        self._format = self._container.format.name.split(",")[0]
        if stream.codec_context.name == "flac":
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
        seconds = self._declared_seconds(stream)
        frames = self._decode(stream, forgive_tail=self._format == "mp3" and bool(seconds))
        # Only a decoded frame is sure of the rate and channels: HE-AAC doubles those in its header.
        if (first := next(frames, None)) is None:
            raise ValueError("it holds no samples")
        self._frames = chain([first], frames)
        self.sr, self.n_channels = first.sample_rate, first.layout.nb_channels
        picture_start = self._picture_start()
        lead = 0 if picture_start is None or first.time is None else max(0, first.time - picture_start)
        if lead > _MAX_LEAD_SECONDS:
            raise ValueError(f"its sound starts {lead:,.0f} s after its picture; the limit is {_MAX_LEAD_SECONDS} s")
        self._n_lead = round(lead * self.sr)  # silence, so that times are those of the video
        self._n_delay = 0 if stream.start_time else _UNSTATED_DELAY.get(self._format, 0)
        self.n_declared = self._n_lead + round(seconds * self.sr) if seconds else None
        self.slack = 0 if self._format in _EXACT_LENGTH else _PADDING_SAMPLES
        if picture_start is not None:
            self.slack += round(_CLOCK_DRIFT * (self.n_declared or 0))

    def _decode(self, stream: Any, *, forgive_tail: bool) -> Iterator[Any]:
        """Yield the frames. A tag after the last one fails to decode, which is harmless if the length is checked."""
        fault = None
        for packet in self._container.demux(stream):
            try:
                frames = packet.decode()
            except av.InvalidDataError as error:
                if not forgive_tail:
                    raise
                fault, frames = error, []
            if fault and frames:
                raise fault
            yield from frames

    def _declared_seconds(self, stream: Any) -> float | None:
        # An MP3 states its length in the same header as the encoder's delay, which is what moves its start.
        if not (self._format in _EXACT_LENGTH | _ROUGH_LENGTH or (self._format == "mp3" and stream.start_time)):
            return None
        if self._format == "matroska":
            if "DURATION" not in stream.metadata:
                return None
            hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
            return 3600 * hours + 60 * minutes + seconds - float((stream.start_time or 0) * stream.time_base)
        seconds = float((stream.duration or 0) * stream.time_base)
        if self._format == "aiff" and abs(seconds * (stream.bit_rate or 0) / 8 - _SOX_AIFF_BYTES) < 4096:
            return None
        return seconds

    def _picture_start(self) -> float | None:
        starts = [
            float(video.start_time * video.time_base)
            for video in self._container.streams.video
            if video.start_time is not None
            and video.time_base
            and not video.disposition & av.stream.Disposition.attached_pic
        ]
        return min(starts, default=None)

    def __iter__(self) -> Iterator[np.ndarray]:
        """Yield arrays of shape (n_samples, n_channels), in the decoder's own sample type."""
        for start in range(0, self._n_lead, self.sr):
            yield np.zeros((min(self.sr, self._n_lead - start), self.n_channels), np.float32)
        position, next_pts = self._n_lead - self._n_delay, None
        for frame in self._frames:
            if (frame.sample_rate, frame.layout.nb_channels) != (self.sr, self.n_channels):
                raise ValueError(f"its sample rate or number of channels changes at {position / self.sr:.3f} s")
            if self._format == "flac" and frame.pts is not None:  # its parser skips damage without a word
                if next_pts is not None and frame.pts > next_pts:
                    raise ValueError(f"it is damaged at {position / self.sr:.3f} s")
                next_pts = frame.pts + frame.samples
            samples = frame.to_ndarray()
            samples = samples.T if frame.format.is_planar else samples.reshape(-1, self.n_channels)
            if self._format == "mov" and self.n_declared and position < self.n_declared:
                samples = samples[: self.n_declared - position]  # the encoder padded the last frame
            yield samples[max(0, -position) :]
            position += frame.samples

    def close(self) -> None:
        self._container.close()


def check_last_ogg_page(file: Any) -> None:
    """Refuse a seekable Ogg file that stops inside a page. It has no other length than what its last page says."""
    here = file.tell()
    file.seek(max(0, file.seek(0, os.SEEK_END) - _MAX_OGG_PAGE_BYTES))
    _, found, page = file.read().rpartition(b"OggS\0")
    n_parts = sum(page[21:22])  # the header ends with this count, and the size of each part
    if not found or len(page) < 22 + n_parts + sum(page[22 : 22 + n_parts]):
        raise ValueError("it is truncated: its last Ogg page is incomplete")
    file.seek(here)
