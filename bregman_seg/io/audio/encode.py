"""Write audio: any blocks, or a recording with clicks."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import av
import numpy as np

from bregman_seg.io.atomic import atomic_write
from bregman_seg.io.audio.callbacks import Guard
from bregman_seg.io.audio.source import open_audio
from bregman_seg.parameters import check_option
from bregman_seg.segmentation import check_onsets

# Container and codec. WAV holds floats, so that no decoded sample is rounded or clipped.
AUDIO_FORMATS = {
    "wav": ("wav", "pcm_f32le"),
    "flac": ("flac", "flac"),
    "mp3": ("mp3", "libmp3lame"),
    "m4a": ("ipod", "aac"),
    "ogg": ("ogg", "libopus"),
    "opus": ("ogg", "libopus"),
    "webm": ("webm", "libopus"),
}
_CLICK_SECONDS = 0.02
_CLICK_HZ = 2000


def audio_format(path: Any) -> str:
    """Return the format that the extension of `path` asks for."""
    return check_option(Path(path).suffix[1:].lower(), f"The extension of {path}", AUDIO_FORMATS)


def encode_audio(
    blocks: Iterable[np.ndarray],
    sr: float,
    file: Any,
    *,
    format: str = "wav",
    bit_rate: int | None = None,
    tags: dict[str, str] | None = None,
) -> None:
    """Encode blocks of samples into an open binary file, in bounded memory.

    Parameters
    ----------
    blocks : iterable of ndarray of shape (n_samples, n_channels)
        Floats with a full scale of 1.
    sr : float
        Their sample rate, in Hz.
    file : binary file
        It must be seekable for the header to state the length.
    format : {"wav", "flac", "mp3", "m4a", "ogg", "opus", "webm"}, default="wav"
        The lossy ones get the nearest rate that they allow, and more than two channels are mixed into one.
    bit_rate : int, optional
        Bits per second, for a lossy format.
    tags : dict of str, optional
        Text to store in the file, under FFmpeg's names, such as "title" and "comment".

    Examples
    --------
    >>> from io import BytesIO
    >>> encode_audio([np.zeros((800, 1))], 8000, file := BytesIO(), format="flac")
    >>> file.getvalue()[:4]
    b'fLaC'
    """
    muxer, codec = AUDIO_FORMATS[check_option(format, "format", AUDIO_FORMATS)]
    rates = av.Codec(codec, "w").audio_rates or [round(sr)]
    rate = min((rate for rate in rates if rate >= sr), default=max(rates))
    stream: Any = None
    n_written = 0
    guard, options = Guard(), {"rf64": "auto"} if muxer == "wav" else {}
    target = SimpleNamespace(write=guard.wrap(file.write, None))
    if hasattr(file, "seekable") and file.seekable():
        target.seek, target.tell = guard.wrap(file.seek, -1), guard.wrap(file.tell, -1)
    try:
        with guard, av.open(target, "w", muxer, container_options=options) as container:
            container.metadata.update(tags or {})
            for block in filter(len, blocks):
                if block.shape[1] > 2 and format not in ("wav", "flac"):
                    block = block.mean(axis=1, keepdims=True)
                layout = {1: "mono", 2: "stereo"}.get(block.shape[1], f"{block.shape[1]} channels")
                if stream is None:
                    stream = container.add_stream(codec, rate, layout=layout)
                    stream.codec_context.bit_rate = bit_rate or 0
                    if format == "flac":
                        stream.codec_context.format = "s32"  # 24 bits, where the default is 16
                frame = av.AudioFrame.from_ndarray(
                    np.ascontiguousarray(block, np.float32).reshape(1, -1), "flt", layout
                )
                # Timestamps let the container state the encoder's delay.
                frame.sample_rate, frame.time_base, frame.pts = round(sr), Fraction(1, round(sr)), n_written
                n_written += len(block)
                with guard:
                    container.mux(_with_whole_delay(stream.encode(frame), format))
            if stream is None:
                raise ValueError("There are no samples to write.")
            container.mux(_with_whole_delay(stream.encode(None), format))
    except av.FFmpegError as error:
        raise ValueError(f"Cannot write this audio as {format} ({error.strerror}); WAV takes any.") from error


def _with_whole_delay(packets: list[av.Packet], format: str) -> list[av.Packet]:
    """Have an MP3's first packet state all of the encoder's delay, since the header is written from that one alone.

    Below 32 kHz the delay is longer than a packet, and FFmpeg 9 divides it between two.
    """
    for packet in packets:
        if format == "mp3" and packet.pts and packet.pts < 0 and packet.has_sidedata("skip_samples"):
            skip = packet.get_sidedata("skip_samples")
            skip.update((-packet.pts).to_bytes(4, "little") + bytes(skip)[4:])
            packet.set_sidedata(skip)
    return packets


def write_clicks(
    audio: Any, onsets: Any, path: Any, *, sr: float | None = None, channel: int | None = None, overwrite: bool = False
) -> None:
    """Write the recording with a click on each onset, to check them by ear.

    Parameters
    ----------
    audio : path or array-like
        The recording; a path is read in blocks.
    onsets : array-like of shape (n_onsets,)
        Times in seconds.
    path : path
        Its extension chooses among the formats of `encode_audio`.
    sr : float, optional
        The sample rate of samples, in Hz.
    channel : int, optional
        The one channel to write, counted from 0.
    overwrite : bool, default=False
        Whether an existing file may be replaced.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from bregman_seg import load_audio
    >>> with TemporaryDirectory() as folder:
    ...     write_clicks(np.zeros(8000), [0.25], f"{folder}/clicks.wav", sr=8000)
    ...     int(load_audio(f"{folder}/clicks.wav")[0].argmax())
    2000
    """
    format = audio_format(path)
    with open_audio(audio, sr=sr, channel=channel) as reader, atomic_write(path, overwrite=overwrite) as file:
        encode_audio(_with_clicks(reader, reader.sr, np.sort(check_onsets(onsets))), reader.sr, file, format=format)


def _with_clicks(blocks: Iterable[np.ndarray], sr: float, onsets: np.ndarray) -> Iterator[np.ndarray]:
    time = np.arange(np.ceil(_CLICK_SECONDS * sr)) / sr
    click = 0.5 * np.cos(2 * np.pi * min(_CLICK_HZ, sr / 4) * time) * np.exp(-6 * time / _CLICK_SECONDS)
    starts, offset = np.rint(onsets * sr).astype(np.int64), 0
    for block in blocks:
        block = block.copy()
        first, last = np.searchsorted(starts, [offset - len(click) + 1, offset + len(block)])
        for start in starts[first:last] - offset:
            under = block[max(0, start) : start + len(click)]
            np.clip(under + click[max(0, -start) :][: len(under), None], -1, 1, out=under)
        offset += len(block)
        yield block
