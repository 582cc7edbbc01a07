"""What a mixture or a chain has learned, as the named values of a model file."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from bregman_seg.chains.chain import Chain, Counts, Independent, Markov, SemiMarkov
from bregman_seg.chains.durations import MAX_DURATION, Duration
from bregman_seg.chains.durations.base import LEAST_SURVIVAL, survival
from bregman_seg.emissions import Calibration, Emissions, Moments
from bregman_seg.emissions.gaussian import Gaussian
from bregman_seg.learning.model import Statistics
from bregman_seg.learning.online.learner import Learner
from bregman_seg.learning.specification import Blueprint
from bregman_seg.models.settings import MAX_COMPONENTS, MAX_TABLE, check_size, read_blueprint
from bregman_seg.state import Fields, State, require

ROUNDING = -1e-6  # a count that is a difference can be this far below 0
COUNTS = ("start_counts", "transition_counts", "duration_counts")
COUNTERS = {
    "n_seen": "n_seen",
    "n_batch": "n_batch",
    "n_counted": "n_counted",
    "n_since_update": "n_idle",
    "last_birth": "born_at",
    "next_split_search": "split_at",
    "next_duration_update": "durations_at",
    "next_calibration": "calibrate_at",
    "last_spread_update": "spread_since",
}


def to_state(learner: Learner) -> State:
    """Return all that a learner holds."""
    model, spec = learner.model, learner.blueprint
    emissions, chain, (moments, counts) = model.emissions, model.chain, learner.statistics
    fitted: dict[str, Any] = {
        "means": emissions.means,
        "covariances": emissions.covariances,
        "concentration": emissions.concentration,
        "startprob": chain.startprob,
        "state_labels": model.labels,
        "background_state": model.background,
        "n_states": learner.n_born,
    }
    resume = {
        "divergence": spec.family.name,
        "concentration": spec.concentration or "auto",
        "prior_strength": spec.prior_strength,
        "reg_covar": "auto" if spec.reg_covar is None else spec.reg_covar,
        "allow_missing": spec.allow_missing,
        "n_substates": spec.n_substates,
        "topology": spec.topology,
        "means_init": spec.means,
        "covariances_init": spec.covariances,
        "startprob_init": spec.startprob,
        "transmat_init": spec.transmat,
        "duration": spec.durations,
        "max_duration": spec.max_duration or "auto",
        "calibration_center": emissions.calibration.center,
        _prior_name(spec): emissions.calibration.prior,
        "calibration_spread": emissions.calibration.spread,
        "calibration_counts": emissions.calibration.counts,
        "frame_weights": moments.weight,
        "frame_means": moments.mean,
        "frame_scatter": moments.scatter,
        "spread_weight": learner.spread_weight,
    }
    resume |= dict(zip(COUNTS, counts, strict=True))
    resume |= {f"prior_{name}": values for name, values in zip(COUNTS, chain.prior, strict=True)}
    resume |= {name: getattr(learner, field) for name, field in COUNTERS.items()}
    if isinstance(chain, Markov):
        fitted["transmat"] = chain.transmat
    if isinstance(chain, SemiMarkov):
        fitted["durations"] = chain.laws
        resume |= {"horizons": chain.horizons, "horizon_limit": chain.longest, "horizon_rarity": chain.rarity}
    return State(fitted, resume)


def from_state(fitted: Fields, resume: Fields, kind: str) -> Learner:
    """Return the learner that these values describe, if they are possible and agree with each other."""
    spec = _specification(fitted, resume, kind)
    emissions, chain = _emissions(fitted, resume, spec), _chain(fitted, resume, spec)
    blank = emissions.as_moments(np.zeros(len(spec.labels)))
    moments = Moments(
        resume.doubles("frame_weights", blank.weight.shape, ROUNDING),
        resume.doubles("frame_means", blank.mean.shape, ROUNDING if spec.family.positive_only else -1e200),
        None if blank.scatter is None else resume.doubles("frame_scatter", blank.scatter.shape),
    )
    return Learner(
        spec,
        spec.model(emissions, chain),
        fitted.count("n_states", 1, spec.n_labels),
        Statistics(moments, _counts(resume, spec)),
        None,
        spread_weight=resume.number("spread_weight"),
        **{field: resume.count(name) for name, field in COUNTERS.items()},
    )


def _prior_name(spec: Blueprint) -> str:
    return "calibration_noise" if isinstance(spec.family, Gaussian) else "calibration_pseudo_frame"


def _specification(fitted: Fields, resume: Fields, kind: str) -> Blueprint:
    """The saved settings are named as the estimator's parameters are, and pass the same checks."""
    labels = fitted.array("state_labels", (None,), "i", 0, MAX_COMPONENTS - 1)
    n_labels, has_background = int(labels.max()) + 1, fitted["background_state"] is not None
    background = fitted.count("background_state", 0, n_labels - 1) if has_background else 0
    settings = SimpleNamespace(**resume, background=has_background, weights_init=resume["startprob_init"])
    spec = read_blueprint(settings, kind, n_labels, background)
    require(np.array_equal(spec.labels, labels), "state_labels must count up from 0, with n_substates of each")
    check_size(spec, fitted["n_features_in"])
    return spec if spec.means is None else replace(spec, means=resume.doubles("means_init", spec.means.shape))


