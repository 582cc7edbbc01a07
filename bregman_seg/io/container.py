"""The sound track of any file that FFmpeg can take apart."""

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
_ROUGH_LENGTH = {"caf", "matroska", "mov", "ogg"}
_PADDING_SAMPLES = 4096  # a stated length may count a lossy codec's lead-in and last frame
_MAX_LEAD_SECONDS = 3600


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
        if self._format == "flac":
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
        # Only a decoded frame is sure of the rate and channels: HE-AAC doubles those in its header.
        frames = self._container.decode(stream)
        first: Any = next(frames, None)
        if first is None:
            raise ValueError("it holds no samples")
        self._frames: Iterator[Any] = chain([first], frames)
        self.sr, self.n_channels = first.sample_rate, first.layout.nb_channels
        self._n_lead = round(self._lead_seconds(first) * self.sr)
        seconds = self._declared_seconds(stream)
        self.n_declared = self._n_lead + round(seconds * self.sr) if seconds else None
        self.slack = 0 if self._format in _EXACT_LENGTH else _PADDING_SAMPLES

    def _declared_seconds(self, stream: Any) -> float | None:
        # An MP3 states its length in the same header as the encoder's delay, which is what moves its start.
        if not (self._format in _EXACT_LENGTH | _ROUGH_LENGTH or (self._format == "mp3" and stream.start_time)):
            return None
        if self._format != "matroska":
            return stream.duration and float(stream.duration * stream.time_base)
        if "DURATION" not in stream.metadata:
            return None
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + seconds - float((stream.start_time or 0) * stream.time_base)

    def _lead_seconds(self, first: Any) -> float:
        """How long the picture runs before the sound starts, so that times are those of the video."""
        starts = [
            float(video.start_time * video.time_base)
            for video in self._container.streams.video
            if video.start_time is not None
            and video.time_base
            and not video.disposition & av.stream.Disposition.attached_pic
        ]
        lead = max(0, first.time - min(starts)) if starts and first.time is not None else 0
        if lead > _MAX_LEAD_SECONDS:
            raise ValueError(
                f"its sound starts {lead:,.0f} s after its picture, past the limit of {_MAX_LEAD_SECONDS} s"
            )
        return lead

    def __iter__(self) -> Iterator[np.ndarray]:
        """Yield arrays of shape (n_samples, n_channels), in the decoder's own sample type."""
        for start in range(0, self._n_lead, self.sr):
            yield np.zeros((min(self.sr, self._n_lead - start), self.n_channels), np.float32)
        n_samples = self._n_lead
        for frame in self._frames:
            if (frame.sample_rate, frame.layout.nb_channels) != (self.sr, self.n_channels):
                raise ValueError(f"its sample rate or number of channels changes at {n_samples / self.sr:.3f} s")
            samples = frame.to_ndarray()
            samples = samples.T if frame.format.is_planar else samples.reshape(-1, self.n_channels)
            if self._format == "mov" and self.n_declared and n_samples < self.n_declared:
                samples = samples[: self.n_declared - n_samples]  # the encoder padded the last frame
            n_samples += len(samples)
            yield samples

    def close(self) -> None:
        self._container.close()
