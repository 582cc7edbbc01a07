"""Which hidden states there are, and which may follow which."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bregman_seg.immutable import Immutable


@dataclass(frozen=True, eq=False)
class Topology(Immutable):
    """Each *label*, which the user sees, is `n_substates` hidden *states* in series; the background is only one."""

    n_labels: int
    n_substates: int = 1
    background: int | None = None  # the label that stands between any two others
    moves: str | np.ndarray = "full"  # or "left_to_right", "cyclic", or a mask of the labels that may follow each label
    open_choices: tuple[str, ...] = ()  # "background" and "topology", if a batch fit is to choose them

    @cached_property
    def labels(self) -> np.ndarray:
        """Each hidden state's label."""
        labels = np.arange(self.n_labels)
        return np.repeat(labels, np.where(labels == self.background, 1, self.n_substates))

    def is_named(self, name: str) -> bool:
        """Whether `moves` is this name."""
        return isinstance(self.moves, str) and self.moves == name

    def successors(self) -> np.ndarray:
        """Return which label may come next after which, of shape (n_labels, n_labels)."""
        n = self.n_labels
        if not isinstance(self.moves, str):
            allowed = self.moves.copy()
        elif self.moves == "full":
            allowed = np.ones((n, n), dtype=bool)
        else:
            allowed = np.eye(n, k=1, dtype=bool)
            allowed[-1, 0] = self.moves == "cyclic"
        if self.background is not None:
            allowed &= np.logical_xor.outer(np.arange(n) == self.background, np.arange(n) == self.background)
        return allowed

    def between_states(self, weights: np.ndarray) -> np.ndarray:
        """Return weights of moves between labels as those between hidden states. A step within a label weighs 1."""
        heads, tails = np.diff(self.labels, prepend=-1) > 0, np.diff(self.labels, append=self.n_labels) > 0
        moves = np.diag(~tails[:-1], k=1).astype(weights.dtype)
        moves[np.ix_(tails, heads)] += weights
        return moves

    def arcs(self) -> np.ndarray:
        """Return which hidden state may follow which other one."""
        arcs = self.between_states(self.successors())
        np.fill_diagonal(arcs, False)
        return arcs
