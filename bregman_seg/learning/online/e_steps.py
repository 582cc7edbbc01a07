"""The three online E-steps. Each adds a tape's uncounted frames, up to `end`, to the learner's statistics."""

import numpy as np

from bregman_seg.chains.chain import Counts, SemiMarkov
from bregman_seg.emissions.emissions import padded
from bregman_seg.kernels.cells import Cells
from bregman_seg.kernels.forward_smoothing import advance_smoother
from bregman_seg.kernels.incremental import advance_bound
from bregman_seg.kernels.recursion import LOG_ZERO
from bregman_seg.kernels.statistics import Order
from bregman_seg.learning.model import Model, Statistics
from bregman_seg.learning.online.buffer import Tape
from bregman_seg.learning.online.learner import Learner, Pace

MAX_SMOOTHER = 2**27  # entries: 1 GB


class BlockStep:
    """The batch backward pass, from the newest frame. Frames count once `future` others have followed them.

    With a mixture, where no frame depends on another, the three algorithms are this one.
    """

    def __init__(self, future: int) -> None:
        self.future = future

    def count(self, learner: Learner, pace: Pace, tape: Tape, end: int) -> None:
        """Add frames to the statistics."""
        model, begin = learner.model, tape.counted
        recursion, weights = model.chain.recursion, np.zeros(tape.size)
        learner.settle()
        weights[begin:end] = learner.advance(pace, end - begin)[0] * tape.trusted(end)
        posteriors, counts = np.empty((tape.size - begin, recursion.width)), np.zeros(recursion.counts_size)
        carry = np.zeros(recursion.backward_size)
        recursion.backward(tape.history[: tape.size], tape.first, begin, tape.size, carry, posteriors, counts, weights)
        _add(learner, tape.frames[begin:end], posteriors * weights[begin:, None], model.chain.unpack(counts))


class IncrementalStep:
    """Incremental EM: each frame is counted once, by a bound that never looks back."""

    future = 0

    def __init__(self) -> None:
        self.marginal, self.horizons = np.zeros(0), np.zeros(0, dtype=np.intp)

    def count(self, learner: Learner, pace: Pace, tape: Tape, end: int) -> None:
        """Add frames to the statistics."""
        model, X = learner.model, tape.frames[tape.counted : end]
        cells, first = model.chain.cells(), not len(self.marginal)
        self.marginal, self.horizons = _regrid(self.marginal, self.horizons, _horizons(model), 0), _horizons(model)
        learner.settle()
        weights = learner.advance(pace, len(X))[0] * tape.trusted(end)
        occupancy, counts = np.zeros((len(X), padded(cells.n_states))), np.zeros(cells.counts_size)
        advance_bound(cells, _scores(model, X), weights, first, self.marginal, occupancy, counts)
        _add(learner, X, occupancy, _unpack(model, cells, counts))


