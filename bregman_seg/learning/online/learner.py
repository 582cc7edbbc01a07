"""All that an estimator has learned, and the online M-step that its streams share."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bregman_seg.chains.chain import Counts, SemiMarkov
from bregman_seg.learning.model import Model, Statistics
from bregman_seg.learning.online.templates import adapted
from bregman_seg.learning.specification import Blueprint

ALGORITHMS = ("block", "smoothing", "incremental")
ANCHOR = 4.0  # frames; a state's statistics never weigh less, so one that is absent keeps its meaning
SHORTEST_INTERVAL, LONGEST_INTERVAL = 4, 512


class Pace(NamedTuple):
    """The parameters of online EM."""

    algorithm: str
    step_exponent: float
    burn_in: int | None  # None to let the model decide
    update_interval: int | None  # None for one that grows with the frames seen
    memory: float | None
    fixed: frozenset[str]

    def interval(self, n_seen: int, n_pushed: int) -> int:
        """Return the frames until the next M-step: few while the model, or this sequence, is new."""
        longest = min(LONGEST_INTERVAL, int(self.memory or 1e9) // 4, max(n_pushed // 4, 32))
        return self.update_interval or max(min(n_seen // 4, longest), SHORTEST_INTERVAL)

    def weights(self, clock: float, n_frames: int) -> tuple[np.ndarray, float]:
        """Return the weights that the next frames end up with, and the factor on all before them.

        Statistics are kept as sums, not averages, so the newest frame has weight 1 and the prior keeps its meaning.
        """
        spans = np.maximum(clock + np.arange(n_frames + 1), 1) ** self.step_exponent  # 1 / step
        if self.memory:
            spans = np.minimum(spans, self.memory)
        decays = (spans[1:] - 1) / spans[:-1]
        if clock == 0:
            decays[0] = 1
        kept = np.cumprod(np.append(decays, 1)[::-1])[::-1]
        return np.ascontiguousarray(kept[1:]), float(kept[0])


@dataclass(eq=False)
class Learner:
    """A model with the statistics that it rests on."""

    blueprint: Blueprint
    model: Model
    n_born: int
    settled: Statistics
    provisional: Statistics | None = None  # forward smoothing revises these until something else is counted
    n_seen: int = 0  # frames
    n_batch: int = 0  # of those, the ones that batch EM saw, which also fixed the calibration
    n_counted: int = 0  # frames that the online steps have passed
    n_idle: int = 0  # frames since the last M-step
    n_revisions: int = 0
    lineage: int = 0  # how many times the estimator was fitted anew before this
    spread_weight: float = 0.0  # frames behind the calibration's spread
    calibrate_at: int = 0  # the rarer jobs are due once n_seen reaches these
    durations_at: int = 0
    split_at: int = 0
    spread_since: int = 0  # n_seen when the spread was last measured
    born_at: int = 0  # n_seen at the latest birth

    @classmethod
    def of(cls, blueprint: Blueprint, model: Model, n_born: int | None = None) -> "Learner":
        """Return a learner that has seen no frames."""
        nothing = np.zeros(len(model.labels))
        empty = Statistics(model.emissions.as_moments(nothing), model.chain.as_counts(nothing))
        return cls(blueprint, model, n_born or model.n_labels, empty)

    @classmethod
    def cold(cls, blueprint: Blueprint, first: np.ndarray) -> "Learner":
        """Return a learner for a stream with this first frame: with the given means, or else with one state."""
        if blueprint.means is None:  # the prior is all that leads to a newborn state
            blueprint = replace(blueprint, prior_strength=blueprint.prior_strength or 0.1)
        n_born = 1 if blueprint.means is None else blueprint.n_labels
        emissions = blueprint.emissions(blueprint.guess_calibration(first))
        return cls.of(blueprint, blueprint.model(emissions, blueprint.chain(n_born=n_born)), n_born)

    @property
    def statistics(self) -> Statistics:
        """The statistics of all frames counted so far."""
        return self.settled if self.provisional is None else self.settled.plus(self.provisional)

    @property
    def n_born_states(self) -> int:
        """How many hidden states are born; they come first."""
        return int(np.searchsorted(self.model.labels, self.n_born))

    def settle(self) -> None:
        """Make the provisional statistics final."""
        self.settled, self.provisional = self.statistics, None
        self.n_revisions += 1

    def advance(self, pace: Pace, n_frames: int) -> tuple[np.ndarray, float]:
        """Age the settled statistics by this many frames, and return those frames' weights and the decay."""
        # After batch EM the steps start as small as if its frames were all still in the running average.
        weights, decay = pace.weights(self.n_batch ** (1 / pace.step_exponent) + self.n_counted, n_frames)
        self.n_counted += n_frames
        moments, (start, transitions, durations) = self.settled
        information = self.blueprint.family.information(self.model.emissions, moments)
        factors = np.maximum(ANCHOR / np.maximum(information, ANCHOR), decay)
        start = start if self.blueprint.sequential else start * decay
        self.settled = Statistics(
            moments.times(factors), Counts(start, transitions * factors[:, None], durations * factors[:, None])
        )
        return weights, decay

    def anchor(self) -> None:
        """Let each born state's present parameters stand in for the frames that it lacks."""
        lacking = np.maximum(ANCHOR - self.statistics.moments.sizes, 0) * (self.model.labels < self.n_born)
        if lacking.max() > 1e-6:
            extra = Statistics(self.model.emissions.as_moments(lacking), self.model.chain.as_counts(lacking))
            self.settled = self.settled.plus(extra)

    def is_burning_in(self, pace: Pace) -> bool:
        """Whether it is too early for an M-step.

        From given means, the states that learned first would take the others' frames and starve them. That cannot
        happen to states that are born as they are needed, that come in a fixed order, or that batch EM has settled.
        """
        burn_in, n_states = pace.burn_in, len(self.model.labels)
        if burn_in is None:
            contested = self.blueprint.means is not None and not (self.n_batch or self.blueprint.is_left_to_right)
            burn_in = contested * n_states * min(5 * n_states, 100)
        return self.n_seen - self.n_batch < burn_in

    def maximise(self, pace: Pace) -> None:
        """The M-step."""
        self.n_idle = 0
        if self.is_burning_in(pace):
            return
        fixed = pace.fixed
        if isinstance(self.model.chain, SemiMarkov):  # few segments end in one interval, and laws are slow to fit
            if self.n_seen < self.durations_at:
                fixed |= {"durations"}
            else:
                self.durations_at = self.n_seen + min(max(self.n_seen // 2, 64), 4096, int(pace.memory or 1e9) // 2)
        self.anchor()
        emissions, (moments, counts) = self.model.emissions, self.statistics
        if self.blueprint.is_score and not self.n_batch:
            moments = adapted(self.blueprint, emissions, moments, ANCHOR)
        statistics = Statistics(emissions.family.steady(emissions, moments), counts)
        self.model = self.model.maximise(statistics, fixed, live=True)

    def reseed(self, label: int, frames: np.ndarray) -> None:
        """Start a label anew from these frames. If it is the next unborn one, it is born."""
        self.settle()
        emissions, states = self.model.emissions, self.model.labels == label
        emissions = emissions.family.reseed(emissions, states, frames, self.settled.moments.sizes)
        if self.blueprint.covariances is not None:  # given ones are to start from, and may be fixed
            emissions = replace(emissions, covariances=self.model.emissions.covariances)
        chain, (moments, counts) = self.model.chain, self.settled
        if label == self.n_born:
            self.n_born, self.born_at = label + 1, self.n_seen
            chain = chain.with_arcs(self.blueprint.chain(n_born=self.n_born))
        # What was counted while a state had no successor says nothing about how long it lasts.
        counts = counts._replace(durations=counts.durations * (self.n_born > 2))
        self.settled = Statistics(moments.times(1.0 - states), counts)
        self.model = replace(self.model, emissions=emissions, chain=chain)
        self.anchor()

    def sizes(self) -> np.ndarray:
        """Return how many frames each hidden state rests on."""
        return self.statistics.moments.sizes
