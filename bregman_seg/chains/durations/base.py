"""What every duration law offers, derived from its hazards."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from bregman_seg.parameters import check_integer, check_number

MAX_DURATION = 100_000
LEAST_SURVIVAL = 1e-80  # the kernels' plain probabilities cannot follow a segment that is less likely


@dataclass(eq=False, repr=False, kw_only=True)
class Duration(BaseEstimator, ABC):
    """A law for the length of a segment, in frames. Past ``max_duration``, if there is one, the hazard is constant."""

    minimum: int = 1
    max_duration: int | None = None

    def pmf(self, durations: Any) -> Any:
        """Return the probability that a segment lasts exactly this many frames."""
        self.check()
        durations = np.asarray(durations)
        check_number(max(durations.max(initial=1).item(), 1), "durations", 1, 100 * MAX_DURATION)
        possible = (durations >= 1) & (durations == np.floor(durations))
        hazards = self.hazards(int(durations.max(initial=1)))
        table = hazards * survival(hazards)
        return np.where(possible, table[np.where(possible, durations, 1).astype(np.intp) - 1], 0.0)[()]

    def hazards(self, n_frames: int) -> np.ndarray:
        """Return the probability that a segment ends with its frame 1, 2, ... `n_frames`, if it got that far."""
        hazards = np.empty(n_frames)
        free = min(n_frames, self.max_duration or n_frames)
        hazards[:free] = self._hazards(free)
        hazards[free:] = hazards[free - 1 : free]
        return hazards

    def check(self) -> None:
        """Raise an error that names any bad parameter."""
        check_integer(self.minimum, "minimum", 1, MAX_DURATION)
        if self.max_duration is not None:
            check_integer(self.max_duration, "max_duration", 1, MAX_DURATION)
            self._check_cap(self.max_duration)

    def _check_cap(self, max_duration: int) -> None:
        if max_duration < self.minimum:
            raise ValueError(f"max_duration={max_duration} is below the minimum duration, {self.minimum}.")

    def horizon(self, rarity: float, limit: int = MAX_DURATION) -> int:
        """Return the longest duration, up to `limit`, that at least the share `rarity` of segments reach."""
        limit = max(min(limit, self._longest(rarity)), self.minimum)
        return int(np.count_nonzero(survival(self._hazards(limit)) >= rarity))

    def capped(self, max_duration: int) -> Self:
        """Return this law with a constant hazard from `max_duration` on, or from where hardly any segment is left."""
        self._check_cap(max_duration)
        return self._with(max_duration=self.horizon(LEAST_SURVIVAL, max_duration))

    def _with(self, **params: Any) -> Self:
        law = object.__new__(type(self))
        law.__dict__.update(self.__dict__, **params)
        return law

    @property
    @abstractmethod
    def expected(self) -> float:
        """The mean duration in frames."""

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """How many numbers learning sets."""

    @abstractmethod
    def refit(self, counts: np.ndarray, *, shape: bool = True) -> Self:
        """Return a law of this kind that better explains `counts`: exits and stays by age, of shape (2, n).

        The last age stands for all later ones. Without `shape`, only the mean moves.
        """

    @abstractmethod
    def divided(self, n_parts: int) -> Self:
        """Return a law for each of `n_parts` equal parts of such a segment."""

    @abstractmethod
    def _hazards(self, n_frames: int) -> np.ndarray:
        """The hazards, whatever `max_duration` is."""

    @abstractmethod
    def _longest(self, rarity: float) -> int:
        """A duration past which either the hazard is constant or segments are rarer than this."""


def survival(hazards: np.ndarray) -> np.ndarray:
    """Return the probability of reaching frame 1, 2, ... of a segment."""
    reached = np.ones(len(hazards))
    np.multiply.accumulate(1 - hazards[:-1], out=reached[1:])
    return reached
