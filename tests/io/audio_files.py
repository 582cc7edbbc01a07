"""Audio files for the tests, written by libsndfile and FFmpeg."""

import io
import struct
from fractions import Fraction

import av
import numpy as np
import soundfile
from scipy.signal import chirp, correlate

from bregman_seg import load_audio
from bregman_seg.io import encode_audio

SR = 48000
SOUND = (np.round(64 * chirp(np.arange(2 * SR + 7) / SR, 200, 2, 3000)) / 128).astype(np.float32)  # exact in 8 bits


def encoded(samples=SOUND, sr=SR, format="WAV", subtype=None, **options):
    """Return a file written by libsndfile."""
    soundfile.write(file := io.BytesIO(), samples, sr, subtype, format=format, **options)
    return file.getvalue()


def ffmpeg_encoded(format):
    encode_audio([SOUND[:, None]], SR, file := io.BytesIO(), format=format)
    return file.getvalue()


def load(content, **options):
    return load_audio(io.BytesIO(content), **options)


def lag(samples):
    return correlate(samples, SOUND).argmax() - len(SOUND) + 1


class Pipe(io.RawIOBase):
    """Hands out at most `step` bytes at a time, and cannot seek."""

    def __init__(self, content, step=4096):
        self.file, self.step = io.BytesIO(content), step

    def readinto(self, buffer):
        return self.file.readinto(memoryview(buffer)[: self.step])


def patched(content, offset, layout, value):
    content = bytearray(content)
    struct.pack_into(layout, content, offset, value)
    return bytes(content)


def muxed(
    format, codec, *, picture=False, picture_start=0, sound_start=0, sound=SOUND, retime=None, options=None,
    layout="mono", title=None, pipe=False,
):  # fmt: skip
    """Return a file written by FFmpeg. `retime` maps a packet's time in samples to another, or to None to lose it."""
    file = io.BytesIO()
    target = type("Unseekable", (), {"write": staticmethod(file.write)})() if pipe else file
    with av.open(target, "w", format, container_options=options or {}) as container:
        container.metadata.update({"title": title} if title else {})
        packets, audio = [], container.add_stream(codec, SR, layout=layout) if codec else None
        if picture:
            video = container.add_stream("mpeg4", 5, width=16, height=16)
            for number in range(20):
                frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
                frame.pts = number + 5 * picture_start
                packets += video.encode(frame)
            packets += video.encode(None)
        if audio:
            audio.codec_context.bit_rate = 96000 if layout == "mono" else 0
            for packet in _encode(audio, sound, sound_start, layout):
                time = packet.pts if retime is None else retime(packet.pts)
                if time is not None:
                    packet.pts = packet.dts = time
                    packets.append(packet)
        container.mux(sorted(packets, key=lambda packet: packet.dts * float(packet.time_base)))
    return file.getvalue()


def _encode(stream, sound, start, layout):
    n_channels = av.AudioLayout(layout).nb_channels
    for offset in range(0, len(sound), 1024):
        frame = av.AudioFrame.from_ndarray(np.repeat(sound[offset : offset + 1024], n_channels)[None], "flt", layout)
        frame.sample_rate, frame.time_base, frame.pts = SR, Fraction(1, SR), start + offset
        yield from stream.encode(frame)
    yield from stream.encode(None)
