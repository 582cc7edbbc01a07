"""The models that batch EM starts from."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import quadratic_assignment
from sklearn.base import BaseEstimator

from bregman_seg.emissions import Calibration, Emissions, Points
from bregman_seg.learning.batch.em import Stopping, run_em
from bregman_seg.learning.corpus import Corpus, Part
from bregman_seg.learning.hard.seeding import assign, blind_centres, cluster, plus_plus, refine
from bregman_seg.learning.model import Model
from bregman_seg.learning.passes import best_states
from bregman_seg.learning.specification import Specification


class Problem(NamedTuple):
    """A batch fit that is to be made."""

    spec: Specification
    calibration: Calibration
    corpus: Corpus
    stopping: Stopping


class Start(BaseEstimator):
    """How batch EM begins: by default, from Bregman k-means. A subclass overrides either method."""

    def sole_model(self, problem: Problem, *, auto: bool) -> Model | None:
        """Return a model that needs no restarts, or None to try those of `first_model`.

        With `auto` it may have any number of labels.
        """
        return None

    def first_model(self, spec: Specification, emissions: Emissions, sample: Part, attempt: int, seed: int) -> Model:
        """Return the model that restart number `attempt` begins with. `emissions` holds the calibration."""
        if spec.is_complete:
            return spec.model(emissions)
        X, rng = sample.frames(), np.random.RandomState(seed)
        # Where states overlap, single frames mislead and short averages do not.
        smooth = spec.chain.sequential and attempt % 2 == 1 and spec.means is None
        points = emissions.points(X, smooth=smooth)
        if spec.means is not None:
            states = assign(points, points.embed(spec.means)).labels
        elif sample.known is not None and attempt == 2 and np.isin(np.arange(spec.n_labels), sample.known).all():
            # States that differ only in spread have the same centre, but their marked frames tell them apart.
            marked = np.where(sample.known >= 0, to_substates(spec, sample, sample.known), -1)
            states = best_states(spec.model(emissions_of(spec, emissions, X, marked)), sample)
        elif sample.known is not None:
            states = to_substates(spec, sample, _labels_from_known(spec, points, sample.known, rng))
        else:
            labels = _fit_topology(spec, sample, cluster(points, spec.n_labels, rng).labels, attempt)
            states = to_substates(spec, sample, labels)
        if (simpler := spec.chain.simpler()) is not None:
            model = from_states(replace(spec, chain=simpler), emissions, sample, states)
            stopping = Stopping(5, 1e-2, spec.given | ({"startprob"} if simpler.startprob is not None else set()))
            states = best_states(run_em(model, Corpus([sample], X.shape[1]), stopping).model, sample)
        return from_states(spec, emissions, sample, states)


@dataclass(eq=False, repr=False)
class BlindStart(Start):
    """Begin from random frames or, if `uniform`, from nearly equal means. Given means and known states come first."""

    uniform: bool = False

    def first_model(self, spec: Specification, emissions: Emissions, sample: Part, attempt: int, seed: int) -> Model:
        if spec.means is not None or sample.known is not None:
            return super().first_model(spec, emissions, sample, attempt, seed)
        points, n_states = emissions.points(sample.frames()), len(spec.labels)
        centres = blind_centres(points, n_states, np.random.RandomState(seed), uniform=self.uniform)
        # Every state begins as wide as all the data.
        whole = emissions.take(np.zeros(1, dtype=np.intp))
        whole = whole.maximise(whole.moments_of(sample.frames(), np.zeros(len(sample), dtype=np.intp)))
        covariances = whole.take(np.zeros(n_states, int)).covariances if spec.covariances is None else spec.covariances
        means = emissions.means_at(points.as_frames(centres))
        return spec.model(replace(emissions, means=means, covariances=covariances))


def from_states(spec: Specification, emissions: Emissions, sample: Part, states: np.ndarray) -> Model:
    """Return the model that a hidden state for each frame of the sample suggests. Given parameters are kept."""
    chain = spec.chain.from_path(spec.prior_strength, states, sample.first())
    return spec.model(emissions_of(spec, emissions, sample.frames(), states), chain)


def emissions_of(spec: Specification, emissions: Emissions, X: np.ndarray, states: np.ndarray) -> Emissions:
    """Return the emissions that a hidden state for each frame suggests; -1 leaves a frame out."""
    strength = emissions.prior_strength
    if spec.means is None:  # means first, so that the scatter of a far state is taken about its own
        emissions = emissions.maximise(emissions.moments_of(X, states), frozenset({"covariances"}))
    soft = replace(emissions, prior_strength=max(strength, 1.0))  # hard labels are too sure
    return replace(soft.maximise(emissions.moments_of(X, states), spec.given), prior_strength=strength)


def _labels_from_known(
    spec: Specification, points: Points, known: np.ndarray, rng: np.random.RandomState
) -> np.ndarray:
    """Hold the centres of the known labels, and seed the others where those fit worst."""
    marked = known >= 0
    if marked.all():
        return known
    if not marked.any():
        return cluster(points, spec.n_labels, rng).labels
    averages, sizes = points.subset(marked).averages(known[marked], spec.n_labels)
    order = np.argsort(sizes[:, 0] == 0, kind="stable")
    held = points.centres(averages, sizes)[sizes[:, 0] > 0]
    clusters = refine(points, plus_plus(points.subset(~marked), spec.n_labels, rng, held), 8, len(held))
    return np.where(marked, known, order[clusters.labels])


def _fit_topology(spec: Specification, sample: Part, labels: np.ndarray, attempt: int) -> np.ndarray:
    """Renumber clusters so that they follow each other as the structure allows."""
    n, given = spec.n_labels, spec.chain.transmat
    allowed = given > 0 if given is not None and len(given) == n else spec.chain.topology.successors()
    np.fill_diagonal(allowed, True)
    if allowed.all():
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


def to_substates(spec: Specification, sample: Part, labels: np.ndarray) -> np.ndarray:
    """Return hidden states: each run of a label is cut evenly among its sub-states."""
    if len(spec.labels) == spec.n_labels:
        return labels
    starts = (np.diff(labels, prepend=-1) != 0) | (sample.first() > 0)
    run = np.cumsum(starts) - 1
    progress = (np.arange(len(labels)) - np.flatnonzero(starts)[run] + 0.5) / np.bincount(run)[run]
    return np.searchsorted(spec.labels, labels) + (progress * np.bincount(spec.labels)[labels]).astype(np.intp)
