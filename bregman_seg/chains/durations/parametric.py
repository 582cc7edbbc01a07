"""The negative binomial law and its two special cases."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from bregman_seg.chains.durations.base import Duration
from bregman_seg.kernels.hazards import family_hazards, fit_family
from bregman_seg.parameters import check_number

LONGEST_MEAN = 1e7


@dataclass(eq=False, repr=False, kw_only=True)
class _Parametric(Duration):
    """`minimum` plus a count with some mean (the excess) and a dispersion 1 / r."""

    mean: float | None = None
    _native: ClassVar[str]  # SciPy's parameter that says the same as `mean`

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A law that has both `mean` and SciPy's parameter keeps the new one, or else `mean`."""
        if params.get(self._native) is not None:
            params.setdefault("mean", None)
        elif params.get("mean", self.mean) is not None and params.keys() & {"mean", "r", "minimum"}:
            params[self._native] = None
        return super().set_params(**params)

    def capped(self, max_duration: int) -> Self:
        """Return this law with a constant hazard from `max_duration` on, and with its `mean` spelled out."""
        return super().capped(max_duration)._with(mean=self.expected if self.mean is None else self.mean)

    @property
    @abstractmethod
    def _dispersion(self) -> float: ...

    @property
    @abstractmethod
    def _native_excess(self) -> float | None:
        """The mean count by SciPy's parameters, if they are given."""

    @abstractmethod
    def _from(self, excess: float, dispersion: float) -> Self: ...

    @property
    def _excess(self) -> float:
        return (self._native_excess or 0) if self.mean is None else self.mean - self.minimum

    @property
    def expected(self) -> float:
        return self.minimum + self._excess

    @property
    def n_parameters(self) -> int:
        return 1

    def check(self) -> None:
        super().check()
        native = self._native_excess
        if self.mean is None and native is None:
            raise ValueError(f"{self!r} needs a mean, in frames.")
        check_number(self.expected if self.mean is None else self.mean, "mean", self.minimum, 2 * LONGEST_MEAN)
        if native is not None and not math.isclose(native, self._excess, rel_tol=1e-6, abs_tol=1e-9):
            raise ValueError(
                f"The parameters of {self!r} disagree: the others give a mean of {self.minimum + native:g}."
            )

    def refit(self, counts: np.ndarray, *, shape: bool = True) -> Self:
        free = shape and self.n_parameters == 2
        return self._from(
            *fit_family(counts[:, self.minimum - 1 :], self._excess, self._dispersion, free, LONGEST_MEAN)
        )

    def divided(self, n_parts: int) -> Self:
        minimum = math.ceil(self.minimum / n_parts)
        excess = max(self.expected / n_parts - minimum, 0.1)
        return self._with(minimum=minimum)._from(excess, min(self._dispersion * n_parts, max(self._dispersion, 1)))

    def _hazards(self, n_frames: int) -> np.ndarray:
        hazards = np.zeros(n_frames)
        hazards[self.minimum - 1 :] = family_hazards(
            self._excess, self._dispersion, max(n_frames + 1 - self.minimum, 0)
        )
        return hazards

    def _longest(self, rarity: float) -> int:
        if self._dispersion == 1:
            return self.minimum
        nats, excess = -math.log(rarity), self._excess
        return self.minimum + math.ceil(
            excess + (math.sqrt(2 * nats * excess) + nats) * 2 + 3 * nats * excess * self._dispersion
        )


@dataclass(eq=False, repr=False)
class NegativeBinomial(_Parametric):
    """``minimum`` plus SciPy's ``nbinom(r, p)``: a peak whose width is learned with its mean.

    Parameters
    ----------
    r : float, default=5
        Shape: 1 is geometric, and large values approach Poisson. Learning keeps it from 1 to about 1,000.
    p : float, optional
        SciPy's probability of success; give it or `mean`.
    mean : float, optional
        Mean duration in frames, `minimum` included.
    minimum : int, default=1
        The shortest duration, in frames.
    max_duration : int, optional
        From this many frames on the hazard is constant. A fitted model sets it.

    Examples
    --------
    >>> NegativeBinomial(5, 0.2).expected
    21.0
    >>> NegativeBinomial(mean=20, minimum=3).pmf([2, 3]).round(4)
    array([0.    , 0.0006])
    """

    _native = "p"

    r: float = 5
    p: float | None = None

    @property
    def n_parameters(self) -> int:
        return 2

    @property
    def _dispersion(self) -> float:
        return 1 / self.r

    @property
    def _native_excess(self) -> float | None:
        r = check_number(self.r, "r", 0.01, 1e9)
        return None if self.p is None else r * (1 / check_number(self.p, "p", 0, 1, above=True) - 1)

    def _from(self, excess: float, dispersion: float) -> Self:
        return self._with(r=1 / dispersion, p=1 / (1 + excess * dispersion), mean=self.minimum + excess)


@dataclass(eq=False, repr=False)
class Poisson(_Parametric):
    """``minimum`` plus SciPy's ``poisson(mu)``: a narrow peak, for segments of nearly one length.

    Parameters
    ----------
    mu : float, optional
        SciPy's rate; give it or `mean`.
    mean : float, optional
        Mean duration in frames, `minimum` included.
    minimum : int, default=1
        The shortest duration, in frames.
    max_duration : int, optional
        From this many frames on the hazard is constant. A fitted model sets it.

    Examples
    --------
    >>> float(Poisson(mean=2).pmf(1).round(4))
    0.3679
    """

    _native = "mu"

    mu: float | None = None

    @property
    def _dispersion(self) -> float:
        return 0

    @property
    def _native_excess(self) -> float | None:
        return None if self.mu is None else check_number(self.mu, "mu")

    def _from(self, excess: float, dispersion: float) -> Self:
        return self._with(mu=excess, mean=self.minimum + excess)


@dataclass(eq=False, repr=False)
class Geometric(_Parametric):
    """A constant hazard from ``minimum`` on: the durations of a Markov chain.

    Parameters
    ----------
    p : float, optional
        The probability of ending at each frame; give it or `mean`.
    mean : float, optional
        Mean duration in frames, `minimum` included.
    minimum : int, default=1
        The shortest duration, in frames.
    max_duration : int, optional
        Changes nothing, as the hazard is constant already.

    Examples
    --------
    >>> Geometric(mean=2).pmf([1, 2, 3]).round(3)
    array([0.5  , 0.25 , 0.125])
    """

    _native = "p"

    p: float | None = None

    @property
    def _dispersion(self) -> float:
        return 1

    @property
    def _native_excess(self) -> float | None:
        return None if self.p is None else 1 / check_number(self.p, "p", 0, 1, above=True) - 1

    def _from(self, excess: float, dispersion: float) -> Self:
        return self._with(p=1 / (1 + excess), mean=self.minimum + excess)
