"""How a case is timed."""

import logging
import time
import warnings
from collections.abc import Callable
from typing import NamedTuple

Work = Callable[[], object]


class Case(NamedTuple):
    """`measure` returns our seconds and the peer's for the same work; `target` is the least ratio that we accept."""

    peer: str
    target: float
    measure: Callable[[], tuple[float, float]]


def seconds(work: Work, budget: float = 0.5) -> float:
    """Return the least wall time of several runs: at least two, and more while `budget` seconds last."""
    times: list[float] = []
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        while len(times) < 2 or sum(times) < budget:
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
    return min(times)


def per_iteration(fit: Callable[[int], object], n_more: int = 20) -> float:
    """Return (the time of 1 + `n_more` iterations - the time of 1) / `n_more`."""
    return (seconds(lambda: fit(1 + n_more)) - seconds(lambda: fit(1))) / n_more
