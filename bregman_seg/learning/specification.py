"""What the user's parameters say about a model, before any data: its structure, priors and given values."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from bregman_seg.chains.chain import RARITY, Chain, Counts, Independent, Markov, SemiMarkov, normalised
from bregman_seg.chains.durations import MAX_DURATION, Duration, Empirical, Geometric, NegativeBinomial, Poisson
from bregman_seg.chains.durations.base import LEAST_SURVIVAL, survival
from bregman_seg.emissions import Calibration, Emissions, Family
from bregman_seg.emissions.emissions import Derived
from bregman_seg.learning.model import Model
from bregman_seg.parameters import check_integer

LAWS = {
    "negative_binomial": NegativeBinomial,
    "poisson": Poisson,
    "geometric": Geometric,
    "empirical": NegativeBinomial,
}
MAX_STATES = 2000  # hidden states of a chain, whose tables grow with the square
MAX_AGES = 2**22  # states times their longest horizon
TYPICAL_FRAMES = 16.0  # a segment's length, where nothing tells it
LONGEST_LEARNED = 1024  # frames; an automatic horizon grows no further, and longer segments use the constant hazard
EVENTS_PER_FRAME = 10  # pseudo-transitions out of each state, for each pseudo-frame of prior_strength


@dataclass(frozen=True, eq=False, kw_only=True)
class Blueprint(Derived):
    """Checked parameters. Given arrays have a row for each hidden state; None means that the data decide."""

    kind: Literal["independent", "markov", "semi_markov"]
    family: Family
    n_labels: int
    concentration: float | None = None
    prior_strength: float = 0.0
    reg_covar: float | None = None
    allow_missing: bool = False
    n_substates: int = 1
    background: int | None = None  # the label that stands between any two others
    topology: str | np.ndarray = "full"
    open_choices: tuple[str, ...] = ()  # "background" and "topology", where a batch fit may choose them
    means: np.ndarray | None = None
    covariances: np.ndarray | None = None
    startprob: np.ndarray | None = None
    transmat: np.ndarray | None = None
    durations: str | Duration | tuple[Duration, ...] = "negative_binomial"
    max_duration: int | None = None

    @property
    def sequential(self) -> bool:
        """Whether the order of the frames matters."""
        return self.kind != "independent"

    @property
    def is_numbered(self) -> bool:
        """Whether a parameter tells the labels apart, so that their numbers are the user's."""
        given = (self.means, self.covariances, self.startprob, self.transmat)
        ordered = not isinstance(self.topology, str) or self.topology == "left_to_right"
        return ordered or isinstance(self.durations, tuple) or any(value is not None for value in given)

    @cached_property
    def labels(self) -> np.ndarray:
        """Each hidden state's label."""
        if self.sequential:  # also where the data chose the number of labels
            check_integer(self.n_labels * self.n_substates, "n_states * n_substates", 1, MAX_STATES)
        labels = np.arange(self.n_labels)
        return np.repeat(labels, np.where(labels == self.background, 1, self.n_substates))

    @cached_property
    def is_left_to_right(self) -> bool:
        """Whether no state can come back once it is left."""
        return self.sequential and not np.tril(self.arcs() if self.transmat is None else self.transmat, -1).any()

    @cached_property
    def is_score(self) -> bool:
        """Whether given templates are passed through once, in order. Means that are all equal are a flat start."""
        return self.means is not None and self.is_left_to_right and len(np.unique(self.means, axis=0)) > 1

    @cached_property
    def twins(self) -> np.ndarray | None:
        """A number that the states of a score share if they were given the same means, as recurring notes are."""
        if self.means is None or not self.is_score:
            return None
        places = np.arange(len(self.labels)) - np.searchsorted(self.labels, self.labels)  # among a label's sub-states
        distinct, numbers = np.unique(np.column_stack([places, self.means]), axis=0, return_inverse=True)
        return numbers.ravel() if len(distinct) < len(self.labels) else None

    def resized(self, n_labels: int) -> "Blueprint":
        """Return the same structure with more labels; the background keeps its number."""
        return replace(self, n_labels=n_labels)

    def successors(self) -> np.ndarray:
        """Return which label may come next after which."""
        n = self.n_labels
        if not isinstance(self.topology, str):
            allowed = self.topology.copy()
        elif self.topology == "full":
            allowed = np.ones((n, n), dtype=bool)
        else:
            allowed = np.eye(n, k=1, dtype=bool) | (np.eye(n, k=1 - n, dtype=bool) & (self.topology == "cyclic"))
        if self.background is not None:
            allowed &= np.logical_xor.outer(np.arange(n) == self.background, np.arange(n) == self.background)
        return allowed

    def arcs(self) -> np.ndarray:
        """Return which hidden state may follow which."""
        heads, tails = np.diff(self.labels, prepend=-1) > 0, np.diff(self.labels, append=self.n_labels) > 0
        arcs = np.diag(~tails[:-1], k=1)
        arcs[np.ix_(tails, heads)] |= self.successors()
        np.fill_diagonal(arcs, self.kind == "markov")
        return arcs

    def guess_calibration(self, first: np.ndarray | None = None) -> Calibration:
        """Return the scales that the given parameters and a stream's first frame suggest."""
        frames = self.means if first is None else first
        assert frames is not None
        return self.family.guess_calibration(frames, self.means, self.covariances, self.concentration)

    def emissions(self, calibration: Calibration) -> Emissions:
        """Return the given emissions, or else placeholders at the centre of the data."""
        typical = self.family.as_means(
            np.tile(self.family.interior(calibration.center, 1, calibration), (len(self.labels), 1))
        )
        given = self.covariances
        return Emissions(
            self.family,
            calibration,
            typical if self.means is None else self.means,
            self.family.initial_covariances(calibration, len(self.labels)) if given is None else given,
            self.concentration or self.family.auto_concentration(calibration),
            auto=self.concentration is None,
            prior_strength=self.prior_strength,
            reg_covar=self.reg_covar,
            allow_missing=self.allow_missing,
        )

    def chain(self, lengths: np.ndarray | None = None, n_born: int | None = None) -> Chain:
        """Return the given chain, or else an even one whose states last `lengths` frames on average.

        Labels from `n_born` on get probability 0.
        """
        born = self.labels < (n_born or self.n_labels)
        strength = EVENTS_PER_FRAME * self.prior_strength
        starts = self.labels == 0 if isinstance(self.topology, str) and self.topology == "left_to_right" else born
        startprob = normalised((starts if self.startprob is None else self.startprob) * born, born / born.sum())
        prior_start = strength * normalised(startprob > 0, startprob)
        if not self.sequential:
            return Independent(Counts.of(prior_start), startprob)
        if lengths is None:
            lengths = np.full(len(born), max(TYPICAL_FRAMES / self.n_substates, 2))
        stuck = np.eye(len(born)) * born if self.kind == "markov" else np.zeros((len(born), len(born)))
        transmat = normalised(
            (self._even_transitions(lengths, born) if self.transmat is None else self.transmat) * born, stuck
        )
        prior = Counts.of(prior_start, strength * normalised(transmat > 0, transmat))
        if self.kind == "markov":
            return Markov(prior, startprob, transmat)
        laws = self._laws(lengths)
        horizons = np.array([law.max_duration for law in laws], dtype=np.intp)
        if len(laws) * horizons.max() > MAX_AGES:
            raise ValueError(
                f"{len(laws):,} states with durations of up to {horizons.max():,} frames are past the limit of "
                f"{MAX_AGES:,} for their product. Set a smaller max_duration."
            )
        prior = prior._replace(durations=_pseudo_segments(laws, horizons, self.prior_strength))
        if self.max_duration is None:
            return SemiMarkov(prior, startprob, transmat, laws, horizons, LONGEST_LEARNED)
        return SemiMarkov(prior, startprob, transmat, laws, horizons, self.max_duration, LEAST_SURVIVAL)

    def model(self, emissions: Emissions, chain: Chain) -> Model:
        """Return the model with this structure."""
        return Model(emissions, chain, self.labels, self.background)

    def _even_transitions(self, lengths: np.ndarray, born: np.ndarray) -> np.ndarray:
        moves = normalised(self.arcs() * born * (1 - np.eye(len(born))), np.zeros(1))
        return moves + np.diag(lengths - 1) if self.kind == "markov" else moves

    def _laws(self, lengths: np.ndarray) -> tuple[Duration, ...]:
        if isinstance(self.durations, str):
            laws: list[Duration] = [LAWS[self.durations](mean=float(length)) for length in lengths]
            if self.durations in ("negative_binomial", "empirical"):
                laws = [law.set_params(r=2) for law in laws]  # broad, since the lengths are a first guess
            laws = [self._capped(law, LONGEST_LEARNED) for law in laws]
            if self.durations == "empirical":
                return tuple(self._capped(Empirical.from_hazards(law.hazards(law.max_duration or 1))) for law in laws)
            return tuple(laws)
        given = self.durations if isinstance(self.durations, tuple) else (self.durations,) * self.n_labels
        if len(given) != len(self.labels):
            n_parts = np.bincount(self.labels)
            given = tuple(given[k].divided(int(n_parts[k])) if n_parts[k] > 1 else given[k] for k in self.labels)
        capped = {id(law): self._capped(law) for law in {id(law): law for law in given}.values()}
        return tuple(capped[id(law)] for law in given)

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
