"""When a stream looks for new states, and what it does on finding one."""

from dataclasses import replace

import numpy as np

from bregman_seg.learning.online.births import SHORTEST, Birth, hidden_pair, is_shuffled, novel_run
from bregman_seg.learning.online.buffer import RECENT, Tape
from bregman_seg.learning.online.learner import ANCHOR, Learner, Pace
from bregman_seg.learning.online.newcomers import INTERVAL, LEAST_WINDOW, LONGEST_WINDOW, OPENING, is_priced, newcomer
from bregman_seg.learning.space import Space

CHEAP = 2**13  # entries; with more, a routine search would cost more than the learning, and alarms must do
NOTABLE = 1.0  # nats above the usual misfit; a run with no such frame could hardly pay for a state
PATIENCE = 1000  # frames without a birth after which a mixture uses a spare component anyway


class Nursery:
    """Watches one stream while some states are unborn.

    It searches before each M-step, and a few frames after any frame that fits far worse than those before it.
    Spectra are searched every few frames, by the rule in `newcomers`.
    """

    def __init__(self) -> None:
        self.alarm = np.inf
        self.wait: int | None = None  # frames until the search that an alarm asked for

    def watch(self, learner: Learner, tape: Tape, n_frames: int) -> int:
        """Look at frames that were just written, and return how many may pass before a search."""
        priced = is_priced(learner)
        if priced and not learner.model.emissions.auto:
            self.wait = self.wait or _until_search(learner.n_seen)
        else:
            rows = slice(tape.size, tape.size + n_frames)
            best = tape.history[rows, : learner.n_born_states].max(axis=1)
            surprise = tape.surprise[rows] = -best - learner.model.emissions.base_measure(tape.frames[rows])
            if self.wait is None and priced and self._is_unsettled(tape):
                self.wait = _until_search(learner.n_seen)
            elif self.wait is None and surprise.max() > self.alarm:
                quiet = int((surprise > self.alarm).argmax())
                self.wait = quiet + (_until_search(learner.n_seen + quiet) if priced else SHORTEST)
        if self.wait is not None:
            n_frames = min(n_frames, self.wait)
            self.wait -= n_frames
        return n_frames

    def _is_unsettled(self, tape: Tape) -> bool:
        """Whether a run that a search would try holds a frame that fits badly."""
        n_frames = min(max(tape.size - tape.labelled, LEAST_WINDOW), LONGEST_WINDOW)
        return self.alarm == np.inf or tape.surprise[max(tape.size - n_frames, 0) : tape.size].max() > self.alarm

    def admit(self, learner: Learner, pace: Pace, tape: Tape, *, final: bool = False) -> None:
        """Give birth to a newcomer, if there is one. At the `final` frame none can wait to be heard for longer."""
        opening = learner.n_seen < OPENING  # the first state is so far a guess from one frame
        if (frames := tape.recent() if opening else newcomer(learner, tape, final=final)) is not None:
            learner.reseed(0 if opening else learner.n_born, frames)
            _welcome(learner, pace, tape)

    def search(self, learner: Learner, pace: Pace, tape: Tape, *, routine: bool) -> None:
        """Give birth to the states that the uncounted frames call for."""
        if is_priced(learner):
            if self.wait == 0:
                self.admit(learner, pace, tape)
            if routine and learner.model.emissions.auto and tape.size >= 32:
                self.alarm = np.sort(tape.surprise[tape.size - 32 : tape.size])[8] + NOTABLE
            return
        n_pending = min(tape.size - tape.counted, RECENT if routine else 4 * SHORTEST)
        thorough = routine and learner.n_seen >= learner.split_at
        if thorough:
            cost = 1 + tape.frames.shape[1] // 32
            learner.split_at = learner.n_seen + cost * min(learner.n_seen // 4, RECENT)
        n_before = learner.n_born
        if thorough or self.wait is not None or n_pending * tape.frames.shape[1] <= CHEAP:
            X = tape.recent(RECENT if thorough else n_pending + 32)
            space = Space(learner.blueprint.family, learner.model.emissions.calibration, X)
            while learner.n_born < learner.model.n_labels and (birth := _find(learner, space, n_pending, thorough)):
                if birth.kept is not None:
                    learner.reseed(int(learner.model.labels[birth.parent]), X[birth.kept])
                learner.reseed(learner.n_born, X[birth.rows])
        recent = tape.surprise[tape.size - n_pending : tape.size]
        if learner.n_born > n_before:
            _welcome(learner, pace, tape)
            recent[-SHORTEST:] = np.median(tape.surprise[max(tape.size - 32, 0) : tape.size])
        elif not routine:
            self.alarm = max(self.alarm, recent.max())
        if routine and n_pending:
            low, middle, high = np.sort(recent)[[n_pending // 4, n_pending // 2, 3 * n_pending // 4]]
            self.alarm = middle + max(4 * (high - low), 6)
        self.wait = None


def _until_search(n_seen: int) -> int:
    """Searches fall halfway between the M-steps' grid, so that no one push pays for both."""
    return INTERVAL - (n_seen + INTERVAL // 2) % INTERVAL


def _welcome(learner: Learner, pace: Pace, tape: Tape) -> None:
    """Let the chain lead to the newborn states, and let them have the frames that are not yet counted."""
    chain = learner.model.chain.maximise(learner.statistics.counts, pace.fixed | {"durations"})
    learner.model = replace(learner.model, chain=chain)
    tape.refilter(learner.model)


def _find(learner: Learner, space: Space, n_pending: int, thorough: bool) -> Birth | None:
    emissions, n_states = learner.model.emissions, learner.n_born_states
    centres = space.embed(emissions.family.typical_frames(emissions)[:n_states])
    sizes = np.maximum(learner.sizes()[:n_states] - ANCHOR, SHORTEST if learner.n_counted else 1)
    birth = novel_run(space, centres, sizes, n_pending)
    if birth is None and thorough:
        restless = not learner.blueprint.sequential and (
            learner.n_seen - learner.born_at >= PATIENCE or is_shuffled(space, centres)
        )
        birth = hidden_pair(space, centres, np.random.RandomState(learner.n_born), force=restless)
    return birth
