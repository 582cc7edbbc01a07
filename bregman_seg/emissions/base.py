"""A family with parameters for each state: it scores frames, sums their statistics, and takes the M-step."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from bregman_seg.emissions.family import Family
from bregman_seg.emissions.missing import fill_missing
from bregman_seg.emissions.moments import Moments, central_moments
from bregman_seg.emissions.points import Points, off_the_edge
from bregman_seg.emissions.squared_euclidean import SquaredEuclidean
from bregman_seg.immutable import Immutable
from bregman_seg.kernels import padded
from bregman_seg.kernels.statistics import Expansion, Missing, Order


class Calibration(NamedTuple):
    """The scales of the data. They set starts, priors and floors, and do not depend on the number of states."""

    center: np.ndarray  # a typical frame
    noise: np.ndarray = np.empty(0)  # each column's variance within a state, where the domain has no edge
    pseudo_frame: np.ndarray | None = None  # what the prior adds to each state's frames, where the domain has one
    spread: float = 0.0  # how far nearby frames diverge; 0 if that is unknown
    counts: bool = False  # whether the frames are whole numbers with an exact distribution
    provisional: bool = False  # whether it rests on just the opening of a stream
    frames: np.ndarray | None = None  # a sample of the data, where the prior needs one


class Given(NamedTuple):
    """The parameters that the user gave, or None."""

    means: np.ndarray | None
    covariances: np.ndarray | None
    concentration: float | None


class StateGroup(NamedTuple):
    """States whose statistics are taken about one origin: all of them if `state` is None, and else that one."""

    expansion: Expansion
    origin: np.ndarray | None
    state: int | None


@dataclass(frozen=True, eq=False)
class Emissions(Immutable, ABC):
    """Each state's density. A subclass supplies the abstract methods, and learning needs nothing else of a family."""

    order: ClassVar[Order] = Order.LINEAR  # which second-order statistics the family needs
    covariance_ndim: ClassVar[int] = 0  # of one state's: 1 for variances, 2 for a matrix, 0 if there are none
    learns_spread: ClassVar[bool] = True  # if not, the concentration alone turns divergences into nats
    takes_means: ClassVar[bool] = True  # whether a user can give the means, or fix them

    family: Family
    calibration: Calibration
    means: np.ndarray  # (n_states, n_features)
    covariances: np.ndarray | None = None
    concentration: float = 1.0
    auto: bool = False  # whether the concentration is left to the data
    prior_strength: float = 0.0
    reg_covar: float | None = None  # None for a floor relative to each column
    allow_missing: bool = False

    @classmethod
    @abstractmethod
    def calibrate(cls, family: Family, X: np.ndarray, *, sequential: bool) -> Calibration:
        """Measure the scales of a float64 sample with no NaN. It is in time order if `sequential`."""

    @abstractmethod
    def score(self, X: np.ndarray, out: np.ndarray, begin: int = 0) -> None:
        """Write log-densities, less the base measure, into the first columns of `out` from row `begin` on."""

    @abstractmethod
    def maximise(self, moments: Moments, fixed: frozenset[str] = frozenset()) -> Self:
        """The M-step. A state with no frames keeps its mean, unless the prior has a pseudo-frame to give it."""

    @abstractmethod
    def log_prior(self) -> float:
        """Return the penalty that the M-step adds to the log-likelihood."""

    @abstractmethod
    def sample(self, states: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
        """Draw a frame from each of these states."""

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Return what `score` writes, with padded columns."""
        scores = np.empty((len(X), padded(len(self.means))))
        self.score(X, scores)
        return scores

    def base_measure(self, X: np.ndarray) -> np.ndarray | float:
        """Return the part of each frame's log-density that no state changes, which `score` leaves out."""
        return 0.0

    def n_parameters(self, fixed: frozenset[str]) -> int:
        """Count the free parameters."""
        return 0 if "means" in fixed else self.means.size

    def parameters(self) -> dict[str, np.ndarray]:
        """Return the parameters as users know them, with a row for each state."""
        return {"means": self.means} | ({} if self.covariances is None else {"covariances": self.covariances})

    def take(self, states: np.ndarray) -> Self:
        """Return the emissions of these states."""
        covariances = None if self.covariances is None else self.covariances[states]
        return replace(self, means=self.means[states], covariances=covariances)

    # Starting states.

    @classmethod
    def guess_calibration(cls, family: Family, frames: np.ndarray, given: Given) -> Calibration:
        """Return scales from too few frames to measure any, and from those parameters that the user gave."""
        return cls.calibrate(family, frames, sequential=True)._replace(spread=0.0, provisional=True)

    def with_defaults(self) -> Self:
        """Return the parameters that stand until there are frames to learn from. `means` holds the data's centre."""
        return replace(self, means=self.seeded(self.means, 1))

    def seeded(self, averages: np.ndarray, n_frames: int) -> np.ndarray:
        """Return usable means for states that start from averages of this many frames."""
        return self.family.as_means(off_the_edge(averages, n_frames, self.calibration.pseudo_frame))

    def reseed(self, states: np.ndarray, frames: np.ndarray, sizes: np.ndarray) -> Self:
        """Return emissions whose `states` (a mask) start from these few frames. `sizes` weighs the present states."""
        mean = self.seeded(fill_missing(frames).mean(axis=0, keepdims=True), len(frames))
        return replace(self, means=np.where(states[:, None], mean, self.means))

    def means_at(self, centres: np.ndarray) -> np.ndarray:
        """Return usable means for states at these centres of the points, given as frames."""
        return self.family.as_means(centres)

    def points(self, X: np.ndarray, *, smooth: bool = False) -> Points:
        """Return frames, or with `smooth` their moving averages, as points. A missing entry is its column's centre."""
        if smooth:
            edged = np.pad(X, ((2, 2), (0, 0)), mode="edge")
            X = sum((edged[i : i + len(X)] for i in range(1, 5)), start=edged[: len(X)]) / 5
        missing = np.isnan(X)
        return self._points(np.where(missing, self.calibration.center, X) if missing.any() else X)

    def _points(self, X: np.ndarray) -> Points:
        return Points(SquaredEuclidean(), X, origin=self.calibration.center, scales=np.sqrt(self.calibration.noise))

    def typical_frames(self) -> np.ndarray:
        """Return each state's average frame: the inverse of the family's ``as_means``."""
        return self.means

    # Following a stream.

    @property
    def is_tempered(self) -> bool:
        """Whether the concentration follows the calibration's spread, and not the M-step or the user."""
        return False

    @property
    def birth_test(self) -> Literal["noise", "gain", "likelihood"]:
        """The test by which a stream can best tell that frames fit no state."""
        return "noise"

    def recalibrated(self, calibration: Calibration) -> Self:
        """Return the emissions with other scales, and with all that follows from those."""
        return replace(self, calibration=calibration)

    def spread(self, X: np.ndarray, *, sequential: bool) -> float:
        """Return how far frames of one state typically diverge, if the concentration is tempered and `X` can tell."""
        return 0.0

    def information(self, moments: Moments) -> np.ndarray:
        """Return how many typical frames each state's moments are worth."""
        return moments.sizes

    def regularised(self, moments: Moments) -> Moments:
        """Return moments that are safe to predict from, where a stream has so far given a state few frames."""
        return moments

    # Sufficient statistics.

    @property
    def n_features(self) -> int:
        """How many columns a frame has."""
        return self.means.shape[1]

    @property
    def n_statistics(self) -> int:
        """How many statistics a frame has."""
        return self.groups[0].expansion.size

    @cached_property
    def missing(self) -> Missing:
        """What a NaN leaves out: its own entry if the log-density is a sum over features, and else its whole frame."""
        if not self.allow_missing:
            return Missing.NONE
        return Missing.ENTRIES if self._is_separable() else Missing.ROWS

    @property
    def kernel_order(self) -> Order:
        """The second-order statistics that are collected. A squared length cannot leave out single entries."""
        return Order.SQUARES if self.allow_missing and self.order == Order.NORM else self.order

    @cached_property
    def groups(self) -> list[StateGroup]:
        """The kernel for all states, and then one for each state that needs an origin of its own."""
        return [StateGroup(self._expansion(origin), origin, state) for origin, state in self._origins()]

    def new_sums(self) -> list[np.ndarray]:
        """Return empty accumulators for `accumulate`."""
        width = padded(len(self.means))
        return [np.zeros((expansion.size + 1, width if state is None else 4)) for expansion, _, state in self.groups]

    def accumulate(self, X: np.ndarray, weights: np.ndarray, sums: list[np.ndarray]) -> None:
        """Add frames to `sums`. `weights` has at least as many rows as `X`, and a padded column for each state."""
        for (expansion, _, state), table in zip(self.groups, sums, strict=True):
            expansion.accumulate(X, weights if state is None else weights[: len(X), [state] * 4].copy(), table)

    def moments(self, sums: list[np.ndarray]) -> Moments:
        """Return the moments of what `accumulate` added."""
        n_states, origins = len(self.means), self.groups[0].origin
        table = sums[0].T[:n_states].copy()
        if len(sums) > 1:
            origins = np.tile(self.calibration.center, (n_states, 1))
            for (_, origin, state), own in zip(self.groups[1:], sums[1:], strict=True):
                table[state], origins[state] = own[:, 0], origin
        return self.moments_from_table(table, origins)

    def moments_from_table(self, table: np.ndarray, origins: np.ndarray | None) -> Moments:
        """Return moments from each state's summed statistics and weight, of shape (n_states, n_statistics + 1)."""
        return central_moments(table, origins, self.means.shape[1], self.kernel_order, self.missing)

    def weighted_moments(self, X: np.ndarray, weights: np.ndarray) -> Moments:
        """Return the moments of one block of frames, with `weights` as `accumulate` takes them."""
        self.accumulate(X, weights, sums := self.new_sums())
        return self.moments(sums)

    def moments_of(self, X: np.ndarray, states: np.ndarray) -> Moments:
        """Return the moments of frames whose states are known; -1 leaves a frame out."""
        n_states = len(self.means)
        sums, members = self.new_sums(), np.eye(n_states + 1, padded(n_states))
        members[-1] = 0
        step = max(1, 2**18 // n_states)
        for begin in range(0, len(X), step):
            self.accumulate(X[begin : begin + step], members[states[begin : begin + step]], sums)
        return self.moments(sums)

    def as_moments(self, weights: np.ndarray) -> Moments:
        """Return the moments of this many frames of each state, drawn exactly to the parameters."""
        ones = np.ones_like(self.means) if self.missing == Missing.ENTRIES else np.ones((len(self.means), 1))
        return Moments(ones, self.typical_frames(), self._scatter()).times(weights)

    def frame_statistics(self, X: np.ndarray, origins: np.ndarray | None) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each short block's first row, and its statistics about each state's origin.

        Those have shape (n_frames, n_states, n_statistics + 1).
        """
        expansions = [self._expansion(origin) for origin in ([None] * len(self.means) if origins is None else origins)]
        for begin in range(0, len(X), 16):
            statistics = [expansion.statistics(X[begin : begin + 16]) for expansion in expansions]
            yield begin, np.ascontiguousarray(np.stack(statistics, axis=1))

    def _expansion(self, origin: np.ndarray | None) -> Expansion:
        return Expansion(self.means.shape[1], self.kernel_order, self.missing, origin)

    def _origins(self) -> list[tuple[np.ndarray | None, int | None]]:
        return [(None, None)]

    def _is_separable(self) -> bool:
        return False

    def _scatter(self) -> np.ndarray | None:
        """Return the expected scatter of one frame of each state, in the shape that `Moments` has."""
        return None
