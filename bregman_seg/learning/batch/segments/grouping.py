"""Cut frames into short steady pieces, and group pieces by Ward's method."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.spatial.distance import squareform

from bregman_seg.learning.batch.segments.candidate import Candidate, Sequences, from_labels, label_means, refine

MAX_ITEMS = 1500  # Ward's method is quadratic, so further items join the nearest group afterwards
MAX_AUTO_STATES = 48
ALIKE = 0.05  # nats a frame within which two groups are one state, even if there are labels to spare
USUAL_DURATIONS = 60  # typical durations; in longer data, a split needs more evidence


class Resolution(NamedTuple):
    """Two groups stay apart if their means lie `distance` nats a frame apart, with `evidence` summed over items."""

    distance: float
    evidence: float


PIECES = Resolution(distance=0.6, evidence=2.5)


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the squared distance of each of `rows` from each of `others`."""
    return np.maximum(np.square(rows).sum(axis=1)[:, None] + np.square(others).sum(axis=1) - 2 * rows @ others.T, 0)


class Tree:
    """Ward's tree of the rows of `items`, which come from `n_durations` typical durations of data."""

    def __init__(self, items: np.ndarray, n_durations: float) -> None:
        self.items = items
        self.chosen = np.linspace(0, len(items) - 1, min(len(items), MAX_ITEMS)).astype(int)
        # More data give more evidence for differences that are too small to matter.
        self.demand = np.sqrt(max(n_durations * len(self.chosen) / len(items) / USUAL_DURATIONS, 1))
        rows = items[self.chosen].astype(np.float64)
        distances = np.sqrt(squareform(squared_distances(rows, rows), checks=False))
        self.merges = linkage(distances, "ward") if len(rows) > 1 else np.empty((0, 4))

    def cut(self, n_groups: int | Resolution) -> np.ndarray:
        """Return each item's group, with at most `n_groups` groups or as many as that resolution tells apart."""
        n_leaves = len(self.chosen)
        children = self.merges[:, :2].astype(int)
        costs = self.merges[:, 2] ** 2 / 2
        distances = costs * (1 / np.append(np.ones(n_leaves), self.merges[:, 3])[children]).sum(axis=1)
        if isinstance(n_groups, Resolution):
            worthwhile = (distances > n_groups.distance) & (costs > n_groups.evidence * self.demand)
            limit = MAX_AUTO_STATES
        else:
            worthwhile, limit = distances > ALIKE, n_groups
        groups, count = np.zeros(2 * n_leaves - 1, int), 1
        for merge in reversed(range(len(children))):
            groups[children[merge]] = groups[n_leaves + merge]
            if worthwhile[merge] and count < limit:
                groups[children[merge, 1]], count = count, count + 1
            else:
                worthwhile[[child - n_leaves for child in children[merge] if child >= n_leaves]] = False
        if n_leaves == len(self.items):
            return groups[:n_leaves]
        centres = label_means(self.items[self.chosen], groups[:n_leaves], count)
        return squared_distances(self.items, centres).argmin(axis=1)


class Pieces:
    """Sequences cut wherever they change most, about twice in a typical segment, and the tree of the pieces' means."""

    def __init__(self, frames: Sequences) -> None:
        self.frames = frames
        width = frames.span(3 / 16)
        ahead = uniform_filter1d(frames.points, width, axis=0, origin=-(width // 2))
        change = np.square(ahead[width:] - ahead[:-width]).sum(axis=1)[: max(len(ahead) - 2 * width + 1, 0)]
        peaks = (change == maximum_filter1d(change, 2 * width + 1)) & (change > 0) if len(change) else change
        # A long steady stretch is cut too, so that it weighs as much as it lasts.
        edges = np.union1d(frames.bounds, width + np.flatnonzero(peaks))
        step = frames.span(1)
        inner = [
            np.arange(edges[i] + step, edges[i + 1] - step, step) for i in np.flatnonzero(np.diff(edges) > 2 * step)
        ]
        self.edges = np.sort(np.concatenate([edges, *inner]))
        self.tree = Tree(frames.means(self.edges[:-1], self.edges[1:]), len(frames.points) / frames.typical)

    def free_chain(self, n_states: int | None, *, shapes: bool = False) -> Candidate:
        """Return a chain in which any state may follow any other; with None, of as many states as the pieces show."""
        groups = self.tree.cut(n_states or PIECES)
        candidate = from_labels(self.frames, np.repeat(groups, np.diff(self.edges)), n_states or groups.max() + 1, 2.0)
        return refine(self.frames, candidate, 3, shapes=shapes)
