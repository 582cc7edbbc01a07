"""From a listener's rows to onsets, by peaks, by the states of a hidden Markov model, or by both."""

from typing import NamedTuple

import numpy as np

from bregman_seg.audio.onset.listeners import LEVEL, NO_ROWS, RISE, TRACE
from bregman_seg.audio.onset.peaks import PeakRule
from bregman_seg.audio.onset.states import Meaning
from bregman_seg.kernels.peaks import find_peaks

UNKNOWN = -1  # the state of a frame that no model has labelled
EVENT_WEIGHT = 3.0  # on the evidence of a peak that falls in an event state
OTHER_WEIGHT = 0.75  # and in any other: not 0, as a model that has heard no onset has no event state
# Vibrato and beating make small regular bumps too. So a peak that passes only by its state must closely follow two
# that did not need that help.
BUSY_FRAMES = 200


class Picked(NamedTuple):
    """Onsets: the frame that each was found in, its fractional position in frames, and its strength."""

    frames: np.ndarray
    positions: np.ndarray
    strengths: np.ndarray


class Picker:
    """Decides on each frame once `reach` more have come, and its state is known.

    Frames with no state are judged by `rule` alone. With `trigger`, each entry into the event state is an onset.
    Otherwise the states weigh the evidence of each peak.
    """

    def __init__(self, rule: PeakRule, sensitivity: float, reach: int, trigger: bool) -> None:
        self.rule, self.sensitivity, self.reach, self.trigger = rule, sensitivity, max(reach, rule.after), trigger
        self.margin = rule.before + 1  # decided frames that are kept; before the start they are silence
        self.rows = np.zeros((self.margin, NO_ROWS.shape[1]))
        self.states = np.full(self.margin, UNKNOWN)
        self.n_decided = 0
        self.previous = -np.inf
        self.clear = (-np.inf, -np.inf)  # the last two onsets that needed no help

    def push(self, rows: np.ndarray, states: np.ndarray, meaning: Meaning | None) -> Picked:
        """Take the next rows and the next states, which may lag behind them."""
        self.rows, self.states = np.concatenate([self.rows, rows]), np.concatenate([self.states, states])
        stop = min(len(self.rows) - self.reach, len(self.states) - (meaning.delay if meaning else 0))
        return self._decide(max(stop, self.margin), len(self.rows), meaning)

    def flush(self, states: np.ndarray, meaning: Meaning | None) -> Picked:
        """Take the last states, and decide on all the frames that are left."""
        rows = self.rows
        self.rows = np.concatenate([rows, np.zeros((self.reach, rows.shape[1]))])
        self.rows[len(rows) :, LEVEL] = rows[-1, LEVEL]
        self.states = np.concatenate([self.states, states, np.full(self.reach, UNKNOWN)])
        return self._decide(len(rows), len(rows), meaning)

    def _decide(self, stop: int, end: int, meaning: Meaning | None) -> Picked:
        if stop == self.margin:
            return Picked(np.empty(0, np.intp), np.empty(0), np.empty(0))
        found = self._candidates(stop, end, meaning)
        frames = found[0].astype(np.intp) + (self.n_decided - self.margin)
        positions = frames + found[1]
        kept = self._accept(positions, found[3])
        n_new = stop - self.margin
        self.rows, self.states, self.n_decided = self.rows[n_new:], self.states[n_new:], self.n_decided + n_new
        return Picked(frames[kept], positions[kept], found[2, kept])

    def _candidates(self, stop: int, end: int, meaning: Meaning | None) -> np.ndarray:
        """Return the index, shift, height and clearness (0 or 1) of each, in order, of shape (4, n)."""
        rise, level = self.rows[:, RISE].copy(), self.rows[:, LEVEL].copy()

        def peaks(weight: np.ndarray) -> np.ndarray:
            return find_peaks(rise, level, weight * self.sensitivity, end, self.rule)

        if meaning is None:
            found = peaks(np.ones(stop - self.margin))
        elif self.trigger:
            found = np.hstack([peaks(1.0 * (self.states[self.margin : stop] == UNKNOWN)), self._entries(stop, meaning)])
            found = found[:, np.argsort(found[0], kind="stable")]
        else:
            states = self.states[self.margin + meaning.delay : stop + meaning.delay]
            weight = np.where(states == UNKNOWN, 1, np.where(meaning.is_event, EVENT_WEIGHT, OTHER_WEIGHT)[states])
            found = peaks(weight)
            return np.vstack([found, np.isin(found[0], peaks(np.minimum(weight, 1))[0])])
        return np.vstack([found, np.ones(found.shape[1])])

    def _entries(self, stop: int, meaning: Meaning) -> np.ndarray:
        """Return the index, shift and height of the frames that an entry into the trigger state marks."""
        states = self.states[self.margin + meaning.delay - 1 : stop + meaning.delay]
        inside = (states != UNKNOWN) & meaning.is_event[states]
        index = self.margin + np.flatnonzero(inside[1:] & ~inside[:-1])
        step = np.maximum(self.rows[index, TRACE] - self.rows[index - 1, TRACE], 0)
        return np.array([index, np.zeros(len(index)), step])[:, step >= (1 / self.sensitivity - 1) * abs(meaning.rise)]

    def _accept(self, positions: np.ndarray, clearness: np.ndarray) -> list[int]:
        kept = []
        for index, (position, clear) in enumerate(zip(positions.tolist(), clearness.tolist(), strict=True)):
            if position - self.previous >= self.rule.gap and (clear or position - self.clear[0] < BUSY_FRAMES):
                kept.append(index)
                self.previous = position
                if clear:
                    self.clear = self.clear[1], position
        return kept
