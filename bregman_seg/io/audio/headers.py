"""The headers of uncompressed audio: WAV in all its forms, Wave64, AIFF, CAF and SoX's own format.

FFmpeg's demuxers are bypassed for these. They hold a pipe back until a packet is full, they refuse the sizes that
writers to a pipe state, and they take the length of a file that was cut short from what is left of it.
"""

import re
import struct
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from bregman_seg.io.audio.byte_source import ByteSource
from bregman_seg.io.audio.pcm import SAMPLE_BYTES, RawFormat

ByteOrder = Literal["little", "big"]

_MAX_HEADER_BYTES = 1 << 26
_MAX_PADDING_BYTES = 1 << 16  # more than this after the stated size is taken for further samples
_SCAN_BYTES = 1 << 16
_SAMPLES_TO_JUDGE = 256  # enough that the lowest byte of real sound is not 0 in all of them by chance
# The ranges of sizes that SoX, arecord and FFmpeg state when they write to a pipe, and cannot know the true one.
_PLACEHOLDERS = (0x7EFF0000, 0x7F000000), (0x7FFF0000, 0x80000000), (0xFFFF0000, 0xFFFFFFFF), (2**62, 2**64)
_WAV_EXTENSIBLE = 0xFFFE
_WAV_TYPES = {1: "s{bits}{order}", 3: "f{bits}{order}", 6: "alaw", 7: "mulaw"}
_AIFF_TYPES = {
    b"": "s{bits}be", b"none": "s{bits}be", b"twos": "s{bits}be", b"sowt": "s{bits}le", b"in24": "s24be",
    b"in32": "s32be", b"fl32": "f32be", b"fl64": "f64be", b"raw ": "u8", b"alaw": "alaw", b"ulaw": "mulaw",
}  # fmt: skip


class Header(NamedTuple):
    """What a header says of the samples that follow it."""

    format: RawFormat | None  # None if they are compressed
    n_bytes: int | None  # None if they run to the end of the file
    trailer: bytes = b""  # the header itself, if a copy of it is to be expected after the samples


class _Chunks(NamedTuple):
    """How a format lays out its chunks. Each is a name, a size and the content, padded to a multiple of `alignment`."""

    order: ByteOrder
    name_bytes: int
    size_bytes: int
    alignment: int
    size_counts_header: bool = False


def read_header(source: ByteSource) -> Header | None:
    """Move `source` to the first sample and return its header; or return None, if it is in none of these formats."""
    start = source.position
    magic = source.peek(start, 12)
    if (known := next((known for known in _FORMATS if re.match(known[0], magic, re.DOTALL)), None)) is None:
        return None
    _, name, chunks, read_format = known
    try:
        form, n_bytes = read_format(source, chunks)
    except (struct.error, KeyError, OverflowError):
        raise ValueError(f"its {name} header is damaged or cut short") from None
    if start == 0 and n_bytes <= 0 and name in ("Wave64", "CAF") and source.peek(source.position, 12) == magic:
        # On a pipe, libsndfile (and so SoX) writes the header again wherever it would have corrected it.
        header = source.peek(0, source.position)
        read_header(source)
        return Header(form, None, header)
    return Header(form, _believed_size(source, max(0, n_bytes), chunks))


def _read_chunks(source: ByteSource, layout: _Chunks, last: bytes) -> tuple[dict[bytes, bytes], int]:
    """Return the content of the chunks before the one named `last`, and the stated size of that one."""
    contents: dict[bytes, bytes] = {}
    head_bytes = layout.name_bytes + layout.size_bytes
    while True:
        name, field = struct.unpack(f"{layout.name_bytes}s{layout.size_bytes}s", source.read(head_bytes))
        size = int.from_bytes(field, layout.order) - (head_bytes if layout.size_counts_header else 0)
        if name.startswith(last):
            return contents, size
        if source.position + size > _MAX_HEADER_BYTES:
            raise ValueError(f"its header is past the limit of {_MAX_HEADER_BYTES >> 20} MiB")
        contents[name[:4]] = source.read(size + -size % layout.alignment)


def _raw_format(sr: float, n_channels: int, pattern: str, bits: int, order: ByteOrder) -> RawFormat | None:
    """Return the format whose encoding is `pattern` at this width and byte order, if there is one."""
    encoding = pattern.format(bits=bits + -bits % 8, order="le" if order == "little" else "be")
    encoding = "s8" if encoding.startswith("s8") else encoding
    return RawFormat(round(sr), n_channels, encoding) if encoding in SAMPLE_BYTES else None


def _wav(source: ByteSource, layout: _Chunks) -> tuple[RawFormat | None, int]:
    source.read(2 * layout.name_bytes + layout.size_bytes)
    chunks, n_bytes = _read_chunks(source, layout, b"data")
    order = "<" if layout.order == "little" else ">"
    tag, n_channels, sr, _, frame_bytes, bits = struct.unpack_from(f"{order}HHIIHH", chunks[b"fmt "])
    if tag == _WAV_EXTENSIBLE:
        tag = max(struct.unpack_from(f"{order}HH", chunks[b"fmt "], 24))  # big-endian writers use either half
    if b"ds64" in chunks:
        (n_bytes,) = struct.unpack_from("<Q", chunks[b"ds64"], 8)
    pattern = _WAV_TYPES.get(tag, "")
    if tag == 1 and bits <= 8:
        pattern = "u8"
    elif tag == 1 and bits == 24 and frame_bytes == 4 * n_channels:
        pattern = "s32{order}" if order == ">" or _fills_high_bytes(source) else "s24_32le"
    return _raw_format(sr, n_channels, pattern, bits, layout.order), n_bytes


