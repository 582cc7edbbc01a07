"""Laws for how many frames a segment lasts."""

from importlib.util import find_spec

if find_spec(f"{__name__}.hazards") is None:
    raise ImportError(
        "The compiled kernels of bregman_seg are not built. In the checkout, run: python -m pip install -e ."
    )

from bregman_seg.durations.base import MAX_DURATION, Duration
from bregman_seg.durations.empirical import Empirical
from bregman_seg.durations.parametric import Geometric, NegativeBinomial, Poisson

__all__ = ["MAX_DURATION", "Duration", "Empirical", "Geometric", "NegativeBinomial", "Poisson"]
