"""The three chains: their parameters, priors and M-steps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bregman_seg.chains.durations import Duration
from bregman_seg.emissions.emissions import Derived
from bregman_seg.kernels.cells import Cells
from bregman_seg.kernels.hazards import log_likelihood
from bregman_seg.kernels.independent import IndependentRecursion
from bregman_seg.kernels.markov import MarkovRecursion
from bregman_seg.kernels.recursion import Recursion
from bregman_seg.kernels.semi_markov import SemiMarkovRecursion

RARITY = 1e-6  # an automatic horizon leaves this share of segments to the constant hazard


class Counts(NamedTuple):
    """Expected events of a chain. Parts that a chain lacks have no columns."""

    start: np.ndarray  # (n_states,); in a mixture every frame is a start
    transitions: np.ndarray  # (n_states, n_states)
    durations: np.ndarray  # (2, n_states, n_ages): segments that ended, and that went on, at each age

    @classmethod
    def of(cls, start: np.ndarray, transitions: np.ndarray | None = None) -> "Counts":
        """Return counts with no durations."""
        return cls(
            start, np.zeros((len(start), 0)) if transitions is None else transitions, np.zeros((2, len(start), 0))
        )

    def plus(self, other: "Counts") -> "Counts":
        """Return the counts of both."""
        short, long = sorted((self.durations, other.durations), key=lambda table: table.shape[2])
        durations = long.copy()
        durations[:, :, : short.shape[2]] += short
        return Counts(self.start + other.start, self.transitions + other.transitions, durations)

    def take(self, states: np.ndarray) -> "Counts":
        """Return the counts with the states in this order."""
        transitions = self.transitions[np.ix_(states, states)] if self.transitions.size else self.transitions
        return Counts(self.start[states], transitions, self.durations[:, states])


def normalised(counts: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """Return each row scaled to sum to 1, or that of `otherwise` where it is empty."""
    totals = counts.sum(axis=-1, keepdims=True)
    return np.where(totals > 1e-200, counts / np.maximum(totals, 1e-200), otherwise)


def _log_probability(counts: np.ndarray, probabilities: np.ndarray) -> float:
    return float((counts * np.log(np.maximum(probabilities, 1e-300))).sum())


@dataclass(frozen=True, eq=False)
class Chain(Derived, ABC):
    """How states follow each other. `prior` holds pseudo-counts, which the M-step adds to the real ones."""

    prior: Counts
    startprob: np.ndarray

    @property
    @abstractmethod
    def recursion(self) -> Recursion:
        """The kernel for inference."""

    @abstractmethod
    def cells(self) -> Cells:
        """Return the chain over pairs of state and age."""

    @abstractmethod
    def unpack(self, counts: np.ndarray) -> Counts:
        """Return the counts that the kernel's backward pass collected."""

    def maximise(self, counts: Counts, fixed: frozenset[str], *, live: bool = False) -> Self:
        """The M-step. `live` says that a filter is in the middle of a sequence."""
        return replace(self, **self._updates(counts.plus(self.prior), fixed, live))

    def _updates(self, counts: Counts, fixed: frozenset[str], live: bool) -> dict:
        return {} if "startprob" in fixed else {"startprob": normalised(counts.start, self.startprob)}

    def as_counts(self, n_frames: np.ndarray) -> Counts:
        """Return the counts of this many frames of each state, as far as a frame alone has any."""
        return Counts.of(n_frames)

    def log_prior(self) -> float:
        """Return the log-probability of the pseudo-counts."""
        return _log_probability(self.prior.start, self.startprob)

    def n_parameters(self, fixed: frozenset[str]) -> int:
        """Count the free parameters."""
        return 0 if "startprob" in fixed else int(np.count_nonzero(self.prior.start + self.startprob)) - 1

    def with_arcs(self, other: Self) -> Self:
        """Return the other chain's prior, first states and transitions, with all else as learned here."""
        return other

    def take(self, states: np.ndarray) -> Self:
        """Return the chain with the states in this order."""
        return replace(self, prior=self.prior.take(states), startprob=self.startprob[states])


@dataclass(frozen=True, eq=False)
class Independent(Chain):
    """Every frame draws its state from `startprob`."""

    @cached_property
    def recursion(self) -> Recursion:
        """The kernel for inference."""
        return IndependentRecursion(self.startprob)

    def cells(self) -> Cells:
        """Return the Markov chain with equal rows."""
        return Markov(self.prior, self.startprob, np.tile(self.startprob, (len(self.startprob), 1))).cells()

    def unpack(self, counts: np.ndarray) -> Counts:
        """Return the counts that the kernel's backward pass collected."""
        return Counts.of(counts[: len(self.startprob)])


