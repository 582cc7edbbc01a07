"""A duration law with a free probability for each length."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from bregman_seg.chains.durations.base import MAX_DURATION, Duration, survival
from bregman_seg.parameters import check_number


@dataclass(eq=False, repr=False)
class Empirical(Duration):
    """Any table of probabilities. Durations of probability 0 stay impossible when the law is learned.

    Parameters
    ----------
    probabilities : array of shape (n,)
        Weights of the durations 1 to n frames; they need not sum to 1.
    tail : float, default=0
        The probability that a segment which has lasted n frames or more lasts one more. Above 0, the last weight is
        that of n frames *or more*.
    minimum : int, default=1
        Shorter durations get probability 0.
    max_duration : int, optional
        From this many frames on the hazard is constant. A fitted model sets it.

    Examples
    --------
    >>> law = Empirical([0, 1, 3])
    >>> law.pmf([1, 2, 3, 4]), law.mean
    (array([0.  , 0.25, 0.75, 0.  ]), 2.75)
    """

    probabilities: Any
    _: KW_ONLY
    tail: float = 0

    @classmethod
    def from_hazards(cls, hazards: np.ndarray, **params: Any) -> Self:
        """Return the law with these hazards, of which the last goes on for ever."""
        probabilities = survival(hazards)
        probabilities[:-1] *= hazards[:-1]
        return cls(probabilities, tail=float(1 - hazards[-1]) if probabilities[-1] else 0, **params)

    @property
    def _weights(self) -> np.ndarray:
        weights = np.array(self.probabilities, dtype=np.float64)
        weights[: self.minimum - 1] = 0
        return weights if weights[-1] else np.trim_zeros(weights, "b")

    @property
    def expected(self) -> float:
        weights = self._weights
        beyond = weights[-1] * self.tail / max(1 - self.tail, 1e-12)
        return float((weights @ np.arange(1, len(weights) + 1) + beyond) / weights.sum())

    mean = expected

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self._weights)) - (self.tail == 0)

    def check(self) -> None:
        super().check()
        check_number(self.tail, "tail", 0, 1)
        weights = np.asarray(self.probabilities, dtype=np.float64)
        if weights.ndim != 1 or len(weights) > MAX_DURATION:
            raise ValueError(
                f"probabilities must be a list of at most {MAX_DURATION:,} numbers, got shape {weights.shape}."
            )
        if not (np.isfinite(weights).all() and (weights >= 0).all() and weights[self.minimum - 1 :].any()):
            raise ValueError(
                f"probabilities must be finite, not negative, and not all 0 from minimum={self.minimum} on."
            )

    def refit(self, counts: np.ndarray, *, shape: bool = True) -> Self:
        reached = counts.sum(axis=0)
        hazards = np.divide(counts[0], reached, out=self._hazards(len(reached)), where=reached > 0)
        return self.from_hazards(hazards, minimum=self.minimum)

    def divided(self, n_parts: int) -> Self:
        weights = self._weights
        return type(self)(np.add.reduceat(weights, np.arange(0, len(weights), n_parts)), tail=self.tail**n_parts)

    def _hazards(self, n_frames: int) -> np.ndarray:
        weights = self._weights
        hazards = np.full(max(n_frames, len(weights)), 1.0 - self.tail)
        hazards[: len(weights) - 1] = (weights / np.cumsum(weights[::-1])[::-1])[:-1]
        return hazards[:n_frames]

    def _longest(self, rarity: float) -> int:
        return len(self._weights)

    def horizon(self, rarity: float, limit: int = MAX_DURATION) -> int:
        """Return the length of the table, up to `limit`: none of it is too rare to keep."""
        return super().horizon(min(rarity, 1e-80), limit)
