"""Online k-means, as a rule for the driver.

Once every cluster is born, each frame moves its centre as it is labelled. Until then frames are counted only after a
search for births has seen them, so that the first frames of a new cluster do not drag an old centre along.
"""

import numpy as np

from bregman_seg.learning.hard.centres import Centres
from bregman_seg.learning.hard.frames import PIECE_WORK
from bregman_seg.learning.hard.penalty import measure_penalty
from bregman_seg.learning.noise import quartiles
from bregman_seg.learning.online.buffer import RECENT, StreamBuffer
from bregman_seg.learning.online.driver import NEVER, UpdateRule
from bregman_seg.learning.online.kmeans_births import give_birth, rows_to_seed_all, seed_all, without_glitches
from bregman_seg.learning.online.novelty import SHORTEST_RUN

LONGEST_INTERVAL = 128  # frames between two searches


class KMeansRule(UpdateRule):
    """Gives each frame its cheapest label. `memory` is None for a stream that does not learn.

    `sequential` says that the frames are in time order, and `measuring` that the stream sets the price of a switch.
    """

    learner: Centres

    def __init__(self, centres: Centres, lag: int, memory: float | None, *, sequential: bool, measuring: bool) -> None:
        self.learner, self.lag, self.memory, self.sequential = centres, lag, memory, sequential
        self.learns = memory is not None
        self.measuring = measuring and self.learns and centres.penalty_weight < np.inf
        n_clusters, n_features = centres.averages.shape
        earlier = centres.recent.copy() if centres.recent is not None and self.learns else np.empty((0, n_features))
        self.buffer = StreamBuffer(earlier, 0)
        if self.measuring or self._awaits_births:
            self.buffer.window = RECENT if sequential else max(RECENT, 2 * rows_to_seed_all(n_clusters))
            self.next_update = 4
        self.span = min(PIECE_WORK // (n_clusters * n_features * (1 + min(lag, 64))) + 1, self.span)
        self.last_update = 0
        self.last_label = self.last_counted_label = -1

    def watch(self, n_frames: int) -> None:
        buffer = self.buffer
        if buffer.wait is None:
            odd = self.learner.misfits(buffer.frames[buffer.written(n_frames)]) > buffer.alarm
            if odd[first := int(odd.argmax())]:
                buffer.wait = first + SHORTEST_RUN

    def process(self, n_frames: int) -> None:
        if self.buffer.wait and self.buffer.n_pushed + n_frames == self.next_update:
            self.next_update += self.buffer.wait  # just one or two frames of a new cluster would mislead a search

    def label(self, end: int) -> np.ndarray:
        buffer, counts_now = self.buffer, not self._awaits_births
        if end <= buffer.labelled:
            return np.empty(0, dtype=np.intp)
        if counts_now:
            self._count(buffer.labelled)
        labels = self._follow(buffer.labelled, end, self.last_label, self.memory if counts_now else None)
        buffer.labelled, self.last_label = end, labels.item(-1)
        if counts_now:
            buffer.counted, self.last_counted_label = end, self.last_label
        return labels

    def update(self, *, routine: bool) -> None:
        centres, buffer, recent = self.learner, self.buffer, self.buffer.recent()
        if routine and self.measuring and self.memory:
            frames = recent[-max(buffer.n_pushed - self.last_update, 32) - 4 :]
            centres.average_penalty(*measure_penalty(centres.divergence, frames), self.memory)
        if self._awaits_births:
            self._search(without_glitches(centres, recent), routine=routine)
            self._count(buffer.labelled - (SHORTEST_RUN if self._awaits_births else 0))
        if routine:
            self.last_update = buffer.n_pushed
            self.next_update = buffer.n_pushed + min(max(buffer.n_pushed // 3, 4), LONGEST_INTERVAL)
        if self._awaits_births:  # a newborn centre is rough, and should not wait long for its frames
            self.next_update = min(self.next_update, buffer.n_pushed + max(centres.n_seen - centres.last_birth, 8))
        elif not self.measuring:
            buffer.window, self.next_update = 0, NEVER

    def flush(self) -> np.ndarray:
        if self.buffer.window and self.buffer.n_pushed > self.last_update:
            self.update(routine=True)
        labels = self.label(self.buffer.size)
        self._count(self.buffer.size)
        return labels

    @property
    def _awaits_births(self) -> bool:
        return self.learns and self.learner.has_unborn

    def _follow(self, begin: int, end: int, previous: int, memory: float | None) -> np.ndarray:
        return self.learner.follow(
            self.buffer.frames[begin : self.buffer.size], end - begin, self.lag, previous, memory
        )

    def _count(self, end: int) -> None:
        if end > self.buffer.counted:
            labels = self._follow(self.buffer.counted, end, self.last_counted_label, self.memory)
            self.buffer.counted, self.last_counted_label = end, labels.item(-1)

    def _search(self, recent: np.ndarray, *, routine: bool) -> None:
        centres, buffer = self.learner, self.buffer
        n_pending = buffer.size - buffer.counted
        thorough = routine and centres.claim_split_search(min(centres.n_seen // 2, 1024))
        centres.calibrate(recent[-RECENT:])
        give_birth(centres, recent, n_pending, thorough=thorough)
        if thorough and not self.sequential:
            seed_all(centres, recent, n_pending)
        centres.remember(recent)
        misfits = centres.misfits(recent[-64:])
        if routine or centres.last_birth == centres.n_seen:
            # The cube root of a chi-square variable is nearly normal (Wilson and Hilferty, 1931).
            low, middle, high = np.cbrt(quartiles(misfits))
            buffer.alarm = (middle + 2.4 * (high - low)) ** 3 + np.max(centres.rounding(recent[-1:]))
        else:
            buffer.alarm = max(buffer.alarm, np.median(misfits[-SHORTEST_RUN:]))
