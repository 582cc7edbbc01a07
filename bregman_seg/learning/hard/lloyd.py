"""Lloyd's algorithm, the batch loop of hard clustering, and its restarts."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bregman_seg.emissions import Divergence
from bregman_seg.emissions.nonnegative import NonNegative
from bregman_seg.learning.batch.starts import blind_centres
from bregman_seg.learning.hard.centres import Centres, frames_of, middle, space_of
from bregman_seg.learning.hard.frames import Frames
from bregman_seg.learning.hard.partitions import Cheapest, Nearest, Partition
from bregman_seg.learning.hard.seeding import cluster, plus_plus
from bregman_seg.learning.model import numbers_by_appearance
from bregman_seg.learning.space import Space

MANY = 256  # clusters; with more, moves that compare all pairs cost more than they gain
WIDTHS = (4, 1, 16, 2)  # frames that a sticky restart averages before it seeds, since noise hides long segments


def seed(space: Space, n_centres: int, rng: np.random.RandomState) -> np.ndarray:
    """Return good centres for a few points."""
    return cluster(space, n_centres, rng).centres if n_centres <= MANY else plus_plus(space, n_centres, rng)


def partition_for(frames: Frames, centres: Centres, *, summing: bool = True) -> Partition:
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
class Lloyd:
    """One problem, and when to stop. Threads may share it."""

    frames: Frames
    divergence: Divergence
    penalty: float | np.ndarray
    max_iter: int
    tol: float
    report: Callable[[int, float], None] | None

    @cached_property
    def _probe(self) -> np.ndarray:
        return self.frames.take(self.frames.evenly(256))

    @cached_property
    def _prior(self) -> np.ndarray:
        return self.divergence.prior_frame(self._probe)

    def run(self, averages: np.ndarray) -> Outcome:
        """Go from these centres until no label changes, or the centres move by less than `tol`."""
        return self._run(averages)[0]

    def restart(self, n_clusters: int, init: str, attempt: tuple[int, int]) -> Outcome:
        """Seed on a sample and run. `attempt` is the restart's number and its seed."""
        frames, rng, sticky = self.frames, np.random.RandomState(attempt[1]), np.any(self.penalty)
        n_rows = max(min(2**19 // frames.n_features, 2048), (64 if n_clusters <= MANY else 4) * n_clusters)
        rows = np.arange(len(frames)) if len(frames) <= n_rows else np.sort(rng.randint(len(frames), size=n_rows))
        width = WIDTHS[attempt[0] % len(WIDTHS)] if sticky and init == "k-means++" else 1
        space = space_of(self.divergence, frames.take(rows, width))
        if init == "k-means++":
            averages = frames_of(space, seed(space, n_clusters, rng))
        else:
            averages = frames_of(space, space.centres(blind_centres(space, n_clusters, init, rng)))
        if np.ndim(self.penalty):  # its rows mean the clusters in their order of appearance
            labels = partition_for(
                frames, self._centres(averages, float(np.median(self.penalty))), summing=False
            ).labels
            averages = averages[np.argsort(numbers_by_appearance([labels], n_clusters))]
        outcome, misfits = self._run(averages)
        for _ in range(n_clusters if init == "k-means++" and not sticky and 1 < n_clusters <= MANY else 0):
            swapped = self._adopt_strays(outcome.centres, misfits)
            if swapped is None:
                break
            outcome, misfits = self._run(swapped)
        return outcome

    def _centres(self, averages: np.ndarray, penalty: float | np.ndarray) -> Centres:
        centres = Centres.at(self.divergence, averages, self._prior)
        centres.penalty = penalty
        return centres

    def _run(self, averages: np.ndarray) -> tuple[Outcome, np.ndarray]:
        centres = self._centres(averages, self.penalty)
        partition = partition_for(self.frames, centres)
        spread, n_iter, n_changed, converged = self._spread(partition, centres), 0, 1, False
        while n_iter < self.max_iter and not converged:
            n_iter += 1
            if self.report:
                self.report(n_iter, partition.objective(centres))
            if not n_changed:
                converged = True
                break
            partition.refill(centres)
            averages = np.where(partition.sizes[:, None] > 0, partition.averages(), centres.averages)
            if isinstance(self.divergence, NonNegative):
                np.maximum(averages, 0, out=averages)  # what is left of a frame that came and went
            before, centres = centres, self._centres(averages, self.penalty)
            converged = self._has_settled(before, centres, spread)
            n_changed = partition.assign(centres)
        centres.sizes, misfits = partition.sizes, partition.misfits(centres)
        centres.reach[0] = 10 * misfits.mean()
        objective = float(misfits.sum()) + partition.switch_costs(centres)
        return Outcome(centres, partition.labels, objective, n_iter, converged or not n_changed), misfits

    def _spread(self, partition: Partition, centres: Centres) -> float:
        """Return the frames' mean divergence from their average."""
        if isinstance(partition, Nearest) and centres.generator.is_euclidean:
            return partition.variance()
        whole = self._centres(self._probe.mean(axis=0, keepdims=True), 0.0)
        return float(whole.divergences(self._probe).mean())

    def _has_settled(self, before: Centres, after: Centres, spread: float) -> bool:
        """scikit-learn's rule, with the symmetrised divergence for the squared shift."""
        shift = float(np.sum((after.averages - before.averages) * (after.table - before.table)[:, :-1]))
        shift *= self.frames.n_features / (1 if after.generator.is_euclidean else 2)
        if not (self.tol and shift <= self.tol * spread):
            return False
        # A far frame or cluster inflates the spread until any shift would pass.
        within = float(middle(after.divergences(self._probe).min(axis=1)))
        return spread < 1e4 * within or shift <= self.tol * within

    def _adopt_strays(self, centres: Centres, misfits: np.ndarray) -> np.ndarray | None:
        """Merge two clusters to free a centre for the frames that fit worst, if that pays: a sample may miss them."""
        sizes, averages, n_strays = centres.sizes, centres.averages, min(256, len(misfits))
        rows = np.argpartition(misfits, -n_strays)[-n_strays:]
        strays = self.frames.take(rows)
        space = space_of(self.divergence, strays)
        candidates = self._centres(frames_of(space, space.centres(space.points[np.argsort(misfits[rows])[::-32]])), 0.0)
        gains = np.maximum(misfits[rows, None] - candidates.divergences(strays), 0).sum(axis=0)
        others = (centres.divergences(averages) + np.diag(np.full(len(sizes), np.inf))).argmin(axis=1)
        shares = (sizes[others] / np.maximum(sizes + sizes[others], 1))[:, None]
        merged, own = self._centres((1 - shares) * averages + shares * averages[others], 0.0), np.arange(len(sizes))
        losses = sum(sizes[pair] * merged.divergences(averages[pair], own)[:, 0] for pair in (own, others))
        spare = int(np.argmin(losses))
        if gains.max() <= 1.01 * np.min(losses) + np.sum(centres.rounding(strays)):
            return None
        swapped = averages.copy()
        swapped[others[spare]], swapped[spare] = merged.averages[spare], candidates.averages[gains.argmax()]
        return swapped


def number_by_appearance(outcome: Outcome, frames: Frames) -> Outcome:
    """Return the outcome with its clusters in order of appearance. Those without a frame are unborn."""
    centres, labels = outcome.centres, outcome.labels
    for _ in range(4):  # a tie goes to the lower number, so new numbers can change a label
        order = np.argsort(numbers_by_appearance([labels], len(centres.sizes)))
        centres.n_born = int(np.count_nonzero(np.bincount(labels)))
        if (np.diff(order) > 0).all():
            break
        centres.reorder(order)
        labels = partition_for(frames, centres, summing=False).labels
    return outcome._replace(labels=labels)