class SmoothingStep:
    """Forward smoothing: every new frame revises the statistics of all those before it."""

    future = 0

    def __init__(self) -> None:
        self.log_filter, self.horizons = np.zeros(0), np.zeros(0, dtype=np.intp)
        self.expected, self.revision = np.zeros((0, 0)), -1
        self.origins: np.ndarray | None = None

    def count(self, learner: Learner, pace: Pace, tape: Tape, end: int) -> None:
        """Add frames to the statistics."""
        model, X = learner.model, tape.frames[tape.counted : end]
        cells, first, n_statistics = model.chain.cells(), not len(self.log_filter), model.emissions.n_statistics + 1
        if self.revision != learner.n_revisions or not np.array_equal(self.horizons, _horizons(model)):
            self._restart(learner, cells)
        weights, decay = learner.advance(pace, len(X))
        weights *= tape.trusted(end)
        self.expected *= decay
        origins = [None] * cells.n_states if self.origins is None else self.origins
        expansions = [model.emissions.expansion(origin) for origin in origins]
        for begin in range(0, len(X), 16):
            block = X[begin : begin + 16]
            statistics = np.ascontiguousarray(np.stack([each.statistics(block) for each in expansions], axis=1))
            scores, now = _scores(model, block), weights[begin : begin + 16]
            advance_smoother(cells, scores, statistics, now, first and not begin, self.log_filter, self.expected)
        chances = np.exp(self.log_filter - self.log_filter.max())
        total = np.einsum("u,us->s", chances / chances.sum(), self.expected)
        sums = total[cells.counts_size :][: cells.n_states * n_statistics].reshape(cells.n_states, n_statistics)
        learner.provisional = Statistics(model.emissions.centre(sums, self.origins), _unpack(model, cells, total))

    def _restart(self, learner: Learner, cells: Cells) -> None:
        """Let what has been smoothed so far stand, and smooth what follows."""
        model = learner.model
        learner.settle()
        self.revision, self.expected = learner.n_revisions, np.zeros(smoother_shape(model))
        self.origins = None if model.emissions.family.order == Order.LINEAR else model.emissions.means.copy()
        self.log_filter, self.horizons = (
            _regrid(self.log_filter, self.horizons, _horizons(model), LOG_ZERO),
            _horizons(model),
        )


def smoother_shape(model: Model) -> tuple[int, int]:
    """Return the size of forward smoothing's table, if it is within the limit."""
    n_states, n_cells = len(model.labels), int(_horizons(model).sum())
    n_columns = padded(n_states * (model.emissions.n_statistics + n_states + 2) + 2 * n_cells)
    if n_cells * n_columns > MAX_SMOOTHER:
        raise ValueError(
            f"algorithm='smoothing' needs {n_cells * n_columns * 8 / 2**30:.1f} GB for this model, past the limit of "
            f"{MAX_SMOOTHER * 8 // 2**30} GB. Use algorithm='block', or fewer states or a smaller max_duration."
        )
    return n_cells, n_columns


def make_step(pace: Pace, model: Model, *, sequential: bool) -> BlockStep | IncrementalStep | SmoothingStep:
    """Return the E-step that `pace` names."""
    if not sequential or pace.algorithm == "block":
        return BlockStep(16 * sequential)
    if pace.algorithm == "incremental":
        return IncrementalStep()
    smoother_shape(model)
    return SmoothingStep()


def _scores(model: Model, X: np.ndarray) -> np.ndarray:
    scores = np.empty((len(X), padded(len(model.labels))))
    model.emissions.score(X, scores)
    return scores


def _add(learner: Learner, X: np.ndarray, weights: np.ndarray, counts: Counts) -> None:
    emissions = learner.model.emissions
    sums = emissions.new_sums()
    emissions.accumulate(X, weights, sums)
    learner.settled = learner.settled.plus(Statistics(emissions.moments(sums), counts))


def _horizons(model: Model) -> np.ndarray:
    return model.chain.horizons if isinstance(model.chain, SemiMarkov) else np.ones(len(model.labels), dtype=np.intp)


def _unpack(model: Model, cells: Cells, counts: np.ndarray) -> Counts:
    start, transitions, durations = cells.unpack(counts)
    return (
        Counts(start, transitions, durations) if isinstance(model.chain, SemiMarkov) else Counts.of(start, transitions)
    )


def _regrid(values: np.ndarray, old: np.ndarray, new: np.ndarray, empty: float) -> np.ndarray:
    """Return values by cell for other horizons. Cells past a shorter one fall into its last."""
    if np.array_equal(old, new):
        return values
    result = np.full(new.sum(), float(empty))
    if len(values):
        states = np.repeat(np.arange(len(old)), old)
        ages = np.minimum(np.arange(len(values)) - (np.cumsum(old) - old)[states], new[states] - 1)
        (np.add if empty == 0 else np.logaddexp).at(result, (np.cumsum(new) - new)[states] + ages, values)
    return result
