"""One way to read a recording in blocks, whether it is a file or an array."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bregman_seg.io.audio.pcm import BLOCK_SAMPLES
from bregman_seg.io.audio.reader import MAX_SR, AudioReader
from bregman_seg.parameters import check_integer, check_number
from bregman_seg.samples import check_samples, is_path


class ArrayReader:
    """Samples in memory, with the attributes and blocks of an `AudioReader`."""

    def __init__(self, samples: Any, sr: float | None, channel: int | None = None) -> None:
        if sr is None:
            raise ValueError("Samples carry no sample rate: pass sr, in Hz, or the path of an audio file.")
        check_number(sr, "sr", 1, MAX_SR)
        samples = check_samples(samples)
        if channel is not None:
            if check_integer(channel, "channel", 0) >= samples.shape[1]:
                raise ValueError(f"The audio has {samples.shape[1]} channel(s), counted from 0; got {channel=}.")
            samples = samples[:, channel, None]
        self.samples, self.sr, self.n_channels, self.duration = samples, sr, samples.shape[1], len(samples) / sr

    def __iter__(self) -> Iterator[np.ndarray]:
        step = max(1, BLOCK_SAMPLES // self.n_channels)
        return (self.samples[start : start + step] for start in range(0, len(self.samples), step))


@contextmanager
def open_audio(
    audio: Any, *, sr: float | None = None, channel: int | None = None
) -> Iterator[AudioReader | ArrayReader]:
    """Open a path or samples for reading in blocks of shape (n_samples, n_channels).

    Parameters
    ----------
    audio : path or array-like of shape (n_samples,) or (n_samples, n_channels)
        The recording.
    sr : float, optional
        The sample rate of samples, in Hz. A file has its own, and is not resampled.
    channel : int, optional
        The one channel to keep, counted from 0.

    Yields
    ------
    reader
        An iterable of blocks, with `sr`, `n_channels` and `duration` as `AudioReader` has them.

    Examples
    --------
    >>> with open_audio(np.zeros(4000), sr=8000) as reader:
    ...     reader.duration, [block.shape for block in reader]
    (0.5, [(4000, 1)])
    """
    if is_path(audio):
        with AudioReader(audio, channel=channel) as reader:
            yield reader
    else:
        yield ArrayReader(audio, sr, channel)
