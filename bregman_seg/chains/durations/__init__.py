"""Laws for how many frames a segment lasts."""

from bregman_seg.chains.durations.base import MAX_DURATION, Duration
from bregman_seg.chains.durations.empirical import Empirical
from bregman_seg.chains.durations.parametric import Geometric, NegativeBinomial, Poisson

__all__ = ["MAX_DURATION", "Duration", "Empirical", "Geometric", "NegativeBinomial", "Poisson"]
