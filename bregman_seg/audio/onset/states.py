"""The hidden Markov model of the surprise signal's shapes, and what its states mean."""

from typing import Any, NamedTuple

import numpy as np

from bregman_seg.audio.onset.listeners import RISE, TRACE
from bregman_seg.features import DelayEmbedding
from bregman_seg.models import BregmanHMM
from bregman_seg.pipeline.rows import run_to_end
from bregman_seg.stream import Stream

FRAMES_PER_STATE = 25  # fewer are too short to learn from
EVENT_STEP = 1.5  # an event state's shape rises to this many nats above
EVENT_CONTRAST = 2.0  # this multiple of its lowest point
VARIANCE_FLOOR = 0.06  # digital silence gives a constant signal, whose state would have no variance
# States are grouped by their mean shapes. Given longer, EM drifts to flat states that differ in variance alone.
GROUPED_ITERATIONS = 5
TRIGGER_ITERATIONS = 50
VITERBI_FRAMES = 60_000


class Chain(NamedTuple):
    """The checked parameters of the picker's model."""

    n_states: int
    n_delays: int
    trigger: int | str | None  # None groups the states

    @property
    def reach(self) -> int:
        """The frames after an onset within which a state marks it."""
        return min(self.n_delays // 2, 2) if self.trigger is None else max(self.n_delays - 2, 0)

    def series(self, rows: np.ndarray) -> np.ndarray:
        """Return the column of a listener's `rows` that the model sees, of shape (n_frames, 1)."""
        return np.log1p(rows[:, [RISE]]) if self.trigger is None else rows[:, [TRACE]]

    def embedder(self) -> Stream:
        """Open a stream from `series` to the model's observations."""
        return DelayEmbedding(self.n_delays).stream()

    def embed(self, rows: np.ndarray) -> np.ndarray:
        """Return the model's observations of a whole recording, newest first in each row."""
        return run_to_end(self.embedder(), self.series(rows))

    def fit(self, sequences: list[np.ndarray], random_state: Any) -> BregmanHMM | None:
        """Return the model of embedded `sequences`, or None if they are too short or too still to learn from."""
        rows = np.concatenate(sequences)
        if len(np.unique(rows, axis=0)) < FRAMES_PER_STATE * self.n_states:
            return None
        hmm = BregmanHMM(self.n_states, divergence="gaussian_full", reg_covar=VARIANCE_FLOOR, tol=0)
        if self.trigger is None:
            hmm.set_params(means_init=self._shapes(rows[:, 0]), n_init=1, max_iter=GROUPED_ITERATIONS)
        else:
            hmm.set_params(max_iter=TRIGGER_ITERATIONS)
        return hmm.set_params(random_state=random_state).fit(sequences)

    def _shapes(self, series: np.ndarray) -> np.ndarray:
        """Return starting means like those that the paper found: a bump at each delay, and flat ones for the rest."""
        n_bumps = min(self.n_delays, self.n_states - 1)
        low, high = np.quantile(series, [0.3, 0.9])
        centres = np.arange(n_bumps) + max(self.reach - n_bumps // 2, 0)
        bumps = np.exp(-0.5 * (centres[:, None] - np.arange(self.n_delays)) ** 2)
        flats = np.quantile(series, np.linspace(0.2, 0.97, self.n_states - n_bumps))
        height = max(high, np.log1p(2 * EVENT_STEP + 1)) - low
        return np.vstack([low + height * bumps, np.repeat(flats[:, None], self.n_delays, axis=1)])


class Meaning(NamedTuple):
    """Which states mark an onset, how many frames after it, and how far the surprise rises in them."""

    is_event: np.ndarray
    delay: int
    rise: float


def interpret(means: np.ndarray, chain: Chain) -> Meaning:
    """Return the meaning of states from their mean shapes, of shape (n_states, n_delays), with no labels.

    Grouped, a state is an event if its shape has a bump near the middle of the window. A single trigger is the
    state with the steepest step anywhere in its shape, unless one is named.
    """
    if chain.trigger is None:
        shapes = np.expm1(means)
        tops = shapes[:, chain.reach - 1 : chain.reach + 2].max(axis=1)
        return Meaning(tops > EVENT_STEP + EVENT_CONTRAST * shapes.min(axis=1), chain.reach, 0.0)
    steps = means[:, :-1] - means[:, 1:]
    state = int(steps.max(axis=1).argmax()) if chain.trigger == "auto" else int(chain.trigger)
    return Meaning(np.arange(len(means)) == state, int(steps[state].argmax()), steps[state].max())


class ViterbiStream(Stream):
    """Observations in, the most likely states out, for ten minutes at a time."""

    def __init__(self, hmm: BregmanHMM) -> None:
        self.hmm = hmm
        self.held: list[np.ndarray] = []

    def _push(self, chunk: np.ndarray) -> np.ndarray:
        self.held.append(chunk)
        return self._flush() if sum(map(len, self.held)) >= VITERBI_FRAMES else np.empty(0, np.intp)

    def _flush(self) -> np.ndarray:
        held, self.held = self.held, []
        return self.hmm.predict(np.concatenate(held)) if held else np.empty(0, np.intp)
