"""Uncompressed samples, raw or after a WAV header, decoded as soon as their bytes arrive.

FFmpeg's demuxers are bypassed here for two reasons: they hold a pipe back until a packet is full, and they take the
length of a WAV file that was cut short from what is left of it, which hides the loss.
"""

import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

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
_BLOCK_SAMPLES = 1 << 17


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
    """The format (None if it is compressed) and size (None if it is open-ended) of a WAV file's samples."""

    format: RawFormat | None
    n_bytes: int | None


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
        if b"ds64" in chunks:
            n_bytes = struct.unpack_from("<q", chunks[b"ds64"], 8)[0]
        else:
            n_bytes = 0 if _is_placeholder(chunk[1]) else chunk[1]
    except (struct.error, KeyError):
        raise ValueError("its WAV header is damaged or cut short") from None
    encoding = _WAV_ENCODINGS.get((tag, (bits + 7) // 8), "").replace("le", "be" if order == ">" else "le")
    return WavHeader(RawFormat(sr, n_channels, encoding) if encoding else None, n_bytes if n_bytes > 0 else None)


def _is_placeholder(n_bytes: int) -> bool:
    """Whether a 32-bit size is what arecord, SoX, FFmpeg or GStreamer write to a pipe, where they cannot know it."""
    return 0x7FFF0000 <= n_bytes <= 0x80000000 or n_bytes >= 0xFFFF0000


def decode_pcm(read_some: Callable[[int], bytes], form: RawFormat, n_bytes: int | None) -> Iterator[np.ndarray]:
    """Yield blocks of shape (n_samples, n_channels) from the next `n_bytes`, or from all that follows."""
    codec = av.CodecContext.create(f"pcm_{form.encoding}", "r")
    assert isinstance(codec, av.AudioCodecContext)
    codec.sample_rate, codec.layout = form.sr, av.AudioLayout("mono")  # as one channel, FFmpeg sets no limit on them
    block_bytes = _BLOCK_SAMPLES * SAMPLE_BYTES[form.encoding]
    held, n_read = b"", 0
    while fresh := read_some(block_bytes if n_bytes is None else min(block_bytes, n_bytes - n_read)):
        n_read += len(fresh)
        held += fresh
        if whole := len(held) - len(held) % form.frame_bytes:
            for frame in codec.decode(av.Packet(held[:whole])):
                yield frame.to_ndarray().reshape(-1, form.n_channels)
            held = held[whole:]
