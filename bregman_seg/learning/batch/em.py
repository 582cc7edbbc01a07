"""Batch EM, for every model."""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from bregman_seg.learning.corpus import Corpus, Part
from bregman_seg.learning.model import Model, Statistics
from bregman_seg.learning.passes import Spares, base_measures, expect


class Stopping(NamedTuple):
    """When batch EM stops, what it leaves alone, and whom it tells of each iteration and its objective."""

    max_iter: int
    tol: float
    fixed: frozenset[str] = frozenset()
    report: Callable[[int, float], None] | None = None


class Fit(NamedTuple):
    """A model, the statistics that it was made from, and the objective per frame before each M-step."""

    model: Model
    statistics: Statistics
    lower_bounds: np.ndarray
    converged: bool


def _total_base_measure(model: Model, part: Part) -> float:
    return float(np.sum(base_measures(model, part.frames())))


def base_measure(model: Model, corpus: Corpus) -> float:
    """Return the part of the log-likelihood that EM cannot change."""
    return sum(corpus.map(partial(_total_base_measure, model)))


def run_em(model: Model, corpus: Corpus, stopping: Stopping, constant: float = 0.0) -> Fit:
    """Alternate E-steps, mapped over the corpus, and M-steps. `constant` is added to the log-likelihood."""
    bounds: list[float] = []
    spares = Spares()
    while True:
        results = corpus.map(partial(expect, model, spares))
        statistics = reduce(Statistics.plus, (result.statistics for result in results))
        bounds.append(
            (sum(result.log_likelihood for result in results) + constant + model.log_prior()) / corpus.n_frames
        )
        if stopping.report:
            stopping.report(len(bounds), bounds[-1])
        model = model.maximise(statistics, stopping.fixed)
        converged = len(bounds) > 1 and abs(bounds[-1] - bounds[-2]) < stopping.tol
        if converged or len(bounds) == stopping.max_iter:
            return Fit(model, statistics, np.array(bounds), converged)
