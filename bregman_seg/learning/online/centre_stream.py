"""The online driver of hard clustering.

Once every cluster is born, each frame moves its centre as it is labelled. Until then frames are counted only after a
search for births has seen them, so that the start of a new sound does not drag an old centre along.
"""

import numpy as np

from bregman_seg.kernels.greedy import follow, misfits
from bregman_seg.learning.hard.centres import Centres
from bregman_seg.learning.hard.frames import PIECE_WORK
from bregman_seg.learning.hard.penalty import measure_penalty
from bregman_seg.learning.online.births import SHORTEST
from bregman_seg.learning.online.buffer import RECENT
from bregman_seg.learning.online.centre_births import fill, give_birth, rows_to_fill, without_glitches

LONGEST_INTERVAL = 128  # frames between two searches


class CentreDriver:
    """One sequence in progress. `memory` is None for a stream that does not learn.

    `frames` is filled up to `size`; rows from `labelled` on wait for their label, and from `counted` on to be learned.
    """

    def __init__(self, centres: Centres, lag: int, memory: float | None, *, sticky: bool, measuring: bool) -> None:
        self.lag, self.memory, self.sticky = lag, memory, sticky
        self.measuring = measuring and memory is not None and centres.penalty_weight < np.inf
        n_clusters, n_features = centres.averages.shape
        self.frames = np.empty((0, n_features)) if centres.recent is None or memory is None else centres.recent.copy()
        self.window = 0
        if self.measuring or (memory is not None and centres.n_born < n_clusters):
            self.window = RECENT if sticky else max(RECENT, 2 * rows_to_fill(n_clusters))
        self.span = min(PIECE_WORK // (n_clusters * n_features * (1 + min(lag, 64))) + 1, 512)
        self.size = self.labelled = self.counted = len(self.frames)
        self.n_pushed = 0
        self.last_label = self.last_counted = -1
        self.next_routine, self.last_routine = 4, 0
        self.alarm = np.inf  # a frame that fits worse asks for a search, `wait` frames later
        self.wait: int | None = None

    def push(self, centres: Centres, X: np.ndarray) -> np.ndarray:
        """Take checked frames, and return the labels that became final."""
        results = []
        while len(X):
            rows = self._write(X[: min(self.next_routine - self.n_pushed, self.span) if self.window else self.span])
            n_frames = self._watch(centres, rows) if self._is_nursing(centres) else len(rows)
            X = X[n_frames:]
            self.size += n_frames
            self.n_pushed += n_frames
            if self.memory is not None:
                centres.n_seen += n_frames
            if self.wait and self.n_pushed == self.next_routine:  # two frames of a new sound would mislead a search
                self.next_routine += self.wait
            if self.window and (self.n_pushed == self.next_routine or self.wait == 0):
                # Only the newest frame's label may know of the search: the others could be out already.
                results.append(self._label(centres, self.size - 1 - self.lag))
                self._search(centres, routine=self.n_pushed == self.next_routine)
            results.append(self._label(centres, self.size - self.lag))
        return results[0] if len(results) == 1 else np.concatenate(results)

    def flush(self, centres: Centres) -> np.ndarray:
        """End the sequence, and return the labels that were held back."""
        if self.window and self.n_pushed > self.last_routine:
            self._search(centres, routine=True)
        labels = self._label(centres, self.size)
        if self.memory is not None:
            self._count(centres, self.size)
        return labels

    def _is_nursing(self, centres: Centres) -> bool:
        return self.memory is not None and centres.n_born < len(centres.sizes)

    def _recent(self) -> np.ndarray:
        return self.frames[max(self.size - self.window, 0) : self.size]

    def _write(self, X: np.ndarray) -> np.ndarray:
        if self.size + len(X) > len(self.frames):
            drop = max(min(self.counted, self.size - self.window), 0)
            kept = self.frames[drop : self.size]
            if 2 * (len(kept) + len(X)) > len(self.frames):
                self.frames = np.zeros((2 * (len(kept) + len(X)) + 16, X.shape[1]))
            self.frames[: len(kept)] = kept
            self.size, self.labelled, self.counted = len(kept), self.labelled - drop, self.counted - drop
        rows = self.frames[self.size : self.size + len(X)]
        rows[...] = X
        return rows

    def _watch(self, centres: Centres, rows: np.ndarray) -> int:
        """Return how many of these new frames may pass before a search."""
        if self.wait is None:
            odd = misfits(centres.generator, rows, centres.table, centres.n_born) > self.alarm
            first = int(odd.argmax())
            if not odd[first]:
                return len(rows)
            self.wait = first + SHORTEST
        n_frames = min(len(rows), self.wait)
        self.wait -= n_frames
        return n_frames

    def _follow(self, centres: Centres, begin: int, end: int, previous: int, *, learn: bool) -> np.ndarray:
        rule = (centres.generator, self.frames[begin : self.size], end - begin, self.lag, previous, centres.table)
        if not learn or self.memory is None:
            return follow(*rule, centres.n_born, centres.penalty)
        learned = (centres.averages, centres.sizes, centres.prior, self.memory, centres.reach)
        return follow(*rule, centres.n_born, centres.penalty, *learned)

    def _count(self, centres: Centres, end: int) -> None:
        if end > self.counted:
            self.last_counted = self._follow(centres, self.counted, end, self.last_counted, learn=True).item(-1)
            self.counted = end

    def _label(self, centres: Centres, end: int) -> np.ndarray:
        if end <= self.labelled:
            return np.empty(0, dtype=np.intp)
        nursing = self._is_nursing(centres)
        if not nursing:
            self._count(centres, self.labelled)
        labels = self._follow(centres, self.labelled, end, self.last_label, learn=not nursing)
        self.labelled, self.last_label = end, labels.item(-1)
        if not nursing:
            self.counted, self.last_counted = end, self.last_label
        return labels

    def _search(self, centres: Centres, *, routine: bool) -> None:
        recent = self._recent()
        if routine and self.measuring:
            self._measure(centres, recent[-max(self.n_pushed - self.last_routine, 32) - 4 :])
        if self._is_nursing(centres):
            self._nurse(centres, without_glitches(centres, recent), routine=routine)
            self._count(centres, self.labelled - (SHORTEST if self._is_nursing(centres) else 0))
        self.wait = None
        if routine:
            self.last_routine = self.n_pushed
            self.next_routine = self.n_pushed + min(max(self.n_pushed // 3, 4), LONGEST_INTERVAL)
        if self._is_nursing(centres):  # a newborn centre is rough, and should not wait long for its frames
            self.next_routine = min(self.next_routine, self.n_pushed + max(centres.n_seen - centres.born_at, 8))
        if not (self.measuring or self._is_nursing(centres)):
            self.window = 0

    def _nurse(self, centres: Centres, recent: np.ndarray, *, routine: bool) -> None:
        n_pending = self.size - self.counted
        thorough = routine and centres.n_seen >= centres.split_at
        centres.prior = centres.divergence.prior_frame(recent[-RECENT:])
        give_birth(centres, recent, n_pending, thorough=thorough)
        if thorough:
            centres.split_at = centres.n_seen + min(centres.n_seen // 2, 1024)
            if not self.sticky:
                fill(centres, recent, n_pending)
        centres.recent = recent if self._is_nursing(centres) else None
        fits = misfits(centres.generator, recent[-64:], centres.table, centres.n_born)
        if routine or centres.born_at == centres.n_seen:
            low, middle, high = np.cbrt(np.sort(fits)[[len(fits) // 4, len(fits) // 2, 3 * len(fits) // 4]])
            # The cube root of a chi-square variable is nearly normal.
            self.alarm = (middle + 2.4 * (high - low)) ** 3 + np.max(centres.rounding(recent[-1:]))
        else:
            self.alarm = max(self.alarm, np.median(fits[-SHORTEST:]))

    def _measure(self, centres: Centres, recent: np.ndarray) -> None:
        penalty, weight = measure_penalty(centres.divergence, recent)
        if weight and self.memory is not None:
            centres.penalty_weight = min(centres.penalty_weight + weight, max(self.memory, weight))
            centres.penalty = float(centres.penalty + (penalty - centres.penalty) * weight / centres.penalty_weight)
