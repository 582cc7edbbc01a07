"""Read recordings of any length, and keep a bounded, even sample of their spectra."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from bregman_seg.audio.analysis import RecordingSpectra
from bregman_seg.features import STFT, SpectrumNormalizer
from bregman_seg.io import open_audio
from bregman_seg.pipeline.rows import join
from bregman_seg.samples import check_samples, is_path
from bregman_seg.segmentation import Segmentation

EXCERPT_FRAMES = 512
SAMPLE_FRAMES = 1 << 15
FULL_RATE = 16_000  # Hz; most sounds can be told apart by what this rate holds
CONTRAST = 0.02  # the share of frames above its noise from which a recording can be calibrated by itself


Report = Callable[[float], None]


@dataclass
class Source:
    """A recording that can be read again and again. `framer` has the times of the latest reading."""

    audio: Any
    sr: float | None
    channel: int | None
    marks: Segmentation | None = None
    framer: RecordingSpectra = field(init=False)

    def __post_init__(self) -> None:
        if not is_path(self.audio):
            self.audio = check_samples(self.audio)

    @cached_property
    def rate(self) -> float:
        """The sample rate: a file's own, or else the one that was given."""
        with open_audio(self.audio, sr=self.sr) as reader:
            return reader.sr

    def samples(self, report: Report) -> Iterator[np.ndarray]:
        """Yield blocks of samples, and report the share that has been read."""
        with open_audio(self.audio, sr=self.sr, channel=self.channel) as reader:
            n_samples = 0
            for block in reader:
                yield block
                n_samples += len(block)
                report(min(n_samples / reader.sr / (reader.duration or np.inf), 1.0))
        if not n_samples:
            raise ValueError(f"{self.audio} is empty: it has 0 samples.")

    def spectra(self, stft: STFT, report: Report) -> Iterator[np.ndarray]:
        """Yield consecutive spectra, `EXCERPT_FRAMES` at a time."""
        self.framer = RecordingSpectra(stft, self.rate)
        pending = np.empty((0, 0))
        for block in self.samples(report):
            pending = join([pending, self.framer.push(block)])
            while len(pending) >= EXCERPT_FRAMES:
                yield pending[:EXCERPT_FRAMES].copy()
                pending = pending[EXCERPT_FRAMES:]
        if len(pending := join([pending, self.framer.flush()])):
            yield pending

    def known(self, first: int, n_frames: int) -> np.ndarray | None:
        """Return the number of the mark that each of these frames lies in, or -1; None if none lies in any."""
        if self.marks is None:
            return None
        known = self.marks.labels_at(self.framer.centres(first + np.arange(n_frames)))
        return known if known.max() >= 0 else None


def shared_rate(sources: list[Source], fmax: Any) -> float:
    """Return the lowest sample rate. Only what all recordings hold can give a label the same meaning in all."""
    lowest, highest = (pick(sources, key=lambda source: source.rate) for pick in (min, max))
    if fmax is None and lowest.rate < min(highest.rate / 2, FULL_RATE):
        name = lowest.audio if is_path(lowest.audio) else "One recording"
        warnings.warn(
            f"{name} has a sample rate of {lowest.rate:g} Hz, so nothing above {lowest.rate / 2:g} Hz is heard in any "
            "of the recordings. Segment it separately, or set fmax.",
            stacklevel=4,
        )
    return lowest.rate


class Excerpt(NamedTuple):
    """Consecutive spectra of one recording."""

    recording: int
    first_frame: int
    spectra: np.ndarray
    known: np.ndarray | None = None  # each frame's marked label, or -1
    normalizer: SpectrumNormalizer | None = None  # its recording's own, if it has one


class Sample:
    """Evenly spaced excerpts out of any number. Marked ones have a budget of their own, so that few marks all stay."""

    def __init__(self) -> None:
        self.kept: dict[bool, list[Excerpt]] = {False: [], True: []}
        self.seen = {False: 0, True: 0}
        self.stride = {False: 1, True: 1}

    def add(self, excerpt: Excerpt) -> None:
        """Offer the next excerpt."""
        kind = excerpt.known is not None
        if self.seen[kind] % self.stride[kind] == 0:
            self.kept[kind].append(excerpt)
            if sum(len(kept.spectra) for kept in self.kept[kind]) > SAMPLE_FRAMES:
                self.kept[kind] = self.kept[kind][::2]
                self.stride[kind] *= 2
        self.seen[kind] += 1

    @property
    def complete(self) -> bool:
        """Whether nothing was dropped."""
        return max(self.stride.values()) == 1

    @property
    def excerpts(self) -> list[Excerpt]:
        """What was kept, in order."""
        return sorted(self.kept[False] + self.kept[True], key=lambda excerpt: excerpt[:2])

    def stretches(self) -> list[Excerpt]:
        """Return what was kept, with neighbours joined."""
        groups = groupby(
            enumerate(self.excerpts),
            key=lambda item: (item[1].recording, item[1].first_frame // EXCERPT_FRAMES - item[0]),
        )
        return [_joined([excerpt for _, excerpt in group]) for _, group in groups]


def _joined(excerpts: list[Excerpt]) -> Excerpt:
    known = [np.full(len(part.spectra), -1) if part.known is None else part.known for part in excerpts]
    return excerpts[0]._replace(spectra=np.vstack([part.spectra for part in excerpts]), known=np.concatenate(known))


class Survey(NamedTuple):
    """What one reading of a recording tells."""

    sample: Sample
    normalizer: SpectrumNormalizer | None


def survey(source: Source, index: int, stft: STFT, normalizer: SpectrumNormalizer, report: Report) -> Survey:
    """Sample the recording numbered `index`, and calibrate a copy of `normalizer` to its gain and noise.

    A recording in which nothing stands out, such as room noise or one held note, cannot tell which of the two it is.
    It gets no normalizer of its own.
    """
    sample = Sample()
    for number, spectra in enumerate(source.spectra(stft, report)):
        first = number * EXCERPT_FRAMES
        sample.add(Excerpt(index, first, spectra, source.known(first, len(spectra))))
    spectra = np.vstack([excerpt.spectra for excerpt in sample.excerpts])
    own = clone(normalizer).fit(spectra)
    active, inactive = np.asarray(own.transform(spectra[:: 1 + len(spectra) // 4096]))[:, -2:].T
    return Survey(sample, own if (active > inactive).mean() >= CONTRAST else None)
