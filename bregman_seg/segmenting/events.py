"""Turn the labels that a model gives live into the starts and ends of segments."""

from typing import Any

import numpy as np

from bregman_seg.pipeline import StreamingPipeline
from bregman_seg.segmenting.marks import Names, label_names
from bregman_seg.stream import Event, Stream


class EventStream(Stream):
    """Labels frames with `pipeline`, `lag` frames late, and returns an `Event` for each start and end of a segment.

    `framer` is a stream that cuts the input into frames, and knows their times: ``seconds`` is the length of the input
    so far, ``starts(frames)`` the start of a segment that begins with each frame, and ``heard_at(frame)`` the time at
    which a frame is complete. ``labels`` holds the frame labels that the latest call made final.
    """

    def __init__(self, framer: Any, pipeline: StreamingPipeline, marked_names: Names, learn: bool, lag: int) -> None:
        self.framer, self.model, self.marked_names, self.lag = framer, pipeline[-1], marked_names, lag
        self.latency = framer.heard_at(lag)
        self.labeller: Any = pipeline.stream(learn=learn, lag=lag)
        self.labels = np.empty(0, dtype=np.intp)
        self.n_labelled = 0
        self.label: int | None = None  # of the open segment, as are the next two
        self.first_frame, self.summed_confidence = 0, 0.0

    def _push(self, chunk: Any) -> list[Event]:
        return self._take(self.framer.push(chunk))

    def _flush(self) -> list[Event]:
        events = self._take(self.framer.flush())
        events += self._events(self.labeller.flush())
        return events + self._end(self.framer.seconds, self.framer.seconds)

    def _take(self, frames: np.ndarray) -> list[Event]:
        if len(frames):
            return self._events(self.labeller.push(frames))
        self.labels = self.labels[:0]
        return []

    def _events(self, labels: np.ndarray) -> list[Event]:
        events = []
        for label, confidence in zip(labels.tolist(), self.labeller.streams[-1].confidences.tolist(), strict=True):
            if label != self.label:
                time = float(self.framer.starts(self.n_labelled))
                now = min(self.framer.heard_at(self.n_labelled + self.lag), self.framer.seconds)
                events += self._end(time, now)
                self.label, self.first_frame, self.summed_confidence = label, self.n_labelled, 0.0
                events.append(Event("start", time, now, self._name(), min(confidence, 1.0)))
            self.n_labelled += 1
            self.summed_confidence += confidence
        self.labels = labels
        return events

    def _end(self, time: float, now: float) -> list[Event]:
        if self.label is None:
            return []
        confidence = self.summed_confidence / (self.n_labelled - self.first_frame)
        return [Event("end", time, now, self._name(), min(confidence, 1.0))]

    def _name(self) -> int | str:
        return label_names(self.marked_names, self.model)[self.label].item()
