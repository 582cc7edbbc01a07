"""The recent past of a stream, in bounded memory."""

import numpy as np

from bregman_seg.emissions.family import fill_missing
from bregman_seg.learning.model import Model

GLITCH = 1e6  # nats
RECENT = 256  # frames that are kept for calibration and births


class Tape:
    """Frames and the filter's history. Rows up to `size` are filled; those from `counted` and `labelled` on still
    wait for the E-step and for their label."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.frames = np.zeros((0, model.emissions.means.shape[1]))
        self.history = np.zeros((0, model.chain.recursion.row_size))
        self.evidence, self.surprise = np.zeros(0), np.zeros(0)
        self.first = np.zeros(0, dtype=np.uint8)
        self.carry = np.zeros(model.chain.recursion.forward_size)
        self.size = self.counted = self.labelled = 0

    def follow(self, model: Model) -> None:
        """Go on with new parameters. The kernel rebuilds its carry from the history."""
        if model is not self.model:
            self.model, self.carry = model, np.zeros(model.chain.recursion.forward_size)

    def write(self, X: np.ndarray) -> None:
        """Put frames after the filled rows and score them; `filter` takes them in."""
        if self.size + len(X) > len(self.frames):
            self._make_room(len(X))
        frames = self.frames[self.size : self.size + len(X)]
        frames[...] = X
        self.model.emissions.score(frames, self.history, self.size)

    def filter(self, n_frames: int) -> None:
        """Take in this many of the frames that were written."""
        end = self.size + n_frames
        self.model.chain.recursion.forward(
            self.history, self.first, self.size, end, self.carry, self.evidence[self.size : end]
        )
        self.size = end

    def refilter(self, model: Model) -> None:
        """Take the frames that are not yet counted or labelled again, under a model with a new state."""
        begin = min(self.counted, self.labelled)
        n_frames, self.size = self.size - begin, begin
        self.follow(model)
        if n_frames:
            self.carry[:] = 0
            model.emissions.score(self.frames[self.size : self.size + n_frames], self.history, self.size)
            self.filter(n_frames)

    def trusted(self, end: int) -> np.ndarray:
        """Return which of the uncounted frames up to `end` are no glitch: a lone frame, thousands of deviations off.

        A stream cannot give such a frame a state of its own, as batch EM does, and it would spoil any other for good.
        """
        begin = max(min(self.counted, end - 16), 0)
        evidence = self.evidence[begin:end]
        if np.ptp(evidence) > GLITCH and self.model.emissions.prior_strength:
            far = np.abs(evidence - np.median(evidence)) > GLITCH
            if far.sum() <= max(2, len(far) // 32) < len(far) / 2:
                return ~far[self.counted - begin :]
        return np.ones(end - self.counted, dtype=bool)

    def recent(self, n_frames: int = RECENT) -> np.ndarray:
        """Return the latest frames, with missing entries filled in."""
        frames = self.frames[max(self.size - min(n_frames, RECENT), 0) : self.size]
        return _filled(frames) if self.model.emissions.allow_missing else frames

    def _make_room(self, n_frames: int) -> None:
        # A horizon may double before the next move, and its segments need their first frames.
        reach = 2 * self.model.chain.recursion.reach + 64
        drop = max(min(self.counted - reach, self.labelled - reach, self.size - RECENT), 0)
        kept = self.size - drop
        capacity = max(len(self.frames), 1 << (2 * (kept + n_frames) - 1).bit_length())
        for name in ("frames", "history", "evidence", "surprise"):
            old = getattr(self, name)
            new = old if capacity == len(old) else np.zeros((capacity, *old.shape[1:]))
            new[:kept] = old[drop : self.size]
            setattr(self, name, new)
        self.first = np.zeros(capacity, dtype=np.uint8)
        self.first[0] = 1
        self.size, self.counted, self.labelled = kept, self.counted - drop, self.labelled - drop


def _filled(X: np.ndarray) -> np.ndarray:
    """Fill each frame's gaps from the side that it resembles more: a blend of two states would pass for a third."""
    if not np.isnan(X).any():
        return X
    before, after = fill_missing(X), fill_missing(X[::-1])[::-1]
    to_previous, to_next = (np.nansum(np.abs(gaps), axis=1) for gaps in (X[1:-1] - before[:-2], X[1:-1] - after[2:]))
    filled = before.copy()
    filled[1:-1] = np.where((to_next < to_previous)[:, None], after[1:-1], before[1:-1])
    return filled
