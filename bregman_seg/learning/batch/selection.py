"""Batch fitting from cold: calibration, restarts, and the choice of the number of states."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from bregman_seg.emissions import Calibration
from bregman_seg.learning.batch.em import Fit, Schedule, base_measure, run_em
from bregman_seg.learning.batch.segments import fit_structure, suits_structure
from bregman_seg.learning.batch.starts import is_complete, start
from bregman_seg.learning.corpus import Corpus, Part
from bregman_seg.learning.model import Model
from bregman_seg.learning.parallel import spread
from bregman_seg.learning.passes import Sweep, smoothed
from bregman_seg.learning.specification import Blueprint

MOST_AUTO_LABELS = 64
PATIENCE = 3  # sizes that are tried past the best one


class Restarts(NamedTuple):
    """How to start, and a seed for each time."""

    init: str
    seeds: list[int]


def draw_sample(corpus: Corpus, n_states: int) -> Part:
    """Return enough frames to start this many states from."""
    return corpus.sample(max(64 * n_states, min(2**13, 2**20 // corpus.n_features)))


def calibrate(blueprint: Blueprint, corpus: Corpus) -> Calibration:
    """Measure the scales of the data, on a sample that does not depend on the number of states."""
    sample = corpus.sample(max(256, min(2**12, 2**19 // corpus.n_features)))
    return blueprint.family.calibrate(sample.frames(), sequential=blueprint.sequential)


def _attempt(
    blueprint: Blueprint,
    calibration: Calibration,
    corpus: Corpus,
    sample: Part,
    schedule: Schedule,
    init: str,
    numbered: tuple[int, int],
) -> Fit:
    return run_em(start(blueprint, blueprint.emissions(calibration), sample, init, *numbered), corpus, schedule)


def fit_best(
    blueprint: Blueprint, calibration: Calibration, corpus: Corpus, schedule: Schedule, restarts: Restarts
) -> Fit:
    """Run EM from each start, and return the fit with the highest objective."""
    sample = corpus.sample(1) if is_complete(blueprint) else draw_sample(corpus, len(blueprint.labels))
    decided = blueprint.means is not None or (sample.known is not None and sample.known.min() >= 0)
    seeds = restarts.seeds[:1] if decided or len(blueprint.labels) == 1 else restarts.seeds
    # Workers take whole restarts, unless the frames have to be loaded where they are used.
    across = len(seeds) > 1 and not callable(corpus.parts[0].source)
    inner = replace(corpus, n_jobs=1) if across else corpus
    attempt = partial(_attempt, blueprint, calibration, inner, sample, schedule, restarts.init)
    fits = spread(attempt, list(enumerate(seeds)), corpus.n_jobs if across else 1)
    return max(fits, key=lambda fit: fit.lower_bounds[-1])


def _merit(model: Model, sample: Part) -> float:
    """Return the log-likelihood, less the doubt between labels that flicker.

    Two states fit one oddly shaped cloud better than one does, but frames then hop between them. States that really
    overlap are in doubt too, yet hold for a while.
    """
    chances = smoothed(model, sample)
    hops = np.abs(np.diff(chances, axis=0)).sum(axis=1)
    return Sweep(model, sample).log_likelihood - float(entr(chances[1:]).sum(axis=1) @ hops)


def choose_size(
    blueprint: Blueprint, calibration: Calibration, corpus: Corpus, schedule: Schedule, restarts: Restarts
) -> Fit:
    """Grow the number of labels from the blueprint's while the BIC of a sample improves, and fit the best to all."""
    sample = Corpus([draw_sample(corpus, MOST_AUTO_LABELS)], corpus.n_features, corpus.n_jobs)
    quick = Schedule(min(schedule.max_iter, 20), max(schedule.tol, 1e-3), schedule.fixed)
    best, best_score = None, -np.inf
    for n_labels in range(blueprint.n_labels, max(min(MOST_AUTO_LABELS, sample.n_frames), blueprint.n_labels) + 1):
        model = fit_best(
            blueprint.resized(n_labels), calibration, sample, quick, restarts._replace(seeds=restarts.seeds[:2])
        ).model
        score = _merit(model, sample.parts[0]) - 0.5 * model.n_parameters(schedule.fixed) * np.log(sample.n_frames)
        if best is None or score > best_score:
            best, best_score = model, score
        elif n_labels >= best.n_labels + PATIENCE:
            break
    assert best is not None
    return run_em(best, corpus, schedule)


def fit_cold(blueprint: Blueprint, corpus: Corpus, schedule: Schedule, restarts: Restarts, *, auto: bool) -> Fit:
    """Return the best model found. With `auto`, the blueprint's number of labels is only the least."""
    calibration, by_segments = calibrate(blueprint, corpus), restarts.init == "segments"
    if (by_segments or blueprint.open_choices) and suits_structure(blueprint):
        fit = fit_structure(blueprint, calibration, corpus, schedule, auto=auto)
    else:
        restarts = restarts._replace(init="k-means++") if by_segments else restarts
        fit = (choose_size if auto else fit_best)(blueprint, calibration, corpus, schedule, restarts)
    return fit._replace(lower_bounds=fit.lower_bounds + base_measure(fit.model, corpus) / corpus.n_frames)
