import numpy as np
import pytest

from bregman_seg.learning.learner import Learner
from bregman_seg.learning.online.buffer import StreamBuffer
from bregman_seg.learning.online.driver import UpdateRule, drive


class TwoLabels(Learner):
    n_labels = 2


class Counting(UpdateRule):
    """Labels a frame with the number of updates so far. A frame of 1 asks for a search two frames later."""

    learns, next_update = True, 10

    def __init__(self, lag, n_born):
        self.learner, self.buffer = TwoLabels(n_born=n_born), StreamBuffer(np.empty((0, 1)))
        self.lag, self.updates = lag, []

    def watch(self, n_frames):
        odd = np.flatnonzero(self.buffer.frames[self.buffer.written(n_frames)])
        if len(odd) and self.buffer.wait is None:
            self.buffer.wait = odd[0] + 3

    def process(self, n_frames):
        pass

    def label(self, end):
        n_frames = max(end - self.buffer.labelled, 0)
        self.buffer.labelled += n_frames
        return np.full(n_frames, len(self.updates))

    def update(self, *, routine):
        self.updates.append((self.learner.n_seen, routine))
        self.next_update += 10 * routine

    def flush(self):
        return self.label(self.buffer.size)


@pytest.mark.parametrize("n_chunks", [1, 4, 25])
@pytest.mark.parametrize("lag", [0, 3])
@pytest.mark.parametrize(("n_born", "times"), [(1, [10, 15, 20]), (2, [10, 20])])
def test_updates_fall_on_their_grid_and_a_label_knows_only_those_within_its_lag(n_chunks, lag, n_born, times):
    rule, X = Counting(lag, n_born), np.eye(25)[:, [12]]
    labels = np.concatenate([drive(rule, chunk) for chunk in np.array_split(X, n_chunks)])
    assert rule.updates == [(time, time % 10 == 0) for time in times]
    assert labels.tolist() == [sum(time <= t + 1 + lag for time in times) for t in range(25 - lag)]
