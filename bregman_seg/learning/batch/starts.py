"""The models that batch EM starts from."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.optimize import quadratic_assignment

from bregman_seg.chains.chain import Counts, normalised
from bregman_seg.emissions import Emissions
from bregman_seg.learning.batch.em import Schedule, run_em
from bregman_seg.learning.corpus import Corpus, Part
from bregman_seg.learning.hard.seeding import assign, cluster, lloyd, plus_plus
from bregman_seg.learning.model import Model
from bregman_seg.learning.passes import best_states
from bregman_seg.learning.space import Space
from bregman_seg.learning.specification import Blueprint

INITS = ("k-means++", "random", "uniform")
CHAIN_INITS = (*INITS, "segments")


def start(blueprint: Blueprint, emissions: Emissions, sample: Part, init: str, attempt: int, seed: int) -> Model:
    """Return the model that restart number `attempt` begins with. `emissions` holds the calibration."""
    rng = np.random.RandomState(seed)
    if blueprint.means is None and sample.known is None and init != "k-means++":
        return _blind_start(blueprint, emissions, sample, init, rng)
    if is_complete(blueprint):
        return blueprint.model(emissions, blueprint.chain())
    X, smooth = sample.frames(), blueprint.sequential and attempt % 2 == 1 and blueprint.means is None
    # Where states overlap, single frames mislead and short averages do not.
    space = Space(blueprint.family, emissions.calibration, _averaged(X) if smooth else X)
    if blueprint.means is not None:
        states = assign(space, space.embed(blueprint.means)).labels
    elif sample.known is not None:
        states = spread_substates(blueprint, sample, _labels_from_known(blueprint, space, sample.known, rng))
    else:
        labels = _fit_topology(blueprint, sample, cluster(space, blueprint.n_labels, rng).labels, attempt)
        states = spread_substates(blueprint, sample, labels)
    if blueprint.kind == "semi_markov" and isinstance(blueprint.durations, str):
        # Frame-wise labels flicker, which says nothing of durations; a Markov chain's path does.
        markov = replace(blueprint, kind="markov", transmat=None)
        corpus, schedule = Corpus([sample], X.shape[1]), Schedule(5, 1e-2, _given(blueprint))
        states = best_states(
            run_em(from_states(markov, emissions, sample, states), corpus, schedule).model, corpus.parts[0]
        )
    return from_states(blueprint, emissions, sample, states)


def is_complete(blueprint: Blueprint) -> bool:
    """Whether the parameters leave nothing for the data to start."""
    return (
        blueprint.means is not None
        and (blueprint.covariances is not None or not blueprint.family.has_covariances)
        and (blueprint.transmat if blueprint.sequential else blueprint.startprob) is not None
        and not (blueprint.kind == "semi_markov" and isinstance(blueprint.durations, str))
    )


def _given(blueprint: Blueprint) -> frozenset[str]:
    names = ("means", "covariances", "startprob", "transmat")
    return frozenset(name for name in names if getattr(blueprint, name) is not None)


def from_states(blueprint: Blueprint, emissions: Emissions, sample: Part, states: np.ndarray) -> Model:
    """Return the model that a hidden state for each frame of the sample suggests. Given parameters are kept."""
    n_states, X, given = len(blueprint.labels), sample.frames(), _given(blueprint)
    if blueprint.means is None:  # means first, so that the scatter of a far state is taken about its own
        emissions = emissions.maximise(emissions.moments_of(X, states), frozenset({"covariances"}))
    soft = replace(emissions, prior_strength=max(emissions.prior_strength, 1.0))  # hard labels are too sure
    emissions = replace(soft.maximise(emissions.moments_of(X, states), given), prior_strength=emissions.prior_strength)
    visits = np.bincount(states, minlength=n_states)
    if not blueprint.sequential:
        chain = blueprint.chain()
        return blueprint.model(emissions, chain.maximise(Counts.of((visits + 1.0) * (chain.startprob > 0)), given))
    steps = (states[:-1] * n_states + states[1:])[sample.first()[1:] == 0]
    moves = np.bincount(steps, minlength=n_states**2).reshape(n_states, n_states)
    n_runs = moves.sum(axis=1) - moves.diagonal()
    chain = blueprint.chain(np.maximum((visits + visits.sum() / (n_runs.sum() + 1)) / (n_runs + 1), 2))
    if blueprint.transmat is None:
        even = chain.transmat  # type: ignore[attr-defined]
        # A share of the even chain keeps every allowed move within EM's reach.
        chain = replace(chain, transmat=0.9 * normalised(moves * (even > 0) + even, even) + 0.1 * even)  # type: ignore[call-arg]
    return blueprint.model(emissions, chain)


def _averaged(X: np.ndarray) -> np.ndarray:
    padded = np.pad(X, ((2, 2), (0, 0)), mode="edge")
    return sum(padded[i : i + len(X)] for i in range(5)) / 5  # type: ignore[return-value]


def _blind_start(
    blueprint: Blueprint, emissions: Emissions, sample: Part, init: str, rng: np.random.RandomState
) -> Model:
    """Start from random frames, or from a uniform spectrum (for other families, the average frame) plus noise."""
    space, n_states = Space(blueprint.family, emissions.calibration, sample.frames()), len(blueprint.labels)
    means = space.as_means(space.centres(blind_centres(space, n_states, init, rng)))
    # Every state begins as wide as all the data.
    whole = emissions.take(np.zeros(1, dtype=np.intp))
    whole = whole.maximise(whole.moments_of(sample.frames(), np.zeros(len(sample), dtype=np.intp)), _given(blueprint))
    covariances = (
        emissions.covariances if blueprint.covariances is not None else whole.take(np.zeros(n_states, int)).covariances
    )
    emissions = replace(emissions, means=means, covariances=covariances)
    return blueprint.model(emissions, blueprint.chain())


def blind_centres(space: Space, n_centres: int, init: str, rng: np.random.RandomState) -> np.ndarray:
    """Return the centres for ``init="random"`` or ``"uniform"``."""
    points = space.points[rng.choice(len(space), n_centres, replace=n_centres > len(space))]
    if init == "random":
        return points
    if space.family.name == "kl":
        return space.points.mean() * rng.uniform(0.5, 1.5, points.shape)
    return 0.75 * space.points.mean(axis=0) + 0.25 * points


def _labels_from_known(blueprint: Blueprint, space: Space, known: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Hold the centres of the known labels, and seed the others where those fit worst."""
    marked = known >= 0
    if marked.all():
        return known
    if not marked.any():
        return cluster(space, blueprint.n_labels, rng).labels
    averages, sizes = space.subset(marked).averages(known[marked], blueprint.n_labels)
    order = np.argsort(sizes[:, 0] == 0, kind="stable")
    held = space.centres(averages, sizes)[sizes[:, 0] > 0]
    clusters = lloyd(space, plus_plus(space.subset(~marked), blueprint.n_labels, rng, held), 8, len(held))
    return np.where(marked, known, order[clusters.labels])


