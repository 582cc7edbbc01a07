"""Join a candidate that knows no labels to the frames that the user has marked."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from bregman_seg.learning.batch.segments.candidate import Candidate, Sequences, from_labels, label_means, refine
from bregman_seg.learning.batch.segments.events import TOUCHING, with_background
from bregman_seg.learning.batch.segments.grouping import squared_distances

SAME_STATE = 0.15  # nats a frame between the means of a marked label and of a group that it takes in
MARKED_SHAPE = 10.0  # marks say how long a state lasts, which tells apart states with much the same mean


def with_marks(frames: Sequences, candidate: Candidate, known: np.ndarray, n_states: int | None) -> Candidate:
    """Return a candidate whose labels agree with `known` (-1 for unknown), with states for unmarked frames too."""
    size = n_states or int(known.max()) + 1
    marked = known >= 0
    overlap = np.zeros((size, candidate.n_states))
    np.add.at(overlap, (known[marked], candidate.labels[marked]), 1)
    if candidate.shortest and size <= candidate.n_states:
        return _named_cycle(candidate, known, overlap)
    numbers = _numbers(frames, candidate, known, overlap, n_states)
    size = max(size, numbers.max() + 1)
    named = np.bincount(known[marked], minlength=size) > 0
    unmarked = np.where(np.append(named, True)[numbers], -1, numbers)[candidate.labels]
    start = from_labels(frames, np.where(marked, known, unmarked), size, doubt=0.1)
    shapes = np.where(named & (marked.mean() < 0.5), MARKED_SHAPE, Candidate.shapes)
    if candidate.background is not None and numbers[candidate.background] >= 0:
        start = with_background(start, int(numbers[candidate.background]))
        shapes[start.background] = Candidate.shapes
    start = replace(start, shapes=shapes)
    return replace(start, labels=np.where(marked, known, refine(frames, start, 0).labels))


def _numbers(
    frames: Sequences, candidate: Candidate, known: np.ndarray, overlap: np.ndarray, n_states: int | None
) -> np.ndarray:
    """Return the label that each of the candidate's states becomes: an unmarked one, the marked background's, or -1."""
    named = overlap.any(axis=1)
    shares = overlap / np.maximum(overlap.sum(axis=1, keepdims=True), 1)
    novelty = squared_distances(candidate.means, label_means(frames.points, known, len(overlap))[named]).min(axis=1)
    unmarked = np.bincount(candidate.labels[known < 0], minlength=candidate.n_states)
    novelty[(shares.max(axis=0) > 1 / 3) | (unmarked <= overlap.sum(axis=0))] = 0
    numbers = np.full(candidate.n_states, -1)
    if (background := candidate.background) is not None:
        if shares[:, background].max() > 0.75:
            numbers[background] = shares[:, background].argmax()
        novelty[background] = np.inf if numbers[background] < 0 and unmarked[background] else 0
    order = np.argsort(-novelty, kind="stable")
    spare = np.flatnonzero(~named) if n_states else len(overlap) + np.arange(candidate.n_states)
    order = order[novelty[order] > SAME_STATE][: len(spare)]
    numbers[order] = spare[: len(order)]
    return numbers


def _named_cycle(cycle: Candidate, known: np.ndarray, overlap: np.ndarray) -> Candidate:
    """Give each label the phase that its marks lie in. The chain is loosened so that it forbids no mark."""
    n_states = cycle.n_states
    phases = linear_sum_assignment(np.pad(overlap, ((0, n_states - len(overlap)), (0, 0))), maximize=True)[1]
    prior = cycle.prior[np.ix_(phases, phases)] + TOUCHING * (1 - np.eye(n_states))
    labels = np.where(known >= 0, known, np.argsort(phases)[cycle.labels])
    return replace(
        cycle, labels=labels, means=cycle.means[phases], durations=cycle.durations[phases], prior=prior, shortest=0.0
    )
