"""Check the arrays and laws that a user gives for a model's states."""

from typing import Any

import numpy as np
from sklearn.base import clone

from bregman_seg.chains.durations import Duration
from bregman_seg.chains.semi_markov import LAW_NAMES
from bregman_seg.chains.topology import Topology
from bregman_seg.emissions import Family, emissions_class
from bregman_seg.models.inputs import Domain
from bregman_seg.parameters import check_option


def as_array(values: Any, name: str) -> np.ndarray:
    """Return a float64 copy of finite numbers."""
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return array


def _by_state(values: np.ndarray, name: str, topology: Topology, ndim: int) -> np.ndarray:
    if values.ndim != ndim or not values.size or len(values) not in (topology.n_labels, len(topology.labels)):
        raise ValueError(
            f"{name} must have {ndim} dimensions and a row for each of the {topology.n_labels} states, "
            f"got shape {values.shape}."
        )
    return values if len(values) == len(topology.labels) else values[topology.labels]


def check_means(means: np.ndarray, name: str, family: Family) -> np.ndarray:
    """Return means as the family keeps them, if they lie in its domain."""
    try:
        Domain(family, False).check(means)
    except ValueError as error:
        raise ValueError(f"{name} is outside the divergence's domain. {error}") from None
    return family.as_means(means)


def check_covariances(covariances: np.ndarray, name: str, limit: float = 1e100) -> np.ndarray:
    """Return each state's variances or covariance matrix, if they are positive definite."""
    full = covariances.ndim == 3
    if full and covariances.shape[1] != covariances.shape[2]:
        raise ValueError(f"{name} must hold square matrices, got shape {covariances.shape}.")
    variances = covariances.diagonal(axis1=1, axis2=2) if full else covariances
    if not 1 / limit <= variances.min() <= variances.max() <= limit:
        raise ValueError(f"{name} must have positive variances, from {1 / limit:g} to {limit:g}.")
    if full:
        correlations = covariances / np.sqrt(variances)[:, :, None] / np.sqrt(variances)[:, None, :]
        if not np.allclose(correlations, correlations.mT) or np.linalg.eigvalsh(correlations).min() < 1e-14:
            raise ValueError(f"{name} must hold symmetric, positive definite matrices.")
    return covariances


def check_probabilities(values: Any, name: str, shape: tuple[int, ...]) -> Any:
    """Return None for None, or else probabilities that sum to 1. A row of a matrix may instead be all 0."""
    if values is None:
        return None
    probabilities, is_matrix = as_array(values, name), len(shape) == 2
    if probabilities.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, got {probabilities.shape}.")
    totals = probabilities.sum(axis=-1)
    if probabilities.min() < 0 or not np.all((np.abs(totals - 1) < 1e-4) | (is_matrix & (totals == 0))):
        where = " in each row" if is_matrix else ""
        raise ValueError(f"{name} must hold probabilities that sum to 1{where}, got sums {totals}.")
    return probabilities


def read_means(values: Any, family: Family, topology: Topology) -> np.ndarray | None:
    if values is None:
        return None
    if not emissions_class(family).takes_means:
        raise ValueError(f"means_init cannot start the parameters of {family!r}; mark some frames with known_states.")
    return check_means(_by_state(as_array(values, "means_init"), "means_init", topology, 2), "means_init", family)


def read_covariances(values: Any, family: Family, topology: Topology) -> np.ndarray | None:
    if values is None:
        return None
    if not (ndim := emissions_class(family).covariance_ndim):
        raise ValueError("covariances_init needs divergence='gaussian_diag' or 'gaussian_full'.")
    name = "covariances_init"
    return check_covariances(_by_state(as_array(values, name), name, topology, 1 + ndim), name)


def read_moves(topology: Any, n_labels: int) -> str | np.ndarray:
    if isinstance(topology, str):
        check_option(topology, "topology", ("full", "left_to_right", "cyclic", "auto"))
        return "full" if topology == "auto" else topology
    allowed = as_array(topology, "topology")
    if allowed.shape != (n_labels, n_labels):
        raise ValueError(
            f"topology must be a name or a {n_labels} × {n_labels} mask of allowed moves, got shape {allowed.shape}."
        )
    return allowed != 0


def read_durations(duration: Any, topology: Topology) -> Any:
    if isinstance(duration, str):
        return check_option(duration, "duration", LAW_NAMES)
    laws = tuple(duration) if isinstance(duration, list | tuple | np.ndarray) else (duration,)
    if not all(isinstance(law, Duration) for law in laws):
        raise TypeError(
            f"duration must be a name, a law such as NegativeBinomial(mean=20), or a list of laws; got {duration!r}."
        )
    for law in laws:
        law.check()
    if isinstance(duration, Duration):
        return clone(duration)
    if len(laws) not in (topology.n_labels, len(topology.labels)):
        raise ValueError(f"duration must have a law for each of the {topology.n_labels} states, got {len(laws)}.")
    return clone(laws)
