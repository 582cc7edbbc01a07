"""Pick onsets from a novelty function: by its peaks, by the states of a hidden Markov model, or by both."""

from typing import NamedTuple

import numpy as np

from bregman_seg.audio.onset.novelty import LEVEL, NO_ROWS, RISE, TRACE
from bregman_seg.audio.onset.peaks import PeakRule
from bregman_seg.audio.onset.states import UNKNOWN, EventStates
from bregman_seg.kernels.peaks import find_peaks

EVENT_WEIGHT = 3.0  # multiplies the evidence of a peak that falls in an event state
OTHER_WEIGHT = 0.75  # the same for other states; not 0, since a model that has heard no onset has no event state
# A peak is "clear" if it passes without EVENT_WEIGHT. Vibrato and beating make small regular peaks in event states too,
# so any other peak counts only if two clear onsets came within this many frames before it.
BUSY_FRAMES = 200


class Picked(NamedTuple):
    """Onsets: the frame that each was found in, its fractional position in frames, and its strength."""

    frames: np.ndarray
    positions: np.ndarray
    strengths: np.ndarray


class Picker:
    """Decides on each frame once its state is known and `reach` later frames have come.

    Frames with no state are judged by `rule` alone. With `trigger`, each entry into the event state is an onset.
    Otherwise the states weigh the evidence of each peak.
    """

    def __init__(self, rule: PeakRule, sensitivity: float, reach: int, trigger: bool) -> None:
        self.rule, self.sensitivity, self.reach, self.trigger = rule, sensitivity, max(reach, rule.after), trigger
        self.margin = rule.before + 1  # decided frames that are kept as context; at first they are silence
        self.rows = np.zeros((self.margin, NO_ROWS.shape[1]))
        self.states = np.full(self.margin, UNKNOWN)
        self.n_decided = 0
        self.previous = -np.inf
        self.clear = (-np.inf, -np.inf)  # the positions of the last two clear onsets

    def push(self, rows: np.ndarray, states: np.ndarray, events: EventStates | None) -> Picked:
        """Take the next rows and the next states, which may lag behind them."""
        self.rows, self.states = np.concatenate([self.rows, rows]), np.concatenate([self.states, states])
        stop = min(len(self.rows) - self.reach, len(self.states) - (events.delay if events else 0))
        return self._decide(max(stop, self.margin), len(self.rows), events)

    def flush(self, states: np.ndarray, events: EventStates | None) -> Picked:
        """Take the last states, and decide on all the frames that are left."""
        rows = self.rows
        self.rows = np.concatenate([rows, np.zeros((self.reach, rows.shape[1]))])
        self.rows[len(rows) :, LEVEL] = rows[-1, LEVEL]
        self.states = np.concatenate([self.states, states, np.full(self.reach, UNKNOWN)])
        return self._decide(len(rows), len(rows), events)

    def _decide(self, stop: int, end: int, events: EventStates | None) -> Picked:
        if stop == self.margin:
            return Picked(np.empty(0, np.intp), np.empty(0), np.empty(0))
        found = self._candidates(stop, end, events)
        frames = found[0].astype(np.intp) + (self.n_decided - self.margin)
        positions = frames + found[1]
        kept = self._accept(positions, found[3])
        n_new = stop - self.margin
        self.rows, self.states, self.n_decided = self.rows[n_new:], self.states[n_new:], self.n_decided + n_new
        return Picked(frames[kept], positions[kept], found[2, kept])

    def _candidates(self, stop: int, end: int, events: EventStates | None) -> np.ndarray:
        """Return each candidate's index, shift, height, and 1 if it is clear or else 0. The shape is (4, n)."""
        rise, level = self.rows[:, RISE].copy(), self.rows[:, LEVEL].copy()

        def peaks(weight: np.ndarray) -> np.ndarray:
            return find_peaks(rise, level, weight * self.sensitivity, end, self.rule)

        if events is None:
            found = peaks(np.ones(stop - self.margin))
        elif self.trigger:
            weight = np.where(self.states[self.margin : stop] == UNKNOWN, 1.0, 0.0)
            found = np.hstack([peaks(weight), self._entries(stop, events)])
            found = found[:, np.argsort(found[0], kind="stable")]
        else:
            states = self.states[self.margin + events.delay : stop + events.delay]
            weight = np.where(states == UNKNOWN, 1, np.where(events.is_event, EVENT_WEIGHT, OTHER_WEIGHT)[states])
            found = peaks(weight)
            return np.vstack([found, np.isin(found[0], peaks(np.minimum(weight, 1))[0])])
        return np.vstack([found, np.ones(found.shape[1])])

    def _entries(self, stop: int, events: EventStates) -> np.ndarray:
        """Return the index, shift and height of the frames that an entry into the trigger state marks."""
        states = self.states[self.margin + events.delay - 1 : stop + events.delay]
        inside = (states != UNKNOWN) & events.is_event[states]
        index = self.margin + np.flatnonzero(inside[1:] & ~inside[:-1])
        step = np.maximum(self.rows[index, TRACE] - self.rows[index - 1, TRACE], 0)
        return np.array([index, np.zeros(len(index)), step])[:, step >= (1 / self.sensitivity - 1) * abs(events.rise)]

    def _accept(self, positions: np.ndarray, clearness: np.ndarray) -> list[int]:
        kept = []
        for index, (position, clear) in enumerate(zip(positions.tolist(), clearness.tolist(), strict=True)):
            if position - self.previous >= self.rule.gap and (clear or position - self.clear[0] < BUSY_FRAMES):
                kept.append(index)
                self.previous = position
                if clear:
                    self.clear = self.clear[1], position
        return kept
