"""Uncompressed samples, raw or after a WAV header, decoded as soon as their bytes arrive.

FFmpeg's demuxers are bypassed here for two reasons: they hold a pipe back until a packet is full, and they take the
length of a WAV file that was cut short from what is left of it, which hides the loss.
"""

import os
import re
import struct
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import av
import numpy as np

SAMPLE_BYTES = {"u8": 1, "s8": 1, "alaw": 1, "mulaw": 1} | {
    kind + order: int(kind[1:]) // 8 for kind in ("s16", "s24", "s32", "f32", "f64") for order in ("le", "be")
}
_WAV_ENCODINGS = {
    (1, 1): "u8", (1, 2): "s16le", (1, 3): "s24le", (1, 4): "s32le",
    (3, 4): "f32le", (3, 8): "f64le", (6, 1): "alaw", (7, 1): "mulaw",
}  # fmt: skip
_EXTENSIBLE = 0xFFFE
_MAX_HEADER_BYTES = 1 << 26
_MAX_PADDING_BYTES = 1 << 16
_PLACEHOLDERS = (0, 0), (0x7FFF0000, 0x80000000), (0xFFFF0000, 0xFFFFFFFF), (2**63 - 1, 2**64)  # arecord, SoX, FFmpeg
BLOCK_SAMPLES = 1 << 17  # over all channels


class RawFormat(NamedTuple):
    """What a header would say about raw PCM.

    Attributes
    ----------
    sr : int
        Sample rate, in Hz.
    n_channels : int
        Number of interleaved channels.
    encoding : str
        FFmpeg's name for the samples: "s16le", "s24le", "s32le", "f32le", "f64le", the same with "be", "u8", "s8",
        "alaw" or "mulaw".

    Examples
    --------
    >>> RawFormat(48000, 2).frame_bytes
    4
    """

    sr: int
    n_channels: int = 1
    encoding: str = "s16le"

    @property
    def frame_bytes(self) -> int:
        """The size of one sample of every channel."""
        return self.n_channels * SAMPLE_BYTES[self.encoding]


class WavHeader(NamedTuple):
    """The format (None if it is compressed) and stated size of a WAV file's samples."""

    format: RawFormat | None
    n_bytes: int


def read_wav_header(read: Callable[[int], bytes]) -> WavHeader | None:
    """Read up to the first sample of a WAV or RF64 stream; return None for anything else."""
    riff = read(12)
    if riff[:4] not in (b"RIFF", b"RIFX", b"RF64", b"BW64") or riff[8:] != b"WAVE":
        return None
    order = ">" if riff[:4] == b"RIFX" else "<"
    chunks, offset = {}, 12
    try:
        while (chunk := struct.unpack(f"{order}4sI", read(8)))[0] != b"data":
            name, size = chunk
            offset += 8 + size + size % 2
            if offset > _MAX_HEADER_BYTES:
                raise ValueError(f"its WAV header is past the limit of {_MAX_HEADER_BYTES >> 20} MiB")
            chunks[name] = read(size + size % 2)
        tag, n_channels, sr, _, _, bits = struct.unpack_from(f"{order}HHIIHH", chunks[b"fmt "])
        if tag == _EXTENSIBLE:
            (tag,) = struct.unpack_from(f"{order}H", chunks[b"fmt "], 24)
        n_bytes = struct.unpack_from("<Q", chunks[b"ds64"], 8)[0] if b"ds64" in chunks else chunk[1]
    except (struct.error, KeyError):
        raise ValueError("its WAV header is damaged or cut short") from None
    encoding = _WAV_ENCODINGS.get((tag, (bits + 7) // 8), "").replace("le", "be" if order == ">" else "le")
    return WavHeader(RawFormat(sr, n_channels, encoding) if encoding else None, n_bytes)


def believed_size(file: Any, n_bytes: int) -> int | None:
    """Return the stated size of the samples that start here, or None if they run to the end of `file`.

    A writer to a pipe states a placeholder. One that crashed, or passed 4 GiB, states too little: then what follows is
    neither a tag nor a little padding.
    """
    n_left = bytes_left(file) if file.seekable() else -1
    if n_left < n_bytes:
        return None if any(low <= n_bytes <= high for low, high in _PLACEHOLDERS) else n_bytes
    here = file.tell()
    file.seek(n_bytes + n_bytes % 2, os.SEEK_CUR)
    after = file.read(8)
    file.seek(here)
    is_chunk = re.match(rb"[\w ]{4}", after) and int.from_bytes(after[4:], "little") < n_left - n_bytes
    is_tag = is_chunk or after.startswith((b"ID3", b"APETAGEX"))
    return n_bytes if is_tag or n_left - n_bytes <= min(n_bytes, _MAX_PADDING_BYTES) else None


def bytes_left(file: Any) -> int:
    """Return how much of a seekable file is still to be read."""
    here = file.tell()
    return file.seek(0, os.SEEK_END) - file.seek(here)


def decode_pcm(read_some: Callable[[int], bytes], form: RawFormat, n_bytes: int | None) -> Iterator[np.ndarray]:
    """Yield blocks of shape (n_samples, n_channels) from the next `n_bytes`, or from all that follows."""
    codec = av.CodecContext.create(f"pcm_{form.encoding}", "r")
    assert isinstance(codec, av.AudioCodecContext)
    codec.sample_rate, codec.layout = form.sr, av.AudioLayout("mono")  # as one channel, FFmpeg sets no limit on them
    block_bytes = BLOCK_SAMPLES * SAMPLE_BYTES[form.encoding]
    held, n_read = b"", 0
    while fresh := read_some(block_bytes if n_bytes is None else min(block_bytes, n_bytes - n_read)):
        n_read += len(fresh)
        held += fresh
        if whole := len(held) - len(held) % form.frame_bytes:
            for frame in codec.decode(av.Packet(held[:whole])):
                yield frame.to_ndarray().reshape(-1, form.n_channels)
            held = held[whole:]
