"""The hidden Markov model of the shapes in the surprise signal, and which of its states mark onsets."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bregman_seg.audio.onset.novelty import RISE, TRACE
from bregman_seg.features import DelayEmbedding
from bregman_seg.models import BregmanHMM
from bregman_seg.pipeline.rows import run_to_end
from bregman_seg.stream import Stream

UNKNOWN = -1  # the state of a frame that no model has labelled
FRAMES_PER_STATE = 25  # a model needs at least this many distinct frames for each state
WARM_UP = 4 * FRAMES_PER_STATE  # frames for each state that a stream collects before it fits a model
EVENT_STEP = 1.5  # nats; see `find_event_states`
EVENT_CONTRAST = 2.0
VARIANCE_FLOOR = 0.06  # digital silence gives a constant signal, whose state would have no variance
# Event states are recognised by their means. With more iterations, EM drifts to flat means with different variances.
GROUPED_ITERATIONS = 5
TRIGGER_ITERATIONS = 50
VITERBI_FRAMES = 60_000


class HMMSettings(NamedTuple):
    """The checked parameters of the picker's model."""

    n_states: int
    n_delays: int
    trigger: int | str | None  # the one state that marks onsets; None to group the states into events and others

    @property
    def reach(self) -> int:
        """The frames after an onset within which a state marks it."""
        return min(self.n_delays // 2, 2) if self.trigger is None else max(self.n_delays - 2, 0)

    def series(self, rows: np.ndarray) -> np.ndarray:
        """Return the column of a novelty function's `rows` that the model sees, of shape (n_frames, 1)."""
        return np.log1p(rows[:, [RISE]]) if self.trigger is None else rows[:, [TRACE]]

    def embedder(self) -> Stream:
        """Open a stream from `series` to the model's observations."""
        return DelayEmbedding(self.n_delays).stream()

    def embed(self, rows: np.ndarray) -> np.ndarray:
        """Return the model's observations of a whole recording, newest first in each row."""
        return run_to_end(self.embedder(), self.series(rows))

    def fit(self, sequences: list[np.ndarray], random_state: Any) -> BregmanHMM | None:
        """Return the model of embedded `sequences`, or None if they are too short or too steady to learn from."""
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


class EventStates(NamedTuple):
    """Which states mark an onset, how many frames after it, and how far the surprise rises in them."""

    is_event: np.ndarray
    delay: int
    rise: float


def find_event_states(means: np.ndarray, settings: HMMSettings) -> EventStates:
    """Tell which states mark onsets from their mean shapes, of shape (n_states, n_delays), with no labels.

    With no trigger, a state is an event if its shape has a bump: ``top > EVENT_STEP + EVENT_CONTRAST * lowest``, where
    the top is taken near the middle of the window. The trigger "auto" is the state with the steepest step in its shape.
    """
    if settings.trigger is None:
        shapes = np.expm1(means)
        tops = shapes[:, settings.reach - 1 : settings.reach + 2].max(axis=1)
        return EventStates(tops > EVENT_STEP + EVENT_CONTRAST * shapes.min(axis=1), settings.reach, 0.0)
    steps = means[:, :-1] - means[:, 1:]
    state = int(steps.max(axis=1).argmax()) if settings.trigger == "auto" else int(settings.trigger)
    return EventStates(np.arange(len(means)) == state, int(steps[state].argmax()), steps[state].max())


class ViterbiStream(Stream):
    """Collects observations, and returns their most likely states for ten minutes at a time."""

    def __init__(self, hmm: BregmanHMM) -> None:
        self.hmm = hmm
        self.held: list[np.ndarray] = []

    def _push(self, chunk: np.ndarray) -> np.ndarray:
        self.held.append(chunk)
        return self._flush() if sum(map(len, self.held)) >= VITERBI_FRAMES else np.empty(0, np.intp)

    def _flush(self) -> np.ndarray:
        held, self.held = self.held, []
        return self.hmm.predict(np.concatenate(held)) if held else np.empty(0, np.intp)


class StateDecoder:
    """Gives the hidden state of each row of a novelty function, `lag` frames late; `UNKNOWN` while there is no model.

    ``share_hmm(settings, observations)`` returns the detector's model, which it fits to the list of observations if it
    has none yet. With `viterbi`, the states are decoded in long stretches, and not with a fixed lag.
    """

    def __init__(self, settings: HMMSettings, share_hmm: Callable, learn: bool, lag: int, viterbi: bool) -> None:
        self.settings, self.share_hmm, self.learn, self.lag, self.viterbi = settings, share_hmm, learn, lag, viterbi
        self.embedder = settings.embedder()
        self.hmm: Any = None
        self.decoder: Stream | None = None
        self.events: EventStates | None = None
        self.collected: list[np.ndarray] = []
        self.review()

    def push(self, rows: np.ndarray) -> np.ndarray:
        if self.decoder is not None:
            return self.decoder.push(self.embedder.push(self.settings.series(rows)))
        if self.learn:
            self.collected.append(self.embedder.push(self.settings.series(rows)))
        return np.full(len(rows), UNKNOWN)

    def flush(self) -> np.ndarray:
        if self.decoder is not None:
            return self.decoder.flush()
        self.share_hmm(self.settings, self.collected)
        return np.empty(0, np.intp)

    def review(self) -> None:
        """Start decoding if there is a model by now, or enough was collected to fit one; and find its event states."""
        if self.hmm is None:
            observations: list[np.ndarray] = []
            if sum(map(len, self.collected)) >= WARM_UP * self.settings.n_states:
                observations, self.collected = self.collected, []
            self.hmm = self.share_hmm(self.settings, observations)
            if self.hmm is None:
                return
            self.decoder = ViterbiStream(self.hmm) if self.viterbi else self.hmm.stream(learn=self.learn, lag=self.lag)
            self.collected = []
        self.events = find_event_states(self.hmm.means_, self.settings)
