"""Checks of what a probabilistic model has learned. The annotations of its records were enforced already."""

from typing import Any

import numpy as np

from bregman_seg.chains.chain import Chain, Counts, Markov, SemiMarkov
from bregman_seg.chains.durations import MAX_DURATION
from bregman_seg.chains.durations.base import LEAST_SURVIVAL, survival
from bregman_seg.emissions import Emissions
from bregman_seg.learning.model import Model, Statistics
from bregman_seg.learning.online.learner import Learner
from bregman_seg.learning.specification import MAX_STATES, Blueprint
from bregman_seg.models.settings import MAX_COMPONENTS, MAX_TABLE, check_size
from bregman_seg.parameters import check_number, check_option
from bregman_seg.persistence.names import name_of
from bregman_seg.persistence.rules import require, require_array, require_count, require_doubles, require_probabilities

ROUNDING = -1e-6  # a count that is a difference can be this far below 0


def check_emissions(emissions: Emissions) -> None:
    """Require parameters in the family's domain."""
    family, (center, prior, spread, *_) = emissions.family, emissions.calibration
    n_states, n_features = require_doubles(emissions.means, "means", (None, None)).shape
    require_count(n_states, "The number of states", 1, MAX_COMPONENTS)
    require_count(n_features, "The number of features", 1, family.max_features)
    require_doubles(center, "center", (n_features,))
    require_doubles(prior, "prior", (n_features,), 1e-300)
    family.check_domain(emissions.means)
    require(np.allclose(family.as_means(emissions.means), emissions.means), "the means do not sum to 1")
    check_number(spread, "spread")
    check_number(emissions.concentration, "concentration", 0, 1e200, above=True)
    _check_priors(emissions)
    _check_covariances(emissions, emissions.covariances, required=family.has_covariances)


def _check_priors(holder: Emissions | Blueprint) -> None:
    check_number(holder.prior_strength, "prior_strength", 0, 1e15)
    check_number(holder.reg_covar or 0, "reg_covar", 0, 1e100)


def _check_covariances(emissions: Emissions, covariances: np.ndarray | None, *, required: bool = False) -> None:
    if covariances is None and not required:
        return
    require(emissions.family.has_covariances, f"{emissions.family.name} has no covariances")
    if emissions.family.name != "gaussian_full":
        require_doubles(covariances, "covariances", emissions.means.shape, 1e-200)
        return
    matrices = require_doubles(covariances, "covariances", (*emissions.means.shape, emissions.means.shape[1]))
    scales = np.sqrt(require_doubles(matrices.diagonal(axis1=1, axis2=2), "variances", (None, None), 1e-200))
    correlations = matrices / scales[:, :, None] / scales[:, None, :]
    positive = np.allclose(correlations, correlations.mT) and np.linalg.eigvalsh(correlations).min() > 1e-15
    require(positive, "the covariances are not symmetric and positive definite")


def check_chain(chain: Chain) -> None:
    """Require probabilities, and tables of a size that the kernels can build."""
    n_states = len(require_doubles(chain.startprob, "startprob", (None,)))
    require_probabilities(chain.startprob, "startprob", (n_states,))
    _check_counts(chain.prior, chain)
    if isinstance(chain, Markov):
        require_count(n_states, "The number of states", 1, MAX_STATES)
        require_probabilities(chain.transmat, "transmat", (n_states, n_states), empty_rows=True)
    if isinstance(chain, SemiMarkov):
        _check_durations(chain, n_states)


def _check_durations(chain: SemiMarkov, n_states: int) -> None:
    horizons = require_array(chain.horizons, "horizons", (n_states,), kinds="i", low=1, high=MAX_DURATION)
    require(horizons.dtype == np.intp, "horizons has the wrong type")
    require_count(n_states * int(horizons.max()), "The size of the duration tables", 1, MAX_TABLE)
    require_count(chain.longest, "longest", 1, MAX_DURATION)
    check_number(chain.rarity, "rarity", LEAST_SURVIVAL, 1)
    require(len(chain.laws) == n_states, "there must be a duration law for each state")
    for law, horizon in zip(chain.laws, horizons.tolist(), strict=True):
        require_count(law.max_duration, "max_duration", 1, MAX_DURATION)
        require(survival(law.hazards(horizon))[-1] > 0, "a horizon lies past the longest duration")


