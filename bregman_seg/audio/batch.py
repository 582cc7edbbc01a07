"""Learn from whole recordings, and label them, in bounded memory."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from bregman_seg.audio.analysis import RecordingSpectra
from bregman_seg.audio.recordings import AudioInput
from bregman_seg.features.normalizer import SpectrumNormalizer, activity_columns
from bregman_seg.pipeline import StreamingPipeline
from bregman_seg.segmentation import Segmentation
from bregman_seg.segmenting.decoding import label_frames, to_segments, windows
from bregman_seg.segmenting.marks import Names, check_all_sampled, marked_labels
from bregman_seg.segmenting.progress import Progress, Report, map_recordings
from bregman_seg.segmenting.sample import EXCERPT_FRAMES, SAMPLE_FRAMES, Excerpt, FrameSample, regroup

LEAST_ACTIVE = 0.02  # a recording is calibrated by itself if this share of its frames stands above its noise


class FirstPass(NamedTuple):
    """The result of reading a recording once: a sample of its spectra, their times, and its own normalizer."""

    sample: FrameSample
    framer: RecordingSpectra
    normalizer: SpectrumNormalizer | None


def _spectra(recording: AudioInput, framer: RecordingSpectra, report: Report) -> Iterator[np.ndarray]:
    with recording.open(report) as audio:
        yield from map(framer.push, audio.blocks)
    yield framer.flush()


class RecordingSet:
    """Recordings and the pipeline that labels them. Labelling reuses what learning read, as far as memory allows."""

    def __init__(
        self, recordings: list[AudioInput], pipeline: StreamingPipeline, progress: Progress, n_jobs: int | None
    ) -> None:
        self.recordings, self.progress, self.n_jobs = recordings, progress, n_jobs
        self.stft, self.normalizer, self.model = (step for _, step in pipeline.steps)
        self.first_passes: dict[int, FirstPass] = {}

    def learn(self, names: Names) -> None:
        """Fit the normalizer and the model to an even sample of all the recordings."""
        sample, n_frames = FrameSample(), 0
        for index, first_pass in enumerate(self._map(self._first_pass, "Reading")):
            for excerpt in first_pass.sample.excerpts:
                sample.add(excerpt._replace(normalizer=first_pass.normalizer))
                n_frames += len(excerpt.frames)
            if n_frames <= 2 * SAMPLE_FRAMES:
                self.first_passes[index] = first_pass
        if self.progress:
            self.progress("Learning", 0.0)
        stretches = sample.stretches()
        known: Any = [stretch.known for stretch in stretches]
        check_all_sampled(names, known)
        self.normalizer.fit([stretch.frames for stretch in stretches])
        frames = [np.asarray((part.normalizer or self.normalizer).transform(part.frames)) for part in stretches]
        self.model.fit(frames, known_states=known if names else None)
        del self.model.labels_  # they label the sample, which the user never sees

    def segments(self, names: np.ndarray) -> list[Segmentation]:
        """Return the segments of each recording."""

        def label(index: int, report: Report) -> Segmentation:
            blocks, framer = self._frames(index, report)
            return to_segments(*label_frames(blocks, self.model), framer, names)

        return list(self._map(label, "Labelling"))

    def score(self) -> float:
        """Return the model's mean log-likelihood of a frame."""
        total, n_frames = 0.0, 0
        for blocks, _ in self._map(self._frames, "Scoring"):
            for frames, own in windows(blocks):
                scores = self.model.score_samples(frames)[own]
                total, n_frames = total + float(scores.sum()), n_frames + len(scores)
        return total / n_frames

    def _map(self, work: Any, description: str) -> Iterator[Any]:
        return map_recordings(work, len(self.recordings), description, self.progress, self.n_jobs)

    def _first_pass(self, index: int, report: Report) -> FirstPass:
        """Sample a recording, and calibrate a copy of the normalizer to its gain and noise.

        If nothing in the recording stands out, it could as well be room noise as one held note. It then gets no
        normalizer of its own, and the one that was fitted to all recordings is used.
        """
        recording, sample = self.recordings[index], FrameSample()
        framer = RecordingSpectra(self.stft, recording.rate)
        for number, spectra in enumerate(regroup(_spectra(recording, framer, report), EXCERPT_FRAMES)):
            first = number * EXCERPT_FRAMES
            known = marked_labels(recording.marks, framer.centres(first + np.arange(len(spectra))))
            sample.add(Excerpt(index, first, spectra, known))
        spectra = np.vstack([excerpt.frames for excerpt in sample.excerpts])
        normalizer = clone(self.normalizer).fit(spectra)
        active, inactive = activity_columns(normalizer, normalizer.transform(spectra[:: 1 + len(spectra) // 4096]))
        return FirstPass(sample, framer, normalizer if np.mean(active > inactive) >= LEAST_ACTIVE else None)

    def _frames(self, index: int, report: Report) -> tuple[Iterator[np.ndarray], RecordingSpectra]:
        """Return a recording's normalized frames in blocks, and their framer. A long one is read a second time."""
        done = 0.0 if index in self.first_passes else 0.5  # the share of the progress that the first pass takes
        first_pass = self.first_passes.pop(index, None) or self._first_pass(index, lambda share: report(done * share))
        sample, framer, normalizer = first_pass
        blocks: Iterator[np.ndarray] = (excerpt.frames for excerpt in sample.excerpts)
        if not sample.is_complete:
            framer = RecordingSpectra(self.stft, framer.sr)
            spectra = _spectra(self.recordings[index], framer, lambda share: report(done + (1 - done) * share))
            blocks = regroup(spectra, EXCERPT_FRAMES)
        return (np.asarray((normalizer or self.normalizer).transform(block)) for block in blocks), framer