@dataclass(frozen=True, eq=False)
class Markov(Chain):
    """Each frame's state depends on the one before."""

    transmat: np.ndarray

    @cached_property
    def recursion(self) -> Recursion:
        """The kernel for inference."""
        return MarkovRecursion(self.startprob, self.transmat)

    def cells(self) -> Cells:
        """Return the chain whose segments all last one frame."""
        n_states = len(self.startprob)
        return Cells(self.startprob, self.transmat, np.ones((n_states, 1)), np.ones(n_states, dtype=np.intp))

    def unpack(self, counts: np.ndarray) -> Counts:
        """Return the counts that the kernel's backward pass collected."""
        n, width = len(self.startprob), self.recursion.width
        return Counts.of(counts[:n], counts[width : width + width**2].reshape(width, width)[:n, :n])

    def _updates(self, counts: Counts, fixed: frozenset[str], live: bool) -> dict:
        updates = super()._updates(counts, fixed, live)
        return updates if "transmat" in fixed else updates | {"transmat": normalised(counts.transitions, self.transmat)}

    def as_counts(self, n_frames: np.ndarray) -> Counts:
        """Return the counts of this many frames of each state."""
        return Counts.of(np.zeros(len(n_frames)), n_frames[:, None] * self.transmat)

    def log_prior(self) -> float:
        """Return the log-probability of the pseudo-counts."""
        return super().log_prior() + _log_probability(self.prior.transitions, self.transmat)

    def n_parameters(self, fixed: frozenset[str]) -> int:
        """Count the free parameters."""
        arcs = np.count_nonzero(self.prior.transitions + self.transmat, axis=1)
        return super().n_parameters(fixed) + ("transmat" not in fixed) * int(np.maximum(arcs - 1, 0).sum())

    def take(self, states: np.ndarray) -> Self:
        """Return the chain with the states in this order."""
        return replace(super().take(states), transmat=self.transmat[np.ix_(states, states)])


@dataclass(frozen=True, eq=False)
class SemiMarkov(Markov):
    """Segments follow each other by `transmat`, and last as their state's law says.

    Ages are counted up to `horizons`, which may lie past a law's ``max_duration``: that is how a law gets the evidence
    to grow, up to `longest`, without the objective ever falling.
    """

    laws: tuple[Duration, ...]
    horizons: np.ndarray
    longest: int
    rarity: float = RARITY

    @cached_property
    def hazards(self) -> np.ndarray:
        """Each state's hazards, of shape (n_states, n_ages). A state with no successor never ends."""
        n_ages = max(int(self.horizons.max()), self.prior.durations.shape[2])
        tables = {key: law.hazards(n_ages) for key, law in {id(law): law for law in self.laws}.items()}
        return np.array([tables[id(law)] for law in self.laws])

    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        hazards = self.hazards[:, : self.horizons.max()] * self.transmat.any(axis=1, keepdims=True)
        return self.startprob, self.transmat, hazards, self.horizons

    @cached_property
    def recursion(self) -> SemiMarkovRecursion:
        """The kernel for inference."""
        return SemiMarkovRecursion(*self._tables())

    def cells(self) -> Cells:
        """Return the chain over pairs of state and age."""
        return Cells(*self._tables())

    def unpack(self, counts: np.ndarray) -> Counts:
        """Return the counts that the kernel's backward pass collected."""
        return super().unpack(counts)._replace(durations=self.recursion.duration_counts(counts))

    def maximise(self, counts: Counts, fixed: frozenset[str], *, live: bool = False) -> Self:
        """The M-step. `live` says that a filter is in the middle of a sequence."""
        chain = super().maximise(counts, fixed, live=live)
        if chain.laws is self.laws:
            vars(chain)["hazards"] = self.hazards
        return chain

    def _updates(self, counts: Counts, fixed: frozenset[str], live: bool) -> dict:
        updates = super()._updates(counts, fixed, live)
        if "durations" in fixed:
            return updates
        laws, horizons = list(self.laws), self.horizons.copy()
        for k in np.flatnonzero(self.transmat.any(axis=1) & (self.transmat.any(axis=0) | (self.startprob > 0))):
            laws[k], horizons[k] = self._refit(int(k), counts.durations[:, k], "duration_shapes" not in fixed, live)
        return updates | {"laws": tuple(laws), "horizons": horizons}

    def _refit(self, k: int, counts: np.ndarray, shape: bool, live: bool) -> tuple[Duration, int]:
        law, horizon = self.laws[k], int(self.horizons[k])
        folded = counts[:, :horizon].copy()
        folded[:, -1] += counts[:, horizon:].sum(axis=1)
        new = law.refit(folded, shape=shape)
        wanted = new.horizon(self.rarity, max(self.longest, horizon))
        # A live filter would lose the segments that are older than a shorter horizon.
        new = new.capped(wanted if 3 * wanted < 2 * horizon and not live else horizon)
        n_ages = counts.shape[1]
        if log_likelihood(new.hazards(n_ages), counts) >= log_likelihood(law.hazards(n_ages), counts):
            law = new
        assert law.max_duration is not None
        return law, min(
            wanted + wanted // 8, max(self.longest, horizon)
        ) if wanted > law.max_duration else law.max_duration

    def as_counts(self, n_frames: np.ndarray) -> Counts:
        """Return the transitions of this many frames of each state."""
        return super().as_counts(n_frames / [law.expected for law in self.laws])

    def log_prior(self) -> float:
        """Return the log-probability of the pseudo-counts."""
        if not self.prior.durations.size:
            return super().log_prior()
        return super().log_prior() + sum(map(log_likelihood, self.hazards, self.prior.durations.swapaxes(0, 1)))

    def n_parameters(self, fixed: frozenset[str]) -> int:
        """Count the free parameters."""
        return super().n_parameters(fixed) + ("durations" not in fixed) * sum(law.n_parameters for law in self.laws)

    def with_arcs(self, other: Self) -> Self:
        """Return the other chain's prior, first states and transitions, with the durations learned here."""
        return replace(other, laws=self.laws, horizons=self.horizons)

    def take(self, states: np.ndarray) -> Self:
        """Return the chain with the states in this order."""
        return replace(super().take(states), laws=tuple(self.laws[k] for k in states), horizons=self.horizons[states])
