"""A duration law with a free probability for each length."""

from typing import Any, Self

import numpy as np

from bregman_seg.chains.durations.base import MAX_DURATION, Duration, survival
from bregman_seg.parameters import check_number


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

    def __init__(
        self, probabilities: Any, *, tail: float = 0, minimum: int = 1, max_duration: int | None = None
    ) -> None:
        self.probabilities = probabilities
        self.tail = tail
        self.minimum = minimum
        self.max_duration = max_duration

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
        """The mean duration in frames."""
        weights = self._weights
        beyond = weights[-1] * self.tail / max(1 - self.tail, 1e-12)
        return float((weights @ np.arange(1, len(weights) + 1) + beyond) / weights.sum())

    mean = expected

    @property
    def n_parameters(self) -> int:
        """How many numbers learning sets."""
        return int(np.count_nonzero(self._weights)) - (self.tail == 0)

    def check(self) -> None:
        """Raise an error that names any bad parameter."""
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
        """Return the table that best explains the exits and stays in `counts`."""
        reached = counts.sum(axis=0)
        hazards = np.divide(counts[0], reached, out=self._hazards(len(reached)), where=reached > 0)
        return self.from_hazards(hazards, minimum=self.minimum)

    def divided(self, n_parts: int) -> Self:
        """Return a law for each of `n_parts` equal parts of such a segment."""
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
