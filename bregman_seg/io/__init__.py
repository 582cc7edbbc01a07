"""Audio files and label files."""

from bregman_seg.io.atomic import atomic_write
from bregman_seg.io.audio.clips import write_clips
from bregman_seg.io.audio.encode import encode_audio, write_clicks
from bregman_seg.io.audio.pcm import RawFormat
from bregman_seg.io.audio.reader import AudioReader, load_audio
from bregman_seg.io.audio.source import open_audio
from bregman_seg.io.labels.reading import read_labels, read_onsets
from bregman_seg.io.labels.writing import write_labels, write_onsets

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
