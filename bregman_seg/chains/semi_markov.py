"""The semi-Markov chain, whose segments have a law for their length."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bregman_seg.chains.base import TYPICAL_FRAMES, Counts
from bregman_seg.chains.durations import MAX_DURATION, Duration, Empirical, Geometric, NegativeBinomial, Poisson
from bregman_seg.chains.durations.base import LEAST_SURVIVAL, survival
from bregman_seg.chains.markov import Markov, MarkovSpec
from bregman_seg.kernels.cells import Cells
from bregman_seg.kernels.hazards import log_likelihood
from bregman_seg.kernels.semi_markov import SemiMarkovRecursion

LAW_NAMES = ("negative_binomial", "poisson", "geometric", "empirical")
RARITY = 1e-6  # an automatic horizon leaves this share of segments to the constant hazard
LONGEST_LEARNED = 1024  # frames; an automatic horizon grows no further, and longer segments use the constant hazard
MAX_AGES = 2**22  # states times their longest horizon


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
        """Each state's hazards, of shape (n_states, n_ages)."""
        n_ages = max(int(self.horizons.max()), self.prior.durations.shape[2])
        tables = {key: law.hazards(n_ages) for key, law in {id(law): law for law in self.laws}.items()}
        return np.array([tables[id(law)] for law in self.laws])

    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        has_successor = self.transmat.any(axis=1, keepdims=True)  # a state with none never ends
        return self.startprob, self.transmat, self.hazards[:, : self.horizons.max()] * has_successor, self.horizons

    @cached_property
    def recursion(self) -> SemiMarkovRecursion:
        return SemiMarkovRecursion(*self._tables())

    def cells(self) -> Cells:
        return Cells(*self._tables())

    def n_ages(self) -> np.ndarray:
        return self.horizons

    def unpack(self, counts: np.ndarray) -> Counts:
        return super().unpack(counts)._replace(durations=self.recursion.duration_counts(counts))

    def unpack_cells(self, cells: Cells, counts: np.ndarray) -> Counts:
        return Counts(*cells.unpack(counts))

    def maximise(self, counts: Counts, fixed: frozenset[str], *, live: bool = False) -> Self:
        chain = super().maximise(counts, fixed, live=live)
        if chain.laws is self.laws:
            vars(chain)["hazards"] = self.hazards  # spares computing them again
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
        """Return the law and the horizon of state `k`, given its exits and stays by age."""
        law, horizon = self.laws[k], int(self.horizons[k])
        folded = counts[:, :horizon].copy()
        folded[:, -1] += counts[:, horizon:].sum(axis=1)
        new, limit = law.refit(folded, shape=shape), max(self.longest, horizon)
        wanted = new.horizon(self.rarity, limit)
        # A live filter would lose the segments that are older than a shorter horizon.
        new = new.capped(wanted if 3 * wanted < 2 * horizon and not live else horizon)
        n_ages = counts.shape[1]
        if log_likelihood(new.hazards(n_ages), counts) >= log_likelihood(law.hazards(n_ages), counts):
            law = new
        assert law.max_duration is not None
        return law, min(wanted + wanted // 8, limit) if wanted > law.max_duration else law.max_duration

    def as_counts(self, n_frames: np.ndarray) -> Counts:
        return super().as_counts(n_frames / [law.expected for law in self.laws])

    def log_prior(self) -> float:
        if not self.prior.durations.size:
            return super().log_prior()
        return super().log_prior() + sum(map(log_likelihood, self.hazards, self.prior.durations.swapaxes(0, 1)))

    def n_parameters(self, fixed: frozenset[str]) -> int:
        return super().n_parameters(fixed) + (0 if "durations" in fixed else sum(law.n_parameters for law in self.laws))

    def with_arcs(self, other: Self) -> Self:
        return replace(other, laws=self.laws, horizons=self.horizons)

    def take(self, states: np.ndarray) -> Self:
        return replace(super().take(states), laws=tuple(self.laws[k] for k in states), horizons=self.horizons[states])


@dataclass(frozen=True, eq=False)
class SemiMarkovSpec(MarkovSpec):
    parameter_names = ("startprob", "transmat", "durations", "duration_shapes")

    durations: str | Duration | tuple[Duration, ...] = "negative_binomial"  # a name leaves the laws to the data
    max_duration: int | None = None

    def build(self, prior_strength: float, lengths: np.ndarray | None = None, n_born: int | None = None) -> SemiMarkov:
        moves, laws = super().build(prior_strength, lengths, n_born), self._laws(self._lengths(lengths))
        horizons = np.array([law.max_duration for law in laws], dtype=np.intp)
        if len(laws) * horizons.max() > MAX_AGES:
            raise ValueError(
                f"{len(laws):,} states with durations of up to {horizons.max():,} frames are past the limit of "
                f"{MAX_AGES:,} for their product. Set a smaller max_duration."
            )
        prior = moves.prior._replace(durations=_pseudo_segments(laws, horizons, prior_strength))
        longest, rarity = (self.max_duration, LEAST_SURVIVAL) if self.max_duration else (LONGEST_LEARNED, RARITY)
        return SemiMarkov(prior, moves.startprob, moves.transmat, laws, horizons, longest, rarity)

    def stays(self, weights: np.ndarray) -> np.ndarray:
        """Return no transitions: a state's law says how long it stays."""
        return np.zeros((len(weights), len(weights)))

    def simpler(self) -> MarkovSpec | None:
        """Clustered frames flicker, which says nothing of durations; a Markov chain's path does."""
        return MarkovSpec(self.topology, self.startprob) if isinstance(self.durations, str) else None

    @property
    def is_complete(self) -> bool:
        return super().is_complete and not isinstance(self.durations, str)

    @property
    def is_numbered(self) -> bool:
        return super().is_numbered or isinstance(self.durations, tuple)

    @property
    def typical_frames(self) -> float:
        return self.durations.expected if isinstance(self.durations, Duration) else TYPICAL_FRAMES

    def _laws(self, lengths: np.ndarray) -> tuple[Duration, ...]:
        if isinstance(self.durations, str):
            return tuple(self._guess(self.durations, float(length)) for length in lengths)
        labels = self.topology.labels
        given = self.durations if isinstance(self.durations, tuple) else (self.durations,) * self.topology.n_labels
        if len(given) != len(labels):
            n_parts = np.bincount(labels)
            given = tuple(given[k].divided(int(n_parts[k])) if n_parts[k] > 1 else given[k] for k in labels)
        capped = {id(law): self._capped(law) for law in {id(law): law for law in given}.values()}
        return tuple(capped[id(law)] for law in given)

    def _guess(self, name: str, mean: float) -> Duration:
        """Return a law of this name. It is broad, since its mean is a first guess."""
        law: Duration = NegativeBinomial(2, mean=mean)
        if name in ("poisson", "geometric"):
            law = Poisson(mean=mean) if name == "poisson" else Geometric(mean=mean)
        law = self._capped(law, LONGEST_LEARNED)
        return self._capped(Empirical.from_hazards(law.hazards(law.max_duration or 1))) if name == "empirical" else law

    def _capped(self, law: Duration, limit: int = MAX_DURATION) -> Duration:
        return law.capped(self.max_duration or law.max_duration or law.horizon(RARITY, limit))


def _pseudo_segments(laws: tuple[Duration, ...], horizons: np.ndarray, strength: float) -> np.ndarray:
    """Return the exits and stays of `strength` segments drawn from each law."""
    counts = np.zeros((2, len(laws), horizons.max() if strength else 0))
    firsts: dict[int, int] = {}  # states often share a law, and a birth must be quick
    for k, law in enumerate(laws if strength else ()):
        if (first := firsts.setdefault(id(law), k)) < k:
            counts[:, k] = counts[:, first]
            continue
        hazards = law.hazards(horizons[k])
        reached = strength * survival(hazards)
        reached[-1] /= max(hazards[-1], 1e-6)  # the last age stands for all later ones
        counts[:, k, : horizons[k]] = reached * hazards, reached * (1 - hazards)
    return counts
