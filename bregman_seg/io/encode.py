"""Write audio: any blocks, each segment as a clip, or a recording with clicks."""

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from bregman_seg.io.atomic import atomic_write, check_writable
from bregman_seg.io.source import open_audio
from bregman_seg.parameters import check_option
from bregman_seg.samples import is_path
from bregman_seg.segmentation import Segmentation, check_onsets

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
    blocks: Iterable[np.ndarray], sr: float, file: Any, *, format: str = "wav", bit_rate: int | None = None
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
    try:
        with av.open(file, "w", muxer, container_options={"rf64": "auto"} if muxer == "wav" else {}) as container:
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


def clip_paths(segmentation: Segmentation, folder: Any, prefix: str) -> list[Path]:
    """Return where `write_clips` puts each segment. Neither a label nor `prefix` can lead out of `folder`."""
    width = max(4, len(str(len(segmentation))))
    return [
        Path(folder, f"{_plain(prefix, 160).lstrip('.')}_{number:0{width}}_{_plain(str(label), 60)}.wav")
        for number, label in enumerate(segmentation.labels, 1)
    ]


def _plain(text: str, max_bytes: int) -> str:
    return re.sub(r"[^\w#.-]", "_", text).encode()[:max_bytes].decode(errors="ignore")


def write_clips(
    audio: Any,
    segmentation: Segmentation,
    folder: Any,
    *,
    sr: float | None = None,
    channel: int | None = None,
    prefix: str | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write each segment's samples, unchanged, to ``folder/prefix_number_label.wav``.

    Parameters
    ----------
    audio : path or array-like
        The recording; a path is read in blocks.
    segmentation : Segmentation
        Its segments. `Segmentation.drop` leaves a label out.
    folder : path
        Made if it is missing.
    sr : float, optional
        The sample rate of samples, in Hz.
    channel : int, optional
        The one channel to write, counted from 0.
    prefix : str, optional
        How each name starts; by default the file's stem, or "clip".
    overwrite : bool, default=False
        Whether existing clips may be replaced.

    Returns
    -------
    list of Path
        One for each segment.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     [path.name for path in write_clips(np.zeros(8000), Segmentation([[0.2, 0.7]], ["a/b"]), folder, sr=8000)]
    ['clip_0001_a_b.wav']
    """
    paths = clip_paths(segmentation, folder, prefix or (Path(audio).stem if is_path(audio) else "clip"))
    with open_audio(audio, sr=sr, channel=channel) as reader:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path in paths:
            check_writable(path, overwrite=overwrite)
        cutter = _Cutter(reader)
        for path, (start, end, _) in zip(paths, segmentation, strict=True):
            first = round(start * reader.sr)
            with atomic_write(path, overwrite=overwrite) as file:
                encode_audio(cutter.cut(first, max(first + 1, round(end * reader.sr))), reader.sr, file)
    return paths


class _Cutter:
    """Hands out stretches, in time order, of blocks that pass only once."""

    def __init__(self, reader: Any) -> None:
        self._blocks, self._sr = iter(reader), reader.sr
        self._block, self._offset = np.empty((0, 1)), 0

    def cut(self, start: int, end: int) -> Iterator[np.ndarray]:
        while True:
            yield self._block[max(0, start - self._offset) : end - self._offset]
            reached = self._offset + len(self._block)
            if end <= reached or (block := next(self._blocks, None)) is None:
                break
            self._block, self._offset = block, reached
        if start >= reached:
            raise ValueError(f"A segment starts at {start / self._sr:g} s; the audio ends at {reached / self._sr:g} s.")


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
