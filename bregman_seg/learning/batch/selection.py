"""Batch fitting from cold: calibration, restarts, and the choice of the number of states."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import entr

from bregman_seg.emissions import Calibration
from bregman_seg.learning.batch.em import Fit, Stopping, base_measure, run_em
from bregman_seg.learning.batch.segments.start import SegmentStart
from bregman_seg.learning.batch.starts import Problem, Start
from bregman_seg.learning.corpus import Corpus, Part
from bregman_seg.learning.model import Model
from bregman_seg.learning.parallel import parallel_map
from bregman_seg.learning.passes import Sweep, smoothed
from bregman_seg.learning.specification import Specification

MOST_AUTO_LABELS = 64
SIZES_PAST_BEST = 3  # that are tried before the search ends


def draw_sample(corpus: Corpus, n_states: int) -> Part:
    """Return enough frames to start this many states from."""
    return corpus.sample(max(64 * n_states, min(2**13, 2**20 // corpus.n_features)))


def calibrate(spec: Specification, corpus: Corpus) -> Calibration:
    """Measure the scales of the data, on a sample that does not depend on the number of states."""
    return spec.calibrate(corpus.sample(max(256, min(2**12, 2**19 // corpus.n_features))).frames())


def fit_cold(
    spec: Specification, corpus: Corpus, stopping: Stopping, start: Start, seeds: list[int], auto: bool
) -> Fit:
    """Return the best model found, with a restart for each seed. With `auto`, it may have more labels than `spec`."""
    problem = Problem(spec, calibrate(spec, corpus), corpus, stopping)
    model = start.sole_model(problem, auto=auto)
    if model is None and spec.chain.topology.open_choices:
        model = SegmentStart().sole_model(problem, auto=auto)
    if model is None and auto:
        model = choose_size(problem, start, seeds)
    fit = fit_best(problem, start, seeds) if model is None else run_em(model, corpus, stopping)
    return fit._replace(lower_bounds=fit.lower_bounds + base_measure(fit.model, corpus) / corpus.n_frames)


def fit_best(problem: Problem, start: Start, seeds: list[int]) -> Fit:
    """Run EM from each start, and return the fit with the highest objective."""
    spec, corpus = problem.spec, problem.corpus
    sample = corpus.sample(1) if spec.is_complete else draw_sample(corpus, len(spec.labels))
    if spec.means is not None or (sample.known is not None and sample.known.min() >= 0) or len(spec.labels) == 1:
        seeds = seeds[:1]  # every restart would be the same
    # Workers take whole restarts, unless the frames have to be loaded where they are used.
    n_jobs: int | None = 1
    if len(seeds) > 1 and not callable(corpus.parts[0].source):
        problem, n_jobs = problem._replace(corpus=replace(corpus, n_jobs=1)), corpus.n_jobs
    fits = parallel_map(partial(_restart, problem, start, sample), list(enumerate(seeds)), n_jobs)
    return max(fits, key=lambda fit: fit.lower_bounds[-1])


def _restart(problem: Problem, start: Start, sample: Part, attempt: tuple[int, int]) -> Fit:
    model = start.first_model(problem.spec, problem.spec.emissions(problem.calibration), sample, *attempt)
    return run_em(model, problem.corpus, problem.stopping)


def choose_size(problem: Problem, start: Start, seeds: list[int]) -> Model:
    """Grow the number of labels from the specification's for as long as `criterion` improves on a sample."""
    spec, calibration, corpus, stopping = problem
    sample = draw_sample(corpus, MOST_AUTO_LABELS)
    quick = Stopping(min(stopping.max_iter, 20), max(stopping.tol, 1e-3), stopping.fixed)
    best, best_score = None, -np.inf
    for n_labels in range(spec.n_labels, max(min(MOST_AUTO_LABELS, len(sample)), spec.n_labels) + 1):
        trial = Problem(spec.with_topology(n_labels=n_labels), calibration, replace(corpus, parts=[sample]), quick)
        model = fit_best(trial, start, seeds[:2]).model
        score = criterion(model, sample, stopping.fixed)
        if best is None or score > best_score:
            best, best_score = model, score
        elif n_labels >= best.n_labels + SIZES_PAST_BEST:
            break
    assert best is not None
    return best


def criterion(model: Model, sample: Part, fixed: frozenset[str]) -> float:
    """Return a variant of the integrated completed likelihood (Biernacki, Celeux and Govaert, 2000)::

        log-likelihood - n_parameters * log(n_frames) / 2 - sum over t of entropy(p[t]) * |p[t] - p[t - 1]|

    where p[t] is the posterior of the labels. Two states fit one oddly shaped cloud better than one does, but frames
    then hop between them. States that really overlap have a high entropy too, but their posterior changes slowly.
    """
    chances = smoothed(model, sample)
    hops = np.abs(np.diff(chances, axis=0)).sum(axis=1)
    fit = Sweep(model, sample).log_likelihood - float(entr(chances[1:]).sum(axis=1) @ hops)
    return fit - 0.5 * model.n_parameters(fixed) * np.log(len(sample))
