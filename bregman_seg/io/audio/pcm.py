"""Uncompressed samples, decoded as soon as their bytes arrive."""

from collections.abc import Iterator
from typing import NamedTuple

import av
import numpy as np

from bregman_seg.io.audio.byte_source import ByteSource

SAMPLE_BYTES = {"u8": 1, "s8": 1, "alaw": 1, "mulaw": 1, "s24_32le": 4} | {
    kind + order: int(kind[1:]) // 8 for kind in ("s16", "s24", "s32", "f32", "f64") for order in ("le", "be")
}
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
        "alaw" or "mulaw". ALSA's S24_LE, which has 24 bits in the low bytes of four, is "s24_32le".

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


def decode_pcm(source: ByteSource, form: RawFormat, n_bytes: int | None, trailer: bytes = b"") -> Iterator[np.ndarray]:
    """Yield blocks of shape (n_samples, n_channels) from the next `n_bytes`, or else from all that follows.

    If the input ends with bytes that start as `trailer` does and are as many, they are left out.
    """
    in_low_bytes = form.encoding == "s24_32le"  # FFmpeg has no decoder for it
    codec = av.CodecContext.create("pcm_s32le" if in_low_bytes else f"pcm_{form.encoding}", "r")
    assert isinstance(codec, av.AudioCodecContext)
    codec.sample_rate, codec.layout = form.sr, av.AudioLayout("mono")  # as one channel, FFmpeg sets no limit on them
    block_bytes = BLOCK_SAMPLES * SAMPLE_BYTES[form.encoding]
    held, n_read, ended = b"", 0, False
    while not ended:
        fresh = source.read_some(block_bytes if n_bytes is None else min(block_bytes, n_bytes - n_read))
        n_read, held, ended = n_read + len(fresh), held + fresh, not fresh
        n_ready = max(0, len(held) - len(trailer))
        if ended and not held.startswith(trailer[:8], n_ready):
            n_ready = len(held)
        if whole := n_ready - n_ready % form.frame_bytes:
            for frame in codec.decode(av.Packet(held[:whole])):
                samples = frame.to_ndarray().reshape(-1, form.n_channels)
                yield np.left_shift(samples, 8) if in_low_bytes else samples
            held = held[whole:]
