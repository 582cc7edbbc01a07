"""Learning that starts from something: a model that is fitted already, or frames whose labels are known."""

from dataclasses import replace

import numpy as np

from bregman_seg.chains.chain import Counts
from bregman_seg.emissions import Emissions
from bregman_seg.learning.batch.selection import calibrate, draw_sample
from bregman_seg.learning.batch.starts import from_states, spread_substates
from bregman_seg.learning.corpus import Corpus, Part
from bregman_seg.learning.hard.seeding import lloyd, plus_plus
from bregman_seg.learning.model import Model, Statistics
from bregman_seg.learning.online.learner import Learner
from bregman_seg.learning.space import Space
from bregman_seg.learning.specification import Blueprint


def retune(learner: Learner, wanted: Blueprint) -> Learner:
    """Return a learner with the wanted concentration, prior and variance floor, and all else as it was learned."""
    old, model = learner.blueprint, learner.model
    strength = wanted.prior_strength or old.prior_strength * (learner.n_born < model.n_labels)  # births need a prior
    if (wanted.concentration, strength, wanted.reg_covar) == (old.concentration, old.prior_strength, old.reg_covar):
        return learner
    blueprint = replace(old, concentration=wanted.concentration, prior_strength=strength, reg_covar=wanted.reg_covar)
    emissions, prior = replace(model.emissions, prior_strength=strength, reg_covar=wanted.reg_covar), model.chain.prior
    if wanted.concentration != old.concentration:
        fresh = blueprint.emissions(emissions.calibration)
        emissions = replace(emissions, concentration=fresh.concentration, auto=fresh.auto)
    if old.prior_strength:
        prior = Counts(*(counts * (strength / old.prior_strength) for counts in prior))
    model = replace(model, emissions=emissions, chain=replace(model.chain, prior=prior))
    return replace(learner, blueprint=blueprint, model=model)


def warm_model(learner: Learner, corpus: Corpus, seed: int, *, auto: bool) -> Model:
    """Return the model that batch EM goes on from. Unborn labels are dropped with `auto`, and otherwise seeded."""
    blueprint, model = learner.blueprint, learner.model
    if not learner.n_batch:  # its scales are a guess from given means, or from the start of a stream
        model = replace(model, emissions=_recalibrated(model.emissions, blueprint, corpus))
    if learner.n_born == model.n_labels:
        return model
    if auto:
        return model.take(np.arange(learner.n_born_states))
    sample, emissions = draw_sample(corpus, len(model.labels)), model.emissions
    space, heads = Space(blueprint.family, emissions.calibration, sample.frames()), np.arange(learner.n_born)
    held = space.embed(emissions.family.typical_frames(emissions)[np.searchsorted(model.labels, heads)])
    labels = lloyd(space, plus_plus(space, model.n_labels, np.random.RandomState(seed), held), 8, len(held)).labels
    return from_states(blueprint, emissions, sample, spread_substates(blueprint, sample, labels))


def _recalibrated(emissions: Emissions, blueprint: Blueprint, corpus: Corpus) -> Emissions:
    emissions, family = replace(emissions, calibration=calibrate(blueprint, corpus)), blueprint.family
    if family.is_tempered(emissions) or (emissions.auto and emissions.calibration.counts):
        return replace(emissions, concentration=family.auto_concentration(emissions.calibration))
    return emissions


def taught(blueprint: Blueprint, corpus: Corpus, fixed: frozenset[str]) -> Learner:
    """Return a learner that has seen only the frames with a known label. The labels after those are unborn."""
    marked = _marked(corpus)
    assert marked.known is not None
    n_born = blueprint.n_labels if blueprint.means is not None else int(marked.known.max()) + 1
    if blueprint.means is None:
        if len(lacking := np.setdiff1d([*range(n_born), blueprint.background or 0], marked.known)):
            raise ValueError(
                f"known_states has no frame of state {lacking[0]}. A stream numbers the states that it finds after "
                "the known ones: use names, or numbers from 0 with no gap, and mark the background too."
            )
        blueprint = replace(blueprint, prior_strength=blueprint.prior_strength or 0.1)
    states = spread_substates(blueprint, marked, marked.known)
    blank = blueprint.emissions(calibrate(blueprint, Corpus([marked], corpus.n_features)))
    emissions = from_states(blueprint, blank, marked, states).emissions
    chain, moments = blueprint.chain(n_born=n_born), emissions.moments_of(marked.frames(), states)
    model = blueprint.model(emissions.maximise(moments, fixed), chain)
    statistics = Statistics(moments, chain.as_counts(np.zeros(len(model.labels))))
    return Learner(blueprint, model, n_born, statistics, n_seen=len(marked), n_batch=len(marked))


def _marked(corpus: Corpus) -> Part:
    """Return the frames with a known label, as one sequence."""
    rows = [(part, part.known >= 0) for part in corpus.parts if part.known is not None]
    frames = np.concatenate([part.frames()[own] for part, own in rows], dtype=np.float64)
    known = np.concatenate([part.known[own] for part, own in rows if part.known is not None])
    return Part(frames, np.array([0, len(frames)]), known)
