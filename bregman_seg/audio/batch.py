"""Learn from, and label, whole recordings in bounded memory."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from bregman_seg.audio.decoding import label_frames, to_segments, windows
from bregman_seg.audio.marks import Names, check_all_heard
from bregman_seg.audio.survey import SAMPLE_FRAMES, Report, Sample, Source, Survey, survey
from bregman_seg.features import SpectrumNormalizer
from bregman_seg.pipeline import StreamingPipeline
from bregman_seg.segmentation import Segmentation

Progress = Callable[[str, float], None] | None


def each(
    work: Callable[[int, Report], Any], n_items: int, description: str, progress: Progress, n_jobs: int | None = None
) -> Iterator[Any]:
    """Yield ``work(index, report)`` for each index in order, and tell `progress` how far the whole has come."""
    alone = min(effective_n_jobs(n_jobs), n_items) == 1

    def reporter(index: int, wanted: bool) -> Report:
        return lambda share: progress(description, (index + share) / n_items) if progress and wanted else None

    tasks = (delayed(work)(index, reporter(index, alone)) for index in range(n_items))
    # One batch of tasks at a time, or finished ones would pile up in memory.
    with Parallel(1 if alone else n_jobs, require="sharedmem") as parallel:
        for first in range(0, n_items, size := 1 if alone else 4 * effective_n_jobs(n_jobs)):
            results = parallel(task for _, task in zip(range(size), tasks, strict=False))
            for index, result in enumerate(results, first):
                reporter(index, True)(1.0)
                yield result


class Batch:
    """Recordings and the pipeline that is to label them. What learning read is reused, as far as it fits in memory."""

    def __init__(
        self, sources: list[Source], pipeline: StreamingPipeline, progress: Progress, n_jobs: int | None
    ) -> None:
        self.sources, self.progress, self.n_jobs = sources, progress, n_jobs
        self.stft, self.normalizer, self.model = (step for _, step in pipeline.steps)
        self.surveys: dict[int, Survey] = {}

    def learn(self, names: Names) -> None:
        """Fit the normalizer and the model to an even sample of all the recordings."""
        sample, n_frames = Sample(), 0
        for index, found in enumerate(each(self._survey, len(self.sources), "Reading", self.progress, self.n_jobs)):
            for excerpt in found.sample.excerpts:
                sample.add(excerpt._replace(normalizer=found.normalizer))
                n_frames += len(excerpt.spectra)
            if n_frames <= 2 * SAMPLE_FRAMES:
                self.surveys[index] = found
        if self.progress:
            self.progress("Learning", 0.0)
        stretches = sample.stretches()
        known: Any = [stretch.known for stretch in stretches]
        check_all_heard(names, known)
        self.normalizer.fit([stretch.spectra for stretch in stretches])
        frames = [
            np.asarray((stretch.normalizer or self.normalizer).transform(stretch.spectra)) for stretch in stretches
        ]
        self.model.fit(frames, known_states=known if names else None)
        del self.model.labels_  # of the sample, which nobody else has seen

    def segments(self, names: np.ndarray) -> list[Segmentation]:
        """Return the segments of each recording."""

        def work(index: int, report: Report) -> Segmentation:
            labels, confidences = label_frames(*self._spectra(index, report), self.model)
            return to_segments(labels, confidences, self.sources[index].framer, names)

        return list(each(work, len(self.sources), "Labelling", self.progress, self.n_jobs))

    def score(self) -> float:
        """Return the model's mean log-likelihood of a frame."""
        total, n_frames = 0.0, 0
        for spectra, normalizer in each(self._spectra, len(self.sources), "Scoring", None):
            for frames, own in windows(np.asarray(normalizer.transform(block)) for block in spectra):
                scores = self.model.score_samples(frames)[own]
                total, n_frames = total + float(scores.sum()), n_frames + len(scores)
        return total / n_frames

    def _survey(self, index: int, report: Report) -> Survey:
        return survey(self.sources[index], index, self.stft, self.normalizer, report)

    def _spectra(self, index: int, report: Report) -> tuple[Iterator[np.ndarray], SpectrumNormalizer]:
        """Return all of a recording's spectra, and the normalizer for them. A long one is read a second time."""
        surveyed = index in self.surveys
        found = self.surveys.pop(index) if surveyed else self._survey(index, lambda share: report(share / 2))
        spectra: Iterator[np.ndarray]
        if found.sample.complete:
            spectra = (excerpt.spectra for excerpt in found.sample.excerpts)
        else:
            spectra = self.sources[index].spectra(
                self.stft, report if surveyed else lambda share: report(0.5 + share / 2)
            )
        return spectra, found.normalizer or self.normalizer
