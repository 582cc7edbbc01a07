"""K-means on all the frames: runs of Lloyd's algorithm, and their restarts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from bregman_seg.emissions import Divergence, Points
from bregman_seg.emissions.points import typical_row
from bregman_seg.learning.hard.centres import Centres
from bregman_seg.learning.hard.frames import FrameTable
from bregman_seg.learning.hard.lloyd import lloyd
from bregman_seg.learning.hard.partitions import Cheapest, Nearest, Partition
from bregman_seg.learning.hard.seeding import MANY, blind_centres, seed
from bregman_seg.learning.model import numbers_by_appearance
from bregman_seg.learning.parallel import parallel_map

WIDTHS = (4, 1, 16, 2)  # frames that a sticky restart averages before it seeds, since noise hides long segments


def partition_for(frames: FrameTable, centres: Centres, *, summing: bool = True) -> Partition:
    """Return the frames with the labels that cost least."""
    partition = (Cheapest if np.any(centres.penalty) else Nearest)(frames, centres, summing=summing)
    partition.assign(centres)
    return partition


class Outcome(NamedTuple):
    """The end of one run."""

    centres: Centres
    labels: np.ndarray
    objective: float
    n_iter: int
    converged: bool


@dataclass(frozen=True)
class KMeansProblem:
    """One problem, and when to stop. Threads may share it."""

    frames: FrameTable
    divergence: Divergence
    penalty: float | np.ndarray
    max_iter: int
    tol: float
    report: Callable[[int, float], None] | None

    @cached_property
    def probe(self) -> np.ndarray:
        """A few frames from all over the data."""
        return self.frames.take(self.frames.evenly(256))

    @cached_property
    def _prior(self) -> np.ndarray:
        return self.divergence.prior_frame(self.probe)

    def run(self, averages: np.ndarray) -> Outcome:
        """Go from these centres until no label changes, or the centres move by less than `tol`."""
        return self._run(averages)[0]

    def best_restart(self, n_clusters: int, init: str, seeds: list[int], n_jobs: int | None) -> Outcome:
        """Return the best outcome of a restart for each seed."""
        attempts, outcomes = list(enumerate(seeds)), []
        for begin in range(0, len(attempts), 16):  # each outcome holds a label for every frame
            outcomes += parallel_map(partial(self._restart, n_clusters, init), attempts[begin : begin + 16], n_jobs)
            outcomes = [min(outcomes, key=lambda outcome: outcome.objective)]
        return outcomes[0] if np.ndim(self.penalty) else number_by_appearance(outcomes[0], self.frames)

    def _restart(self, n_clusters: int, init: str, attempt: tuple[int, int]) -> Outcome:
        """Seed on a sample and run. `attempt` is the restart's number and its seed."""
        frames, rng, sticky = self.frames, np.random.RandomState(attempt[1]), np.any(self.penalty)
        n_rows = max(min(2**19 // frames.n_features, 2048), (64 if n_clusters <= MANY else 4) * n_clusters)
        rows = np.arange(len(frames)) if len(frames) <= n_rows else np.sort(rng.randint(len(frames), size=n_rows))
        width = WIDTHS[attempt[0] % len(WIDTHS)] if sticky and init == "k-means++" else 1
        points = Points.of(self.divergence, frames.take(rows, width))
        if init == "k-means++":
            averages = points.as_frames(seed(points, n_clusters, rng))
        else:
            averages = points.as_frames(blind_centres(points, n_clusters, rng, uniform=init == "uniform"))
        if np.ndim(self.penalty):  # its rows mean the clusters in their order of appearance
            even = self.centres_at(averages, float(np.median(self.penalty)))
            labels = partition_for(frames, even, summing=False).labels
            averages = averages[np.argsort(numbers_by_appearance([labels], n_clusters))]
        outcome, misfits = self._run(averages)
        for _ in range(n_clusters if init == "k-means++" and not sticky and 1 < n_clusters <= MANY else 0):
            swapped = self._adopt_strays(outcome.centres, misfits)
            if swapped is None:
                break
            outcome, misfits = self._run(swapped)
        return outcome

    def centres_at(self, averages: np.ndarray, penalty: float | np.ndarray = 0.0) -> Centres:
        """Return clusters at these averages."""
        return Centres.at(self.divergence, averages, self._prior, penalty)

    def _run(self, averages: np.ndarray) -> tuple[Outcome, np.ndarray]:
        run = KMeansRun(self, averages)
        n_iter, converged = lloyd(run, self.max_iter, self.report)
        centres, partition = run.centres, run.partition
        misfits = partition.misfits(centres)
        centres.conclude(partition.sizes, misfits)
        objective = float(misfits.sum()) + partition.switch_costs(centres)
        return Outcome(centres, partition.labels, objective, n_iter, converged), misfits

    def _adopt_strays(self, centres: Centres, misfits: np.ndarray) -> np.ndarray | None:
        """Merge two clusters to free a centre for the frames that fit worst, if that pays: a sample may miss them."""
        sizes, averages, n_strays = centres.sizes, centres.averages, min(256, len(misfits))
        rows = np.argpartition(misfits, -n_strays)[-n_strays:]
        strays = self.frames.take(rows)
        points = Points.of(self.divergence, strays)
        candidates = self.centres_at(points.as_frames(points.centres(points.values[np.argsort(misfits[rows])[::-32]])))
        gains = np.maximum(misfits[rows, None] - candidates.divergences(strays), 0).sum(axis=0)
        others = (centres.divergences(averages) + np.diag(np.full(len(sizes), np.inf))).argmin(axis=1)
        shares = (sizes[others] / np.maximum(sizes + sizes[others], 1))[:, None]
        merged, own = self.centres_at((1 - shares) * averages + shares * averages[others]), np.arange(len(sizes))
        losses = sum(sizes[pair] * merged.divergences(averages[pair], own)[:, 0] for pair in (own, others))
        spare = int(np.argmin(losses))
        if gains.max() <= 1.01 * np.min(losses) + np.sum(centres.rounding(strays)):
            return None
        swapped = averages.copy()
        swapped[others[spare]], swapped[spare] = merged.averages[spare], candidates.averages[gains.argmax()]
        return swapped


class KMeansRun:
    """One run on all the frames, for `lloyd`."""

    def __init__(self, problem: KMeansProblem, averages: np.ndarray) -> None:
        self.problem, self.centres = problem, problem.centres_at(averages, problem.penalty)
        self.partition, self.is_stable = partition_for(problem.frames, self.centres), False
        # The frames' mean divergence from their average, of which `tol` is a share.
        if isinstance(self.partition, Nearest) and self.centres.generator.is_euclidean:
            self.spread = self.partition.variance()
        else:
            whole = problem.centres_at(problem.probe.mean(axis=0, keepdims=True))
            self.spread = float(whole.divergences(problem.probe).mean())

    def move_centres(self) -> bool:
        problem, partition, before = self.problem, self.partition, self.centres
        partition.refill(before)
        averages = np.where(partition.sizes[:, None] > 0, partition.averages(), before.averages)
        if problem.divergence.positive_only:
            np.maximum(averages, 0, out=averages)  # adding a frame and taking it away again can leave less than 0
        self.centres = after = problem.centres_at(averages, problem.penalty)
        # This is scikit-learn's rule, with the symmetrised divergence for the squared shift.
        shift = float(np.sum((after.averages - before.averages) * (after.table - before.table)[:, :-1]))
        shift *= problem.frames.n_features / (1 if after.generator.is_euclidean else 2)
        if not (problem.tol and shift <= problem.tol * self.spread):
            return False
        # A far frame or cluster inflates the spread until any shift would pass.
        within = float(typical_row(after.divergences(problem.probe).min(axis=1)))
        return self.spread < 1e4 * within or shift <= problem.tol * within

    def assign(self) -> None:
        self.is_stable = not self.partition.assign(self.centres)

    def objective(self) -> float:
        return self.partition.objective(self.centres)


def number_by_appearance(outcome: Outcome, frames: FrameTable) -> Outcome:
    """Return the outcome with its clusters in order of appearance. Those without a frame are unborn."""
    centres, labels = outcome.centres, outcome.labels
    for _ in range(4):  # a tie goes to the lower number, so new numbers can change a label
        order = np.argsort(numbers_by_appearance([labels], len(centres.sizes)))
        centres.reorder(order, int(np.count_nonzero(np.bincount(labels))))
        if (np.diff(order) > 0).all():
            break
        labels = partition_for(frames, centres, summing=False).labels
    return outcome._replace(labels=labels)
