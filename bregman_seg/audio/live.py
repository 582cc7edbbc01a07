"""Samples in, the starts and ends of segments out."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bregman_seg.audio.analysis import RecordingSpectra
from bregman_seg.audio.marks import label_names
from bregman_seg.parameters import check_integer
from bregman_seg.pipeline import StreamingPipeline
from bregman_seg.samples import check_samples
from bregman_seg.stream import Event, Stream

if TYPE_CHECKING:
    from bregman_seg.audio.segmenter import Segmenter


class SegmentStream(Stream):
    """A live source for a `Segmenter`. ``labels`` holds the frames' labels that the latest call made final."""

    def __init__(self, segmenter: "Segmenter", sr: float, max_latency: float, learn: bool, extra_lag: int) -> None:
        self.model, self.marked_names, self.channel = (
            segmenter.pipeline_[-1],
            segmenter.marked_names_,
            segmenter.channel,
        )
        self.framer = framer = RecordingSpectra(segmenter.pipeline_[0], sr)
        if max_latency < framer.heard_at(0):
            raise ValueError(
                f"max_latency={max_latency:g} is shorter than this model's window of {framer.heard_at(0):g} s. "
                "Raise it, or fit a new model with online=True and this max_latency."
            )
        self.lag = int((max_latency * sr - framer.n_fft) // framer.hop) + check_integer(extra_lag, "lag", 0)
        self.latency = framer.heard_at(self.lag)
        self.tail: Any = StreamingPipeline(segmenter.pipeline_.steps[1:]).stream(learn=learn, lag=self.lag)
        self.labels = np.empty(0, dtype=np.intp)
        self.n_frames = 0  # those that have their label
        self.label: int | None = None  # the open segment's, with its first frame and its summed confidence
        self.first, self.confidence = 0, 0.0

    def _push(self, chunk: Any) -> list[Event]:
        samples = check_samples(chunk, allow_empty=True)
        if self.channel is not None and len(samples):
            samples = samples[:, [check_integer(self.channel, "channel", 0, samples.shape[1] - 1)]]
        return self._take(self.framer.push(samples))

    def _flush(self) -> list[Event]:
        events = self._take(self.framer.flush())
        events += self._events(self.tail.flush())
        return events + self._end(self.framer.seconds, self.framer.seconds)

    def _take(self, spectra: np.ndarray) -> list[Event]:
        if len(spectra):
            return self._events(self.tail.push(spectra))
        self.labels = self.labels[:0]
        return []

    def _events(self, labels: np.ndarray) -> list[Event]:
        events = []
        for label, confidence in zip(labels.tolist(), self.tail.streams[-1].confidences.tolist(), strict=True):
            if label != self.label:
                time = float(self.framer.starts(self.n_frames))
                now = min(self.framer.heard_at(self.n_frames + self.lag), self.framer.seconds)
                events += self._end(time, now)
                self.label, self.first, self.confidence = label, self.n_frames, 0.0
                events.append(Event("start", time, now, self._name(), confidence))
            self.n_frames += 1
            self.confidence += confidence
        self.labels = labels
        return events

    def _end(self, time: float, now: float) -> list[Event]:
        if self.label is None:
            return []
        return [Event("end", time, now, self._name(), min(self.confidence / (self.n_frames - self.first), 1.0))]

    def _name(self) -> int | str:
        return label_names(self.marked_names, self.model)[self.label].item()
