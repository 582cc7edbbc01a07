"""The one online driver: take each frame, label it `lag` frames later, and learn on a grid that ignores the chunks."""

from abc import ABC, abstractmethod

import numpy as np

from bregman_seg.learning.learner import Learner
from bregman_seg.learning.online.buffer import StreamBuffer

NEVER = np.iinfo(np.int64).max


class UpdateRule(ABC):
    """How a stream labels frames and learns from them: by online EM, or by online k-means."""

    learner: Learner  # other streams may share it
    buffer: StreamBuffer
    lag: int  # frames by which labels are held back
    learns: bool
    span = 512  # the most frames to take at once, which bounds the buffer
    next_update = NEVER  # how many frames the stream will have taken at the next routine update

    def write(self, X: np.ndarray) -> None:
        """Put frames after the buffer's filled rows. The driver may then take only the first of them."""
        self.buffer.write(X)

    def watch(self, n_frames: int) -> None:
        """Look at the frames just written, and set the buffer's `wait` if they call for a search for a new state."""
        raise NotImplementedError  # only a rule that learns is asked

    @abstractmethod
    def process(self, n_frames: int) -> None:
        """Do the work on this many of the written frames, which then join the filled rows."""

    @abstractmethod
    def label(self, end: int) -> np.ndarray:
        """Return a row of output for each of the buffer's frames up to `end` that has none yet."""

    def update(self, *, routine: bool) -> None:
        """Search for new states and, if this is the `routine` update that `next_update` asked for, learn."""
        raise NotImplementedError

    @abstractmethod
    def flush(self) -> np.ndarray:
        """End the sequence, and return the output of the frames that were held back."""


def drive(rule: UpdateRule, X: np.ndarray) -> np.ndarray:
    """Take checked frames, and return the output of those that became final."""
    learner, buffer, results = rule.learner, rule.buffer, []
    while len(X):
        n_frames = min(len(X), rule.next_update - buffer.n_pushed, rule.span)
        rule.write(X[:n_frames])
        if rule.learns and learner.has_unborn:
            rule.watch(n_frames)
        if buffer.wait is not None:
            n_frames = min(n_frames, buffer.wait)
            buffer.wait -= n_frames
        rule.process(n_frames)
        buffer.take(n_frames)
        X = X[n_frames:]
        if rule.learns:
            learner.see(n_frames)
        routine = buffer.n_pushed == rule.next_update
        if routine or buffer.wait == 0:
            # Only the newest frame's label may know of the update: with other chunks, the others would be out already.
            results.append(rule.label(buffer.size - 1 - rule.lag))
            rule.update(routine=routine)
            buffer.wait = None
        results.append(rule.label(buffer.size - rule.lag))
    return results[0] if len(results) == 1 else np.concatenate(results)
