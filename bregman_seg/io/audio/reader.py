"""Read audio from a local file or a pipe, whole or in blocks."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, Self

import av
import numpy as np
import soxr

from bregman_seg.io.audio.byte_source import ByteSource
from bregman_seg.io.audio.headers import Header, read_header
from bregman_seg.io.audio.pcm import BLOCK_SAMPLES, SAMPLE_BYTES, RawFormat, decode_pcm
from bregman_seg.io.audio.track import open_tracks, samples_of
from bregman_seg.parameters import check_integer, check_number, check_option
from bregman_seg.samples import is_path

MAX_HOURS = 240
MAX_SR = 10_000_000
MAX_CHANNELS = 1024
MAX_LOADED_BYTES = 16 << 30


class AudioReader:
    """Decode a recording block by block, in bounded memory.

    Iterating gives float32 blocks of shape (n_samples, n_channels), once through. A pipe gives its samples as soon as
    they arrive. Samples lie where their timestamps say, so a dropout is silence. A file that cannot be decoded, or that
    ends clearly before the length it declares, raises a ValueError that names it.

    Parameters
    ----------
    source : path or binary file
        A local file, never a URL or a playlist; or an open file such as ``sys.stdin.buffer``, which is left open.
    channel : int, optional
        The one channel to keep, counted from 0. By default all are kept.
    raw : RawFormat, optional
        How to read `source` as raw PCM, unless it starts with the header of WAV or another uncompressed format.

    Attributes
    ----------
    sr : int
        Sample rate, in Hz.
    n_channels : int
        Number of columns in each block.
    duration : float or None
        The length that the file declares, in seconds; None where it declares none. A video may declare the length of
        its picture, and files that were joined that of one part.

    Examples
    --------
    >>> from io import BytesIO
    >>> with AudioReader(BytesIO(bytes(16000)), raw=RawFormat(8000)) as reader:
    ...     sum(len(block) for block in reader) / reader.sr
    1.0
    """

    sr: int
    n_channels: int
    duration: float | None

    def __init__(self, source: Any, *, channel: int | None = None, raw: RawFormat | None = None) -> None:
        if not (is_path(source) or hasattr(source, "readinto")):
            raise TypeError(f"Audio is read from a path or a binary file, got {type(source).__name__}.")
        self._channel = None if channel is None else check_integer(channel, "channel", 0)
        if raw is not None:
            check_integer(raw.sr, "The raw sample rate", 1)
            check_integer(raw.n_channels, "The raw number of channels", 1)
            check_option(raw.encoding, "The raw encoding", SAMPLE_BYTES)
        self._name = os.fspath(source) if is_path(source) else getattr(source, "name", "the audio stream")
        self._n_read = self._n_declared = 0  # a compressed track checks its own length
        with ExitStack() as self._resources:
            file = self._resources.enter_context(open(source, "rb")) if is_path(source) else source
            with self._naming_faults():
                pieces = self._open(ByteSource(file), raw)
                self._check_limits()
            self._blocks = self._checked(pieces, BLOCK_SAMPLES // self.n_channels if file.seekable() else 1)
            self._resources = self._resources.pop_all()
        if channel is not None:
            self.n_channels = 1

    def _open(self, source: ByteSource, raw: RawFormat | None) -> Iterable[np.ndarray]:
        if not source.peek(0, 1):
            raise ValueError("it is empty")
        form, n_bytes, trailer = read_header(source) or Header(raw, None)
        if form:
            source.history = 0
            self.sr, self.n_channels = form.sr, form.n_channels
            self._n_declared = (n_bytes or 0) // max(1, form.frame_bytes)
            self.duration = self._n_declared / self.sr if self._n_declared and self.sr else None
            return decode_pcm(source, form, n_bytes, trailer)
        sound = range(source.position, source.position + (n_bytes or 0))
        if source.size is not None:
            _check_holds(source, sound)
        tracks = self._resources.enter_context(closing(open_tracks(source)))
        first = next(tracks)
        self.sr, self.n_channels, self.duration = first.sr, first.n_channels, first.duration

        def pieces() -> Iterator[np.ndarray]:
            yield from samples_of(first, tracks)
            _check_holds(source, sound)  # a pipe shows this only at its end

        return pieces()

    def _check_limits(self) -> None:
        if not 1 <= self.sr <= MAX_SR:
            raise ValueError(f"its sample rate of {self.sr:,} Hz is outside the limits of 1 to {MAX_SR:,}")
        if not 1 <= self.n_channels <= MAX_CHANNELS:
            raise ValueError(f"its {self.n_channels} channels are outside the limits of 1 to {MAX_CHANNELS}")
        if self._channel is not None and self._channel >= self.n_channels:
            raise ValueError(f"it has {self.n_channels} channel(s), counted from 0, so no channel {self._channel}")
        if self.duration and self.duration > 3600 * MAX_HOURS:
            raise ValueError(f"it declares {self.duration / 3600:,.0f} hours, past the limit of {MAX_HOURS}")

    def _checked(self, pieces: Iterable[np.ndarray], least: int) -> Iterator[np.ndarray]:
        with self._naming_faults():
            for block in _joined(pieces, least):
                if self._channel is not None:
                    block = np.ascontiguousarray(block[:, self._channel, None])
                if not np.isfinite(block).all():
                    row = self._n_read + np.isfinite(block).all(axis=1).argmin()
                    raise ValueError(f"it holds NaN or infinity, first at {row / self.sr:.3f} s")
                self._n_read += len(block)
                yield block
            if self._n_read < self._n_declared:
                held = self._n_read / self.sr
                raise ValueError(f"it is truncated or damaged: it declares {self.duration:.3f} s, holds {held:.3f} s")
            if not self._n_read:
                raise ValueError("it holds no samples")

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            cause = "it is truncated or damaged" if hasattr(self, "sr") else "it is not audio, or is damaged"
            raise ValueError(f"Cannot read {self._name}: {cause} ({error.strerror}).") from error
        except ValueError as error:
            raise ValueError(f"Cannot read {self._name}: {error}.") from error

    def __iter__(self) -> Iterator[np.ndarray]:
        return self._blocks

    def close(self) -> None:
        """Release the decoder, and the file if it was opened here."""
        self._blocks = iter(())
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def load_audio(path: Any, *, sr: float | None = None, channel: int | None = None) -> tuple[np.ndarray, Any]:
    """Read a whole recording: WAV, FLAC, AIFF, Ogg, Opus, MP3, M4A, or a video's sound track.

    Parameters
    ----------
    path : path or binary file
        A local file, never a URL or a playlist.
    sr : float, optional
        The sample rate to resample to, in Hz. By default the file's own is kept.
    channel : int, optional
        The one channel to keep, counted from 0. By default all are kept, and none are mixed.

    Returns
    -------
    samples : float32 ndarray of shape (n_samples,) or (n_samples, n_channels)
        Full scale is 1.
    sr : int
        Their sample rate, in Hz.

    Examples
    --------
    >>> from io import BytesIO
    >>> from scipy.io import wavfile
    >>> wavfile.write(file := BytesIO(), 8000, np.full(4000, 16384, np.int16))
    >>> samples, sr = load_audio(file)
    >>> samples.shape, float(samples[0]), sr
    ((4000,), 0.5, 8000)
    """
    if sr is not None:
        check_number(sr, "sr", 1, MAX_SR)
    with AudioReader(path, channel=channel) as reader:
        sr = reader.sr if sr is None else sr
        sample_bytes = 4 * reader.n_channels * max(1, sr / reader.sr)
        _check_loadable(reader, (reader.duration or 0) * reader.sr * sample_bytes)
        buffer = bytearray()  # grows in place, and never trusts the declared length with memory
        for block in reader:
            buffer += block.data
            _check_loadable(reader, reader._n_read * sample_bytes)
    samples = np.frombuffer(buffer, np.float32).reshape(-1, reader.n_channels)
    if sr != reader.sr:
        samples = soxr.resample(samples, reader.sr, sr)
    return samples[:, 0] if reader.n_channels == 1 else samples, sr


def _check_holds(source: ByteSource, sound: range) -> None:
    """Refuse a file that ends before the bytes in which its header says that the sound lies."""
    if sound and (n_held := source.count_up_to(sound.stop) - sound.start) < len(sound):
        raise ValueError(f"it is truncated: it declares {len(sound):,} bytes of sound and holds {max(0, n_held):,}")


def _check_loadable(reader: AudioReader, n_bytes: float) -> None:
    if n_bytes > MAX_LOADED_BYTES:
        raise ValueError(
            f"Cannot load {reader._name}: its samples take {n_bytes / 2**30:,.0f} GiB, past the limit of "
            f"{MAX_LOADED_BYTES >> 30} GiB. Pass the path to Segmenter, or read it in blocks with AudioReader."
        )


def _joined(pieces: Iterable[np.ndarray], least: int) -> Iterator[np.ndarray]:
    """Join a decoder's short frames into C-ordered float32 blocks of `least` rows or more."""
    held, n_held = [], 0
    for piece in pieces:
        held.append(_as_float32(piece))
        n_held += len(piece)
        if n_held >= least:
            yield np.ascontiguousarray(np.concatenate(held))
            held, n_held = [], 0
    if n_held:
        yield np.ascontiguousarray(np.concatenate(held))


def _as_float32(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "f":
        with np.errstate(over="ignore"):  # a sample that overflows becomes infinite, and is refused later
            return samples.astype(np.float32, copy=False)
    scaled = np.multiply(samples, 2.0 ** (1 - 8 * samples.itemsize), dtype=np.float32)
    return scaled - 1 if samples.dtype.kind == "u" else scaled
