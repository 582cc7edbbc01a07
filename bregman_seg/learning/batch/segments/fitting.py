"""From a blueprint and a corpus to a draft, and from the draft to a fitted model."""

from dataclasses import replace

import numpy as np

from bregman_seg.chains.chain import normalised
from bregman_seg.chains.durations import Duration, NegativeBinomial
from bregman_seg.emissions import Calibration
from bregman_seg.emissions.gaussian import Gaussian
from bregman_seg.learning.batch.em import Fit, Schedule, run_em
from bregman_seg.learning.batch.segments.choice import choose
from bregman_seg.learning.batch.segments.draft import LONGEST, Draft, Frames
from bregman_seg.learning.batch.segments.marks import with_marks
from bregman_seg.learning.batch.starts import from_states, spread_substates
from bregman_seg.learning.corpus import Corpus, Part
from bregman_seg.learning.space import Space
from bregman_seg.learning.specification import TYPICAL_FRAMES, Blueprint

SAMPLE_FRAMES = 2**16
SAMPLE_ENTRIES = 2**23
BLOCK_ENTRIES = 2**16
CHANGE = 0.5  # nats that two frames a quarter of a segment apart lie from their midpoint, on average
STEADIEST = 0.0125  # the least such KL divergence that is believed, or a steady tone would be cut up by its ripple


def suits_structure(blueprint: Blueprint) -> bool:
    """Whether the parameters leave the numbering of the states, and their transitions, to the data."""
    return not blueprint.is_numbered and not (blueprint.topology == "cyclic" and blueprint.background is not None)


def fit_structure(
    blueprint: Blueprint, calibration: Calibration, corpus: Corpus, schedule: Schedule, *, auto: bool
) -> Fit:
    """Draft a chain on a sample of the corpus, and run EM from it. With `auto` the data choose the number of labels."""
    sample = corpus.sample(min(SAMPLE_FRAMES, SAMPLE_ENTRIES // corpus.n_features))
    frames, concentration = _frames(blueprint, calibration, sample)
    n_states = None if auto else blueprint.n_labels
    background = None if "background" in blueprint.open_choices else blueprint.background is not None
    cyclic = None if "topology" in blueprint.open_choices else blueprint.topology == "cyclic"
    n_marked = 0 if sample.known is None else int(sample.known.max()) + 1
    draft = choose(frames, n_states, background, cyclic, n_marked)
    if sample.known is not None and n_marked:
        draft = with_marks(frames, draft, sample.known, n_states)
    elif background and draft.background is not None:
        allowed = replace(blueprint, n_labels=draft.n_states, background=draft.background).successors()
        draft = replace(draft, prior=normalised(draft.prior * allowed, draft.prior))
    blueprint = _with_draft(blueprint, draft, frames, schedule)
    emissions = blueprint.emissions(calibration)
    if blueprint.family.is_tempered(emissions):
        emissions = replace(emissions, concentration=concentration * draft.tempering)
    start = from_states(blueprint, emissions, sample, spread_substates(blueprint, sample, draft.labels))
    return run_em(replace(start, chain=draft.chain(blueprint)), corpus, schedule)


def _frames(blueprint: Blueprint, calibration: Calibration, sample: Part) -> tuple[Frames, float]:
    """Return the sample as points in units of nats, and the concentration that this takes."""
    typical = blueprint.durations.expected if isinstance(blueprint.durations, Duration) else TYPICAL_FRAMES
    frames = Frames(_embed(blueprint, calibration, sample.frames()), sample.bounds, typical)
    points, lag = frames.points, frames.span(1 / 4)
    steps = points[lag:] - points[:-lag]
    spread = float(np.einsum("ij,ij->i", steps, steps).sum(dtype=np.float64)) / 4 / max(len(steps), 1)
    if blueprint.family.name == "kl":
        spread = max(spread, STEADIEST * float(calibration.center.sum()))
    concentration = CHANGE / spread if spread else 1.0
    if blueprint.concentration and not isinstance(blueprint.family, Gaussian):
        concentration = blueprint.concentration
    points = np.clip(points * np.sqrt(concentration), -1e12, 1e12)  # so that sums of squares fit in float32
    return frames._replace(points=points.astype(np.float32)), concentration


def _embed(blueprint: Blueprint, calibration: Calibration, X: np.ndarray) -> np.ndarray:
    """Return points whose squared distances are close to the divergences; from the centre, to the symmetrised ones."""
    points, step = np.empty(X.shape), max(BLOCK_ENTRIES // X.shape[1], 1)
    for begin in range(0, len(X), step):
        space = Space(blueprint.family, calibration, X[begin : begin + step])
        inside = space.centres(np.vstack([space.embed(calibration.center[None]), space.points]), 10.0)
        slopes = space.divergence.gradient(inside)
        offsets = inside[1:] - inside[0]
        points[begin : begin + step] = np.copysign(np.sqrt(np.abs(offsets * (slopes[1:] - slopes[0])) / 2), offsets)
    return points - points.mean(axis=0)


def _with_draft(blueprint: Blueprint, draft: Draft, frames: Frames, schedule: Schedule) -> Blueprint:
    """Return the blueprint with the draft's size and background, and its laws unless the user's must stay."""
    blueprint = replace(blueprint, n_labels=draft.n_states, background=draft.background)
    given = blueprint.durations
    if given == "negative_binomial":
        laws = draft.laws()
    elif isinstance(given, NegativeBinomial) and "durations" not in schedule.fixed:
        laws = draft.laws(given.minimum)
    else:
        return blueprint
    longest = blueprint.max_duration or frames.span(LONGEST) + max(law.minimum for law in laws)
    laws = tuple(law.set_params(minimum=min(law.minimum, longest)) for law in laws)
    return replace(blueprint, durations=laws, max_duration=longest)