def _fit_topology(blueprint: Blueprint, sample: Part, labels: np.ndarray, attempt: int) -> np.ndarray:
    """Renumber clusters so that they follow each other as the structure allows."""
    n, given = blueprint.n_labels, blueprint.transmat
    allowed = (given > 0 if given is not None and len(given) == n else blueprint.successors()) | np.eye(n, dtype=bool)
    if allowed.all() or not blueprint.sequential:
        return labels
    if not np.tril(allowed, -1).any():  # left to right
        progress = np.concatenate([np.arange(b - a) / (b - a) for a, b in pairwise(sample.bounds)])
        if attempt % 4 == 2:
            return (progress * n).astype(np.intp)
        when = np.bincount(labels, progress, n) / np.maximum(np.bincount(labels, minlength=n), 1)
        return np.argsort(np.argsort(when))[labels]
    moves = np.bincount(labels[:-1] * n + labels[1:], minlength=n * n).reshape(n, n) * (1 - np.eye(n))
    options = {"rng": np.random.default_rng(attempt), "maximize": True}
    matches = (quadratic_assignment(moves, allowed * 1.0, options=options | {"P0": "randomized"}) for _ in range(8))
    return max(matches, key=lambda match: match.fun).col_ind[labels]


def spread_substates(blueprint: Blueprint, sample: Part, labels: np.ndarray) -> np.ndarray:
    """Return hidden states: each run of a label is cut evenly among its sub-states."""
    if len(blueprint.labels) == blueprint.n_labels:
        return labels
    starts = (np.diff(labels, prepend=-1) != 0) | (sample.first() > 0)
    run = np.cumsum(starts) - 1
    progress = (np.arange(len(labels)) - np.flatnonzero(starts)[run] + 0.5) / np.bincount(run)[run]
    return np.searchsorted(blueprint.labels, labels) + (progress * np.bincount(blueprint.labels)[labels]).astype(
        np.intp
    )
