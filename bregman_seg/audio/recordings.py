"""The one reader of recordings, which segmentation and onset detection share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bregman_seg.io import open_audio
from bregman_seg.samples import is_recording_list
from bregman_seg.segmentation import Segmentation
from bregman_seg.segmenting.progress import Report


class OpenAudio(NamedTuple):
    """One pass over a recording, in blocks of shape (n_samples, n_channels)."""

    sr: float
    n_channels: int
    blocks: Iterator[np.ndarray]


@dataclass
class AudioInput:
    """A path, or samples at the rate `sr`, that can be read any number of times."""

    audio: Any
    sr: float | None
    channel: int | None
    marks: Segmentation | None = None

    @cached_property
    def rate(self) -> float:
        """The sample rate: a file's own, or else the one that was given."""
        with open_audio(self.audio, sr=self.sr) as reader:
            return reader.sr

    @contextmanager
    def open(self, report: Report | None = None) -> Iterator[OpenAudio]:
        """Open the recording. After each block, `report` gets the fraction read, or 0 if the length is unknown."""
        with open_audio(self.audio, sr=self.sr, channel=self.channel) as reader:
            yield OpenAudio(reader.sr, reader.n_channels, _reporting(reader, report) if report else iter(reader))


def _reporting(reader: Any, report: Report) -> Iterator[np.ndarray]:
    n_samples = 0
    for block in reader:
        yield block
        n_samples += len(block)
        report(min(n_samples / reader.sr / (reader.duration or np.inf), 1.0))


def as_list(X: Any) -> list[Any]:
    """Return the recordings of `X`, which is one recording or a list of them."""
    return list(X) if is_recording_list(X) else [X]


def one_or_list(X: Any, results: list[Any]) -> Any:
    """Return the list of `results` if `X` is a list of recordings, and otherwise the only result."""
    return results if is_recording_list(X) else results[0]
