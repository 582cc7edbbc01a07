"""What the models have learned, as the named values of a model file. ``doc/saving.rst`` describes them."""

from dataclasses import replace
from typing import Any

import numpy as np

from bregman_seg.chains.base import Chain, ChainSpec, Counts
from bregman_seg.chains.durations import MAX_DURATION, Duration
from bregman_seg.chains.durations.base import LEAST_SURVIVAL, survival
from bregman_seg.chains.independent import Independent
from bregman_seg.chains.markov import Markov
from bregman_seg.chains.semi_markov import SemiMarkov, SemiMarkovSpec
from bregman_seg.emissions import Calibration, Emissions, Moments, emissions_class, get_divergence
from bregman_seg.learning.hard.centres import Centres
from bregman_seg.learning.learner import EMLearner, Learner
from bregman_seg.learning.model import Statistics
from bregman_seg.learning.specification import Specification
from bregman_seg.learning.tracking import CalibrationTracker
from bregman_seg.models.given import check_covariances, check_probabilities
from bregman_seg.models.settings import MAX_COMPONENTS, MAX_TABLE, check_size, read_specification
from bregman_seg.parameters import check_integer
from bregman_seg.state import LARGEST, Fields, State, require

ROUNDING = -1e-6  # a count that is a difference can be this far below 0
COUNTS = ("start_counts", "transition_counts", "duration_counts")


def to_state(learner: EMLearner) -> State:
    """Return all that a mixture or a chain has learned."""
    model, spec, (moments, counts) = learner.model, learner.spec, learner.statistics
    emissions, chain, calibration = model.emissions, model.chain, model.emissions.calibration
    fitted: dict[str, Any] = {
        "means": emissions.means,
        "covariances": emissions.covariances,
        "concentration": emissions.concentration,
        "startprob": chain.startprob,
        "state_labels": model.labels,
        "background_state": model.background,
        "n_states": learner.n_born,
    }
    resume: dict[str, Any] = {
        "divergence": spec.family.name,
        "concentration": spec.concentration or "auto",
        "prior_strength": spec.prior_strength,
        "reg_covar": "auto" if spec.reg_covar is None else spec.reg_covar,
        "allow_missing": spec.allow_missing,
        "n_substates": spec.chain.topology.n_substates,
        "topology": spec.chain.topology.moves,
        "means_init": spec.means,
        "covariances_init": spec.covariances,
        "startprob_init": spec.chain.startprob,
        "transmat_init": spec.chain.transmat,
        "calibration_center": calibration.center,
        "calibration_spread": calibration.spread,
        "calibration_counts": calibration.counts,
        "frame_weights": moments.weight,
        "frame_means": moments.mean,
        "frame_scatter": moments.scatter,
        "n_batch": learner.n_batch,
        "n_counted": learner.n_counted,
        "n_since_update": learner.n_since_update,
        "next_duration_update": learner.next_duration_update,
        "spread_weight": float(learner.tracker.weight),
        "next_calibration": learner.tracker.next_calibration,
        "last_spread_update": learner.tracker.last_update,
    }
    if emissions.learns_spread:
        resume["calibration_noise"] = calibration.noise
    else:
        resume["calibration_pseudo_frame"] = calibration.pseudo_frame
    for name, counted, prior in zip(COUNTS, counts, chain.prior, strict=True):
        resume[name], resume[f"prior_{name}"] = counted, prior
    if isinstance(chain, Markov):
        fitted["transmat"] = chain.transmat
    if isinstance(chain, SemiMarkov) and isinstance(spec.chain, SemiMarkovSpec):
        fitted["durations"] = chain.laws
        resume |= {"duration": spec.chain.durations, "max_duration": spec.chain.max_duration or "auto"}
        resume |= {"horizons": chain.horizons, "horizon_limit": chain.longest, "horizon_rarity": chain.rarity}
    return State(fitted, resume | _progress(learner))


def from_state(fitted: Fields, resume: Fields, kind: type[ChainSpec]) -> EMLearner:
    """Return the learner that these values describe, if they are possible and agree with each other."""
    spec = _specification(fitted, resume, kind)
    emissions, chain = _emissions(fitted, resume, spec), _chain(fitted, resume, spec)
    blank = emissions.as_moments(np.zeros(len(spec.labels)))
    moments = Moments(
        resume.doubles("frame_weights", blank.weight.shape, ROUNDING),
        resume.doubles("frame_means", blank.mean.shape, ROUNDING if spec.family.positive_only else -LARGEST),
        None if blank.scatter is None else resume.doubles("frame_scatter", blank.scatter.shape),
    )
    tracker = CalibrationTracker(
        resume.number("spread_weight"), resume.count("next_calibration"), resume.count("last_spread_update")
    )
    return EMLearner(
        spec,
        spec.model(emissions, chain),
        Statistics(moments, _counts(resume, spec)),
        n_born=fitted.count("n_states", 1, spec.n_labels),
        n_batch=resume.count("n_batch"),
        n_counted=resume.count("n_counted"),
        n_since_update=resume.count("n_since_update"),
        next_duration_update=resume.count("next_duration_update"),
        tracker=tracker,
        **_read_progress(resume),
    )


def centres_to_state(centres: Centres) -> State:
    """Return all that k-means has learned."""
    fitted = {"cluster_means": centres.averages, "n_clusters": centres.n_born, "switch_penalty": centres.penalty}
    resume: dict[str, Any] = {
        "divergence": centres.divergence.name,
        "cluster_sizes": centres.sizes,
        "pseudo_frame": centres.pseudo_frame,
        "penalty_weight": float(centres.penalty_weight),
        "worst_misfit": centres.worst_misfit,
        "recent_frames": centres.recent,
    }
    return State(fitted, resume | _progress(centres))


