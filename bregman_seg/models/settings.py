"""Turn an estimator's parameters into checked settings for learning."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from bregman_seg.chains.durations import MAX_DURATION, Duration
from bregman_seg.emissions import Family, get_family
from bregman_seg.learning.batch.selection import Restarts
from bregman_seg.learning.batch.starts import CHAIN_INITS, INITS
from bregman_seg.learning.online.learner import ALGORITHMS, Pace
from bregman_seg.learning.specification import LAWS, MAX_STATES, Blueprint
from bregman_seg.models.inputs import Domain
from bregman_seg.parameters import check_flag, check_integer, check_number, check_option

MAX_COMPONENTS = 10_000
MAX_TABLE = 2**24  # entries of the means, the covariances or the duration tables
MAX_LAG = 100_000
FIXABLE = ("startprob", "weights", "transmat", "means", "covariances", "durations", "duration_shapes")


def is_auto(value: Any) -> bool:
    """Whether a parameter is left to the data."""
    return isinstance(value, str) and value == "auto"


def _unless_auto(value: Any, name: str, check: Any, *limits: Any, **options: Any) -> Any:
    if isinstance(value, str):
        check_option(value, f"{name}, if it is not a number,", ["auto"])
        return None
    return check(value, name, *limits, **options)


def read_fixed(fixed: Any) -> frozenset[str]:
    """Return the names of the parameters that learning leaves alone."""
    names = () if fixed is None else [fixed] if isinstance(fixed, str) else fixed
    if not isinstance(names, list | tuple | set | frozenset):
        raise TypeError(f"fixed must be a list of names, got {fixed!r}.")
    return frozenset(
        "startprob" if check_option(name, "Each of fixed", FIXABLE) == "weights" else name for name in names
    )


def read_pace(estimator: Any) -> Pace:
    """Return the parameters of online EM."""
    return Pace(
        check_option(estimator.algorithm, "algorithm", ALGORITHMS),
        check_number(estimator.step_exponent, "step_exponent", 0.5, 1, above=True),
        _unless_auto(estimator.burn_in, "burn_in", check_integer, 0),
        _unless_auto(estimator.update_interval, "update_interval", check_integer, 1, 2**62),
        None if estimator.memory is None else check_number(estimator.memory, "memory", 2, 1e15),
        read_fixed(estimator.fixed),
    )


def read_restarts(estimator: Any) -> Restarts:
    """Return how batch EM starts, with a seed for each restart."""
    check_n_jobs(estimator.n_jobs)
    n_init = check_integer(estimator.n_init, "n_init", 1, 10_000)
    seeds = check_random_state(estimator.random_state).randint(2**31, size=n_init).tolist()
    inits = CHAIN_INITS if hasattr(estimator, "topology") else INITS
    return Restarts(check_option(estimator.init, "init", inits), seeds)


def check_n_jobs(n_jobs: Any) -> None:
    """Raise an error unless joblib can make sense of `n_jobs`."""
    if n_jobs is not None and not check_integer(n_jobs, "n_jobs", -(2**20)):
        raise ValueError("n_jobs must not be 0: use 1 for no parallel work, or -1 for every core.")


def read_size(estimator: Any, room: int | None) -> int:
    """Return the number of labels. For ``"auto"`` that is `room` or, without it, the least to try."""
    if not hasattr(estimator, "n_states"):
        return check_integer(estimator.n_components, "n_components", 1, MAX_COMPONENTS)
    n_states = _unless_auto(estimator.n_states, "n_states", check_integer, 1, MAX_STATES)
    if n_states is None:
        given = [
            name
            for name, value in vars(estimator).items()
            if name.endswith("_init") and name != "n_init" and value is not None
        ]
        if (
            given
            or not isinstance(estimator.topology, str)
            or isinstance(getattr(estimator, "duration", None), list | tuple)
        ):
            raise ValueError(
                "n_states='auto' cannot go with parameters that have an entry for each state; give the number."
            )
    return n_states or room or 1


def read_blueprint(estimator: Any, kind: Any, n_labels: int, background: int) -> Blueprint:
    """Return the model's structure and given parameters. `background` is that label's number, if there is one."""
    family = get_family(estimator.divergence)
    blueprint = Blueprint(
        kind=kind,
        family=family,
        n_labels=n_labels,
        concentration=_unless_auto(estimator.concentration, "concentration", check_number, 0, 1e100, above=True),
        prior_strength=check_number(estimator.prior_strength, "prior_strength", 0, 1e15),
        reg_covar=_unless_auto(estimator.reg_covar, "reg_covar", check_number, 0, 1e100),
        allow_missing=check_flag(estimator.allow_missing, "allow_missing"),
    )
    if blueprint.sequential:
        n_substates = check_integer(estimator.n_substates, "n_substates", 1, MAX_STATES)
        open_choices = tuple(name for name in ("background", "topology") if is_auto(getattr(estimator, name)))
        has_background = "background" not in open_choices and _background(estimator.background)
        topology = _topology(estimator.topology, n_labels)
        blueprint = replace(blueprint, open_choices=open_choices)
        blueprint = replace(
            blueprint, n_substates=n_substates, background=background if has_background else None, topology=topology
        )
    start_name = "startprob_init" if blueprint.sequential else "weights_init"
    means = _means(estimator.means_init, blueprint)
    blueprint = replace(
        blueprint,
        means=means,
        covariances=_covariances(estimator.covariances_init, blueprint),
        startprob=_probabilities(getattr(estimator, start_name), start_name, (len(blueprint.labels),)),
        transmat=_transitions(estimator.transmat_init, blueprint) if blueprint.sequential else None,
    )
    if kind == "semi_markov":
        max_duration = _unless_auto(estimator.max_duration, "max_duration", check_integer, 1, MAX_DURATION)
        blueprint = replace(blueprint, durations=_durations(estimator.duration, blueprint), max_duration=max_duration)
    return blueprint


def check_size(blueprint: Blueprint, n_features: int) -> None:
    """Refuse given parameters for another number of features, and a model that cannot fit in memory."""
    for name, given in (("means_init", blueprint.means), ("covariances_init", blueprint.covariances)):
        if given is not None and given.shape[1] != n_features:
            raise ValueError(f"{name} has {given.shape[1]} features, but X has {n_features}.")
    size = len(blueprint.labels) * n_features ** (1 + (blueprint.family.name == "gaussian_full"))
    if size > MAX_TABLE or n_features > blueprint.family.max_features:
        raise ValueError(
            f"{len(blueprint.labels):,} states of {n_features:,} features are past the limit of {MAX_TABLE:,} "
            f"parameters and {blueprint.family.max_features:,} features."
        )


def as_array(values: Any, name: str) -> np.ndarray:
    """Return a float64 copy of finite numbers."""
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return array


def _by_state(values: np.ndarray, name: str, blueprint: Blueprint, ndim: int) -> np.ndarray:
    if values.ndim != ndim or not values.size or len(values) not in (blueprint.n_labels, len(blueprint.labels)):
        raise ValueError(
            f"{name} must have {ndim} dimensions and a row for each of the {blueprint.n_labels} states, "
            f"got shape {values.shape}."
        )
    return values if len(values) == len(blueprint.labels) else values[blueprint.labels]


def check_means(means: np.ndarray, name: str, family: Family) -> np.ndarray:
    """Return means as the family keeps them, if they lie in its domain."""
    try:
        Domain(family, False).check(means)
    except ValueError as error:
        raise ValueError(f"{name} is outside the divergence's domain. {error}") from None
    return family.as_means(means)


def _means(values: Any, blueprint: Blueprint) -> np.ndarray | None:
    if values is None:
        return None
    return check_means(
        _by_state(as_array(values, "means_init"), "means_init", blueprint, 2), "means_init", blueprint.family
    )


def _covariances(values: Any, blueprint: Blueprint) -> np.ndarray | None:
    if values is None:
        return None
    if not blueprint.family.has_covariances:
        raise ValueError("covariances_init needs divergence='gaussian_diag' or 'gaussian_full'.")
    full = blueprint.family.name == "gaussian_full"
    covariances = _by_state(as_array(values, "covariances_init"), "covariances_init", blueprint, 2 + full)
    if full and covariances.shape[1] != covariances.shape[2]:
        raise ValueError(f"covariances_init must hold square matrices, got shape {covariances.shape}.")
    variances = covariances.diagonal(axis1=1, axis2=2) if full else covariances
    if not 1e-100 <= variances.min() <= variances.max() <= 1e100:
        raise ValueError("covariances_init must have positive variances, from 1e-100 to 1e100.")
    if full:
        correlations = covariances / np.sqrt(variances[:, :, None] * variances[:, None, :])
        if not np.allclose(correlations, correlations.mT) or np.linalg.eigvalsh(correlations).min() < 1e-14:
            raise ValueError("covariances_init must hold symmetric, positive definite matrices.")
    return covariances


def _probabilities(values: Any, name: str, shape: tuple[int, ...], *, empty_rows: bool = False) -> np.ndarray | None:
    if values is None:
        return None
    probabilities = as_array(values, name)
    if probabilities.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {probabilities.shape}.")
    totals = probabilities.sum(axis=-1)
    if probabilities.min() < 0 or not np.all((np.abs(totals - 1) < 1e-4) | (empty_rows & (totals == 0))):
        raise ValueError(
            f"{name} must hold probabilities that sum to 1{' in each row' * (len(shape) - 1)}, got sums {totals}."
        )
    return probabilities


def _transitions(values: Any, blueprint: Blueprint) -> np.ndarray | None:
    transmat = _probabilities(values, "transmat_init", (len(blueprint.labels),) * 2, empty_rows=True)
    if transmat is not None and (transmat * ~(blueprint.arcs() | np.eye(len(transmat), dtype=bool))).any():
        raise ValueError("transmat_init allows a transition that topology, background or n_substates forbids.")
    return transmat


def _background(background: Any) -> bool:
    return check_flag(background, "background, if it is not 'auto',")


def _topology(topology: Any, n_labels: int) -> str | np.ndarray:
    if isinstance(topology, str):
        check_option(topology, "topology", ("full", "left_to_right", "cyclic", "auto"))
        return "full" if is_auto(topology) else topology
    allowed = as_array(topology, "topology")
    if allowed.shape != (n_labels, n_labels):
        raise ValueError(
            f"topology must be a name or a {n_labels} × {n_labels} mask of allowed moves, got shape {allowed.shape}."
        )
    return allowed != 0


def _durations(duration: Any, blueprint: Blueprint) -> Any:
    if isinstance(duration, str):
        return check_option(duration, "duration", LAWS)
    laws = tuple(duration) if isinstance(duration, list | tuple | np.ndarray) else (duration,)
    if not all(isinstance(law, Duration) for law in laws):
        raise TypeError(
            f"duration must be a name, a law such as NegativeBinomial(mean=20), or a list of laws; got {duration!r}."
        )
    for law in laws:
        law.check()
    if isinstance(duration, Duration):
        return clone(duration)
    if len(laws) not in (blueprint.n_labels, len(blueprint.labels)):
        raise ValueError(f"duration must have a law for each of the {blueprint.n_labels} states, got {len(laws)}.")
    return clone(laws)
