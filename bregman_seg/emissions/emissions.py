"""A family with fitted parameters: it scores frames and collects their statistics."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from bregman_seg.emissions.family import Family
from bregman_seg.emissions.moments import Moments, squares
from bregman_seg.kernels.recursion import LOG_ZERO, aligned_empty
from bregman_seg.kernels.statistics import Expansion, Missing, Order


class Calibration(NamedTuple):
    """The scales of the data, which set starts, priors and floors, and do not depend on the number of states."""

    center: np.ndarray  # a typical frame
    prior: np.ndarray  # a frame's variance within a state for the Gaussians; for the others, the prior's pseudo-frame
    spread: float = 0.0  # how far nearby frames diverge, where that sets the concentration; 0 if unknown
    counts: bool = False  # whether the frames are whole numbers


class _Group(NamedTuple):
    """States that share an origin."""

    expansion: Expansion
    origin: np.ndarray | None
    state: int | None  # None for all


class Derived:
    """A frozen dataclass whose cached properties are rebuilt, not pickled."""

    def __getstate__(self) -> dict[str, Any]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}  # type: ignore[arg-type]


def padded(n_states: int) -> int:
    """Return the number of columns that the kernels use for this many states."""
    return n_states + -n_states % 4


@dataclass(frozen=True, eq=False)
class Emissions(Derived):
    """Each state's density, exp(-concentration * D(x, mean)) times the family's base measure."""

    family: Family
    calibration: Calibration
    means: np.ndarray
    covariances: np.ndarray | None = None
    concentration: float = 1.0
    auto: bool = field(default=False, kw_only=True)  # the concentration is ours to set
    prior_strength: float = field(default=0.0, kw_only=True)
    reg_covar: float | None = field(default=None, kw_only=True)  # None for a floor relative to each column
    allow_missing: bool = field(default=False, kw_only=True)

    @cached_property
    def missing(self) -> Missing:
        """How NaN is treated."""
        if not self.allow_missing:
            return Missing.NONE
        return Missing.ENTRIES if self.family.is_separable(self.means[0]) else Missing.ROWS

    @property
    def order(self) -> Order:
        """Which second-order statistics the frames have."""
        return Order.SQUARES if self.allow_missing and self.family.order == Order.NORM else self.family.order

    @cached_property
    def whitening(self) -> np.ndarray:
        """The inverse Cholesky factors of full covariances."""
        assert self.covariances is not None
        scales = np.sqrt(self.covariances.diagonal(axis1=1, axis2=2))[:, None, :]
        return np.linalg.inv(np.linalg.cholesky(self.covariances / scales / scales.mT)) / scales

    def expansion(self, origin: np.ndarray | None) -> Expansion:
        """Return the kernel for the statistics of frames centred on `origin`."""
        return Expansion(self.means.shape[1], self.order, self.missing, origin)

    @cached_property
    def _groups(self) -> list[_Group]:
        return [_Group(self.expansion(origin), origin, state) for origin, state in self.family.origins(self)]

    @property
    def n_statistics(self) -> int:
        """How many statistics a frame has."""
        return self._groups[0].expansion.size

    @cached_property
    def _coefficients(self) -> list[np.ndarray]:
        tables = []
        for expansion, origin, state in self._groups:
            linear, constant = self.family.coefficients(self if state is None else self.take(np.array([state])), origin)
            n_states, n_linear = linear.shape
            table = aligned_empty(expansion.size + 1, padded(n_states))
            table[:, n_states:] = table[-1] = 0
            table[-1, n_states:] = LOG_ZERO
            table[:n_linear, :n_states] = linear.T
            if self.missing == Missing.ENTRIES:
                table[n_linear:-1, :n_states] = constant.T
            else:
                table[n_linear, :n_states] = constant.sum(axis=1)
            tables.append(table)
        return tables

    def score(self, X: np.ndarray, out: np.ndarray, begin: int = 0) -> None:
        """Write log-densities, less the base measure, into the first columns of `out` from row `begin` on."""
        for (expansion, _, state), table in zip(self._groups, self._coefficients, strict=True):
            if state is None:
                expansion.score(X, table, out, begin)
            else:
                alone = np.empty((len(X), 4))
                expansion.score(X, table, alone)
                out[begin : begin + len(X), state] = alone[:, 0]

    def base_measure(self, X: np.ndarray) -> np.ndarray | float:
        """Return what `score` leaves out of each frame's log-densities."""
        return self.family.base_measure(X, self)

    def new_sums(self) -> list[np.ndarray]:
        """Return empty accumulators for `accumulate`."""
        width = padded(len(self.means))
        return [np.zeros((expansion.size + 1, width if state is None else 4)) for expansion, _, state in self._groups]

    def accumulate(self, X: np.ndarray, weights: np.ndarray, sums: list[np.ndarray]) -> None:
        """Add frames to `sums`. `weights` has at least as many rows as `X`, and a padded column for each state."""
        for (expansion, _, state), table in zip(self._groups, sums, strict=True):
            expansion.accumulate(X, weights if state is None else weights[: len(X), [state] * 4].copy(), table)

    def moments(self, sums: list[np.ndarray]) -> Moments:
        """Return the moments of what `accumulate` added."""
        n_states, origins = len(self.means), self._groups[0].origin
        table = sums[0].T[:n_states].copy()
        if len(sums) > 1:
            origins = np.tile(self.calibration.center, (n_states, 1))
            for (_, origin, state), own in zip(self._groups[1:], sums[1:], strict=True):
                table[state], origins[state] = own[:, 0], origin
        return self.centre(table, origins)

    def centre(self, table: np.ndarray, origins: np.ndarray | None) -> Moments:
        """Return moments from each state's summed statistics and weight, of shape (n_states, n_statistics + 1)."""
        n_states, p = self.means.shape
        end = table.shape[1] - 1 - (p if self.missing == Missing.ENTRIES else self.missing == Missing.ROWS)
        weight = table[:, end:-1] if self.allow_missing else table[:, -1:]
        offset = table[:, :p] / np.maximum(weight, 1e-300)
        mean = offset if origins is None else offset + origins
        if self.order == Order.LINEAR:
            return Moments(weight, mean, None)
        raw = table[:, p:end]
        if self.order != Order.PRODUCTS:
            return Moments(weight, mean, np.maximum(raw - squares(offset, weight, raw.shape), 0))
        matrices = np.empty((n_states, p, p))
        rows, columns = upper_triangle(p)
        matrices[:, rows, columns] = matrices[:, columns, rows] = raw
        return Moments(weight, mean, matrices - squares(offset, weight, matrices.shape))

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
        means = self.family.typical_frames(self)
        return Moments(ones, means, self.family.scatter(self)).times(weights)

    def maximise(self, moments: Moments, fixed: frozenset[str] = frozenset()) -> "Emissions":
        """The M-step. A state with no frames keeps its mean."""
        return self.family.maximise(self, moments, fixed)

    def take(self, states: np.ndarray) -> "Emissions":
        """Return the emissions of these states."""
        covariances = None if self.covariances is None else self.covariances[states]
        return replace(self, means=self.means[states], covariances=covariances)


@lru_cache(maxsize=8)
def upper_triangle(n_features: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and columns of the products that the kernel makes, in its order."""
    rows, columns = np.triu_indices(n_features)
    return rows, columns