def _emissions(fitted: Fields, resume: Fields, spec: Blueprint) -> Emissions:
    family, n_features = spec.family, fitted["n_features_in"]
    means = fitted.doubles("means", (len(spec.labels), n_features))
    family.check_domain(means)
    require(np.allclose(family.as_means(means), means), "the means do not sum to 1")
    calibration = Calibration(
        resume.doubles("calibration_center", (n_features,)),
        resume.doubles(_prior_name(spec), (n_features,), 1e-300),
        resume.number("calibration_spread"),
        resume.instance("calibration_counts", bool),
    )
    blank, covariances = spec.emissions(calibration), None
    if blank.covariances is not None:
        covariances = fitted.doubles("covariances", blank.covariances.shape)
        variances = covariances if covariances.ndim == 2 else covariances.diagonal(axis1=1, axis2=2)
        require(variances.min() >= 1e-200, "covariances has values out of range")
        if covariances.ndim == 3:
            correlations = covariances / np.sqrt(variances)[:, :, None] / np.sqrt(variances)[:, None, :]
            positive = np.allclose(correlations, correlations.mT) and np.linalg.eigvalsh(correlations).min() > 1e-15
            require(positive, "the covariances are not symmetric and positive definite")
    concentration = fitted.number("concentration", above=True)
    return replace(blank, means=means, covariances=covariances, concentration=concentration)


def _chain(fitted: Fields, resume: Fields, spec: Blueprint) -> Chain:
    n_states, prior = len(spec.labels), _counts(resume, spec, "prior_")
    startprob = fitted.doubles("startprob", (n_states,), 0)
    require(abs(startprob.sum() - 1) < 1e-3, "startprob does not sum to 1")
    if not spec.sequential:
        return Independent(prior, startprob)
    transmat = fitted.doubles("transmat", (n_states, n_states), 0)
    totals = transmat.sum(axis=1)
    require(np.all((np.abs(totals - 1) < 1e-3) | (totals == 0)), "transmat does not sum to 1")
    if spec.kind == "markov":
        return Markov(prior, startprob, transmat)
    horizons = resume.array("horizons", (n_states,), "i", 1, min(MAX_DURATION, MAX_TABLE // n_states)).astype(np.intp)
    laws = fitted.instance("durations", tuple)
    require(len(laws) == n_states, "there must be a duration law for each state")
    for law, horizon in zip(laws, horizons.tolist(), strict=True):
        require(isinstance(law, Duration) and law.max_duration, "a duration is not a law with a max_duration")
        law.check()
        require(survival(law.hazards(horizon))[-1] > 0, "a horizon lies past the longest duration")
    limit, rarity = resume.count("horizon_limit", 1, MAX_DURATION), resume.number("horizon_rarity", LEAST_SURVIVAL, 1)
    return SemiMarkov(prior, startprob, transmat, laws, horizons, limit, rarity)


def _counts(resume: Fields, spec: Blueprint, prefix: str = "") -> Counts:
    n = len(spec.labels)
    shapes = (n,), (n, n if spec.sequential else 0), (2, n, None if spec.kind == "semi_markov" else 0)
    return Counts(*(resume.doubles(prefix + name, shape, ROUNDING) for name, shape in zip(COUNTS, shapes, strict=True)))
