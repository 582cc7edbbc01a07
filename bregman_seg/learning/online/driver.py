"""The one online driver: filter each frame, label it `lag` frames later, and learn on a fixed grid."""

import numpy as np

from bregman_seg.learning.online.buffer import Tape
from bregman_seg.learning.online.e_steps import make_step
from bregman_seg.learning.online.learner import Learner, Pace
from bregman_seg.learning.online.newcomers import is_priced
from bregman_seg.learning.online.nursery import Nursery
from bregman_seg.learning.online.tracking import track

LONGEST_SPAN = 512  # frames between two looks at the grid, which bounds the tape


class OnlineDriver:
    """One sequence in progress. With a `pace` it updates `learner`, which other drivers may share."""

    def __init__(self, learner: Learner, pace: Pace | None, lag: int) -> None:
        self.learner, self.pace, self.lag = learner, pace, lag
        self.tape, self.nursery = Tape(learner.model), Nursery()
        self.n_pushed = self.last_update = 0
        self.next_update = np.iinfo(np.int64).max
        if pace is not None:
            self.step = make_step(pace, learner.model, sequential=learner.blueprint.sequential)
            self.next_update = pace.interval(learner.n_seen, 0)

    def set_pace(self, pace: Pace) -> None:
        """Go on learning at another pace."""
        assert self.pace is not None
        if pace.algorithm != self.pace.algorithm:
            self.step = make_step(pace, self.learner.model, sequential=self.learner.blueprint.sequential)
        self.pace = pace
        self.next_update = min(self.next_update, self.n_pushed + pace.interval(self.learner.n_seen, self.n_pushed))

    def push(self, X: np.ndarray) -> np.ndarray:
        """Take checked frames, and return the label probabilities of those that became final."""
        learner, tape, pace, results = self.learner, self.tape, self.pace, []
        while len(X):
            n_frames = min(len(X), self.next_update - self.n_pushed, LONGEST_SPAN)
            tape.follow(learner.model)
            tape.write(X[:n_frames])
            if pace is not None and learner.n_born < learner.model.n_labels:
                n_frames = self.nursery.watch(learner, tape, n_frames)
            tape.filter(n_frames)
            X = X[n_frames:]
            self.n_pushed += n_frames
            if pace is None:
                tape.counted = tape.size
            else:
                learner.n_seen += n_frames
                learner.n_idle += n_frames
                if self.n_pushed == self.next_update or self.nursery.wait == 0:
                    # Only the newest frame's label may know of the update: the others could be out already.
                    results.append(self._label(tape.size - 1 - self.lag))
                    self._update(pace, routine=self.n_pushed == self.next_update)
            results.append(self._label(tape.size - self.lag))
        return results[0] if len(results) == 1 else np.concatenate(results)

    def flush(self) -> np.ndarray:
        """End the sequence, and return the label probabilities of the frames that were held back."""
        learner, tape, pace = self.learner, self.tape, self.pace
        tape.follow(learner.model)
        if pace is not None and tape.counted < tape.size:
            if self.lag and learner.n_born < learner.model.n_labels and is_priced(learner):
                self.nursery.admit(learner, pace, tape, final=True)
            # Sequences that are each shorter than an interval add up to one.
            if (
                learner.n_idle >= pace.interval(learner.n_seen, self.n_pushed)
                and learner.n_idle > self.n_pushed - self.last_update
            ):
                self._update(pace, routine=True, final=True)
            else:
                self._count(pace, tape.size)
        return self._label(tape.size)

    def _label(self, end: int) -> np.ndarray:
        tape = self.tape
        if end <= tape.labelled:
            return np.empty((0, tape.model.n_labels))
        history = tape.history[: tape.size]
        probabilities = tape.model.chain.recursion.lagged(history, tape.first, tape.labelled, end, self.lag)
        tape.labelled = end
        return tape.model.by_label(probabilities)

    def _count(self, pace: Pace, end: int) -> None:
        if end > self.tape.counted:
            self.step.count(self.learner, pace, self.tape, end)
            self.tape.counted = end

    def _update(self, pace: Pace, *, routine: bool, final: bool = False) -> None:
        learner, tape = self.learner, self.tape
        if routine:
            track(learner, tape.recent(), max(self.n_pushed - self.last_update, 1), pace)
        if learner.n_born < learner.model.n_labels:
            self.nursery.search(learner, pace, tape, routine=routine)
        self.nursery.wait = None
        if routine:
            # A newcomer is born as its first frame is labelled, and must not have been counted for another by then.
            future = min(self.step.future, max(learner.n_seen // 4, self.lag * is_priced(learner)))
            self._count(pace, tape.size - (0 if final else future))
            learner.maximise(pace)
            self.last_update, self.next_update = (
                self.n_pushed,
                self.n_pushed + pace.interval(learner.n_seen, self.n_pushed),
            )
        tape.follow(learner.model)