def centres_from_state(fitted: Fields, resume: Fields) -> Centres:
    """Return the centres that these values describe, if they lie in the divergence's domain."""
    divergence, n_features = get_divergence(resume["divergence"]), fitted["n_features_in"]
    means, pseudo_frame = (
        fitted.doubles("cluster_means", (None, n_features)),
        resume.doubles("pseudo_frame", (n_features,)),
    )
    n = check_integer(len(means), "The number of clusters", 1, min(MAX_COMPONENTS, MAX_TABLE // n_features))
    divergence.check_domain(np.vstack([means, pseudo_frame]))
    if resume["recent_frames"] is not None:
        divergence.check_domain(resume.doubles("recent_frames", (None, n_features)))
    is_matrix = isinstance(fitted["switch_penalty"], np.ndarray)
    return Centres(
        divergence,
        means,
        resume.doubles("cluster_sizes", (n,), 0),
        pseudo_frame,
        n_born=fitted.count("n_clusters", 1, n),
        penalty=fitted.doubles("switch_penalty", (n, n), 0) if is_matrix else fitted.number("switch_penalty"),
        penalty_weight=np.inf if resume["penalty_weight"] == np.inf else resume.number("penalty_weight"),
        worst_misfit=resume.doubles("worst_misfit", (1,), 0),
        recent=resume["recent_frames"],
        **_read_progress(resume),
    )


def _progress(learner: Learner) -> dict[str, Any]:
    return {"n_seen": learner.n_seen, "last_birth": learner.last_birth, "next_split_search": learner.next_split_search}


def _read_progress(resume: Fields) -> dict[str, Any]:
    return {name: resume.count(name) for name in ("n_seen", "last_birth", "next_split_search")}


def _specification(fitted: Fields, resume: Fields, kind: type[ChainSpec]) -> Specification:
    """The saved settings are named as the estimator's parameters are, and pass the same checks."""
    labels = fitted.array("state_labels", (None,), "i", 0, MAX_COMPONENTS - 1)
    n_labels, has_background = int(labels.max()) + 1, fitted["background_state"] is not None
    background = fitted.count("background_state", 0, n_labels - 1) if has_background else 0
    settings = Fields(resume, background=has_background, weights_init=resume["startprob_init"])
    spec = read_specification(settings, kind, n_labels, background)
    require(np.array_equal(spec.labels, labels), "state_labels must count up from 0, with n_substates of each")
    check_size(spec, fitted["n_features_in"])
    # The checks scale means to sum to 1 again, which may change their last digits.
    return spec if spec.means is None else replace(spec, means=resume.doubles("means_init", spec.means.shape))


def _emissions(fitted: Fields, resume: Fields, spec: Specification) -> Emissions:
    shape = (fitted["n_features_in"],)
    means = fitted.doubles("means", (len(spec.labels), *shape))
    spec.family.check_domain(means)
    require(np.allclose(spec.family.as_means(means), means), "the means do not sum to 1")
    calibration = Calibration(
        resume.doubles("calibration_center", shape),
        spread=resume.number("calibration_spread"),
        counts=resume.instance("calibration_counts", bool),
    )
    if emissions_class(spec.family).learns_spread:
        calibration = calibration._replace(noise=resume.doubles("calibration_noise", shape, 1e-300))
    else:
        calibration = calibration._replace(pseudo_frame=resume.doubles("calibration_pseudo_frame", shape, 1e-300))
    blank, covariances = spec.emissions(calibration), None
    if blank.covariances is not None:
        covariances = check_covariances(fitted.doubles("covariances", blank.covariances.shape), "covariances", LARGEST)
    return replace(
        blank, means=means, covariances=covariances, concentration=fitted.number("concentration", above=True)
    )


def _chain(fitted: Fields, resume: Fields, spec: Specification) -> Chain:
    n, prior = len(spec.labels), _counts(resume, spec, "prior_")
    startprob = check_probabilities(fitted.doubles("startprob", (n,)), "startprob", (n,))
    if not spec.chain.sequential:
        return Independent(prior, startprob)
    transmat = check_probabilities(fitted.doubles("transmat", (n, n)), "transmat", (n, n))
    if not isinstance(spec.chain, SemiMarkovSpec):
        return Markov(prior, startprob, transmat)
    horizons = resume.array("horizons", (n,), "i", 1, min(MAX_DURATION, MAX_TABLE // n)).astype(np.intp)
    laws = fitted.instance("durations", tuple)
    require(len(laws) == n, "there must be a duration law for each state")
    for law, horizon in zip(laws, horizons.tolist(), strict=True):
        require(isinstance(law, Duration) and law.max_duration, "a duration is not a law with a max_duration")
        law.check()
        require(survival(law.hazards(horizon))[-1] > 0, "a horizon lies past the longest duration")
    limit, rarity = resume.count("horizon_limit", 1, MAX_DURATION), resume.number("horizon_rarity", LEAST_SURVIVAL, 1)
    return SemiMarkov(prior, startprob, transmat, laws, horizons, limit, rarity)


def _counts(resume: Fields, spec: Specification, prefix: str = "") -> Counts:
    n, n_ages = len(spec.labels), None if isinstance(spec.chain, SemiMarkovSpec) else 0
    shapes = (n,), (n, n if spec.chain.sequential else 0), (2, n, n_ages)
    return Counts(*(resume.doubles(prefix + name, shape, ROUNDING) for name, shape in zip(COUNTS, shapes, strict=True)))