def _check_counts(counts: Counts, chain: Chain) -> None:
    n_states = len(chain.startprob)
    require_doubles(counts.start, "start counts", (n_states,), ROUNDING)
    require_doubles(counts.transitions, "transition counts", (n_states, n_states * isinstance(chain, Markov)), ROUNDING)
    ages = None if isinstance(chain, SemiMarkov) else 0
    require_doubles(counts.durations, "duration counts", (2, n_states, ages), ROUNDING)


def check_model(model: Model) -> None:
    """Require emissions, a chain and labels for the same states."""
    n_states = len(model.emissions.means)
    require(len(model.chain.startprob) == n_states, "the means and the chain differ in their number of states")
    steps = np.diff(require_array(model.labels, "labels", (n_states,), kinds="i"), prepend=-1)
    require(steps[0] == 1 and np.isin(steps, (0, 1)).all(), "the states' labels must count up from 0")
    if model.background is not None:
        require_count(model.background, "background", 0, model.n_labels - 1)


def check_learner(learner: Learner) -> None:
    """Require a blueprint and statistics that belong to the model."""
    model = learner.model
    for name, value in vars(learner).items():
        if isinstance(value, int | float):
            check_number(+value, name)
    require_count(learner.n_born, "n_born", 1, model.n_labels)
    _check_blueprint(learner.blueprint, model)
    for statistics in (learner.settled, learner.provisional):
        if statistics is not None:
            _check_statistics(statistics, model)


def _check_statistics(statistics: Statistics, model: Model) -> None:
    _check_counts(statistics.counts, model.chain)
    weight, mean, scatter = statistics.moments
    blank = model.emissions.as_moments(np.zeros(len(model.labels)))
    require_doubles(weight, "the weights", blank.weight.shape, ROUNDING)
    require_doubles(
        mean, "the summed frames", blank.mean.shape, ROUNDING if model.emissions.family.positive_only else -1e200
    )
    if blank.scatter is None:
        require(scatter is None, "this divergence has no scatter")
    else:
        require_doubles(scatter, "the scatter", blank.scatter.shape)


def _check_blueprint(blueprint: Blueprint, model: Model) -> None:
    emissions, n_states = model.emissions, len(model.labels)
    require_count(blueprint.n_substates, "n_substates", 1, MAX_STATES)
    agree = (
        blueprint.kind == name_of(type(model.chain))
        and blueprint.family.name == emissions.family.name
        and blueprint.allow_missing == emissions.allow_missing
        and (blueprint.n_labels, blueprint.background) == (model.n_labels, model.background)
    )
    require(agree and np.array_equal(blueprint.labels, model.labels), "the blueprint is that of another model")
    check_size(blueprint, emissions.means.shape[1])
    _check_priors(blueprint)
    check_number(blueprint.concentration or 1, "concentration", 0, 1e100)
    require_count(blueprint.max_duration or 1, "max_duration", 1, MAX_DURATION)
    if isinstance(blueprint.topology, str):
        check_option(blueprint.topology, "topology", ("full", "left_to_right", "cyclic"))
    else:
        require_array(blueprint.topology, "topology", (model.n_labels,) * 2, kinds="b")
    _check_covariances(emissions, blueprint.covariances)
    if blueprint.means is not None:
        emissions.family.check_domain(require_doubles(blueprint.means, "means_init", emissions.means.shape))
    if blueprint.startprob is not None:
        require_probabilities(blueprint.startprob, "startprob_init", (n_states,))
    if blueprint.transmat is not None:
        require_probabilities(blueprint.transmat, "transmat_init", (n_states, n_states), empty_rows=True)


def check_estimator(estimator: Any) -> None:
    """Require a learner of the estimator's kind, for its features and names."""
    learner = estimator._learner
    require(
        isinstance(learner, Learner) and learner.blueprint.kind == estimator._kind, "it holds another kind of chain"
    )
    require(
        learner.model.emissions.means.shape[1] == estimator.n_features_in_, "n_features_in_ disagrees with the means"
    )
    if "state_names_" in vars(estimator):
        require_array(estimator.state_names_, "state_names_", (learner.model.n_labels,), kinds="UiO")