def _fills_high_bytes(source: ByteSource) -> bool:
    """Whether 24-bit samples lie in the high bytes of four, as is standard, or in the low ones, as in arecord.

    The headers are the same, so the first samples that use an outer byte decide. A pipe is taken to be arecord's.
    """
    for position in range(source.position, source.size or 0, _SCAN_BYTES):
        content = source.peek(position, _SCAN_BYTES)
        samples = np.frombuffer(content, np.uint8, len(content) // 4 * 4).reshape(-1, 4)
        low_used, high_used = samples[:, 0] != 0, (samples[:, 3] != 0) & (samples[:, 3] != 255)
        if (used := low_used | high_used).any():
            return not low_used[used.argmax() :][:_SAMPLES_TO_JUDGE].any()
    return False


def _aiff(source: ByteSource, layout: _Chunks) -> tuple[RawFormat | None, int]:
    source.read(12)
    chunks, size = _read_chunks(source, layout, b"SSND")
    offset, _ = struct.unpack(">II", source.read(8))
    source.position += offset
    if b"COMM" not in chunks:  # it may follow the samples, where FFmpeg finds it
        return None, size - 8 - offset
    n_channels, _, bits, exponent, mantissa = struct.unpack_from(">HIHHQ", chunks[b"COMM"])
    sr = mantissa * 2.0 ** (exponent - 16383 - 63)  # an 80-bit float
    pattern = _AIFF_TYPES.get(chunks[b"COMM"][18:22].lower(), "")
    return _raw_format(sr, n_channels, pattern, bits, "big"), size - 8 - offset


def _caf(source: ByteSource, layout: _Chunks) -> tuple[RawFormat | None, int]:
    source.read(8)
    chunks, size = _read_chunks(source, layout, b"data")
    source.read(4)  # a count of edits
    sr, codec, flags, frame_bytes, _, n_channels, bits = struct.unpack_from(">d4s5I", chunks[b"desc"])
    linear = "f{bits}{order}" if flags & 1 else "s{bits}{order}"
    pattern = {b"lpcm": linear, b"alaw": "alaw", b"ulaw": "mulaw"}.get(codec, "")
    form = _raw_format(sr, n_channels, pattern, bits, "little" if flags & 2 else "big")
    return form if form and form.frame_bytes == frame_bytes else None, size - 4


def _sox(source: ByteSource, layout: _Chunks) -> tuple[RawFormat | None, int]:
    header_bytes, n_samples, sr, n_channels = struct.unpack("<4xIQdI", source.read(28))
    source.position = 4 + header_bytes
    return _raw_format(sr, n_channels, "s32le", 32, "little"), 4 * n_samples


_FORMATS: list[tuple[bytes, str, _Chunks, Callable[[ByteSource, _Chunks], tuple[RawFormat | None, int]]]] = [
    (b"(RIFF|RF64|BW64)....WAVE", "WAV", _Chunks("little", 4, 4, 2), _wav),
    (b"RIFX....WAVE", "WAV", _Chunks("big", 4, 4, 2), _wav),
    (b"riff\\.\x91\xcf\x11", "Wave64", _Chunks("little", 16, 8, 8, size_counts_header=True), _wav),
    (b"FORM....AIF[FC]", "AIFF", _Chunks("big", 4, 4, 2), _aiff),
    (b"caff\0\1", "CAF", _Chunks("big", 4, 8, 1), _caf),
    (b"\\.SoX", "SoX", _Chunks("little", 4, 4, 1), _sox),
]


def _believed_size(source: ByteSource, n_bytes: int, layout: _Chunks) -> int | None:
    """Return the stated size of the samples that start here, or None if they run to the end of `source`.

    A writer to a pipe states 0 or a placeholder. One that crashed, or passed 4 GiB, states too little: then what
    follows is neither a chunk, a tag nor a little padding.
    """
    n_left = -1 if source.size is None else source.size - source.position
    if n_left < n_bytes:
        return None if not n_bytes or any(low <= n_bytes <= high for low, high in _PLACEHOLDERS) else n_bytes
    after = source.peek(source.position + n_bytes + -n_bytes % layout.alignment, 24)
    chunk_bytes = int.from_bytes(after[layout.name_bytes :][: layout.size_bytes], layout.order)
    is_chunk = re.match(rb"[\w ()]{4}", after) and chunk_bytes <= n_left - n_bytes
    is_tag = is_chunk or after.startswith((b"ID3", b"APETAGEX"))
    return n_bytes if is_tag or n_left - n_bytes <= min(n_bytes, _MAX_PADDING_BYTES) else None
