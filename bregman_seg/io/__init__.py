"""Audio files and label files."""

from bregman_seg.io.atomic import atomic_write
from bregman_seg.io.audio import AudioReader, load_audio
from bregman_seg.io.clips import write_clips
from bregman_seg.io.encode import encode_audio, write_clicks
from bregman_seg.io.export import write_labels, write_onsets
from bregman_seg.io.labels import read_labels, read_onsets
from bregman_seg.io.pcm import RawFormat
from bregman_seg.io.source import open_audio

__all__ = [
    "AudioReader",
    "RawFormat",
    "atomic_write",
    "encode_audio",
    "load_audio",
    "open_audio",
    "read_labels",
    "read_onsets",
    "write_clicks",
    "write_clips",
    "write_labels",
    "write_onsets",
]
