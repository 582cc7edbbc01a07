"""Delay embedding: each frame is joined with the frames just before it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin

from bregman_seg.parameters import check_integer
from bregman_seg.pipeline import SequenceTransformer
from bregman_seg.pipeline.rows import check_rows
from bregman_seg.rollback import all_or_nothing
from bregman_seg.sequences import is_empty
from bregman_seg.stream import Stream

MAX_DELAYS = 4096


class EmbeddingStream(Stream):
    """The stream of a `DelayEmbedding`. It keeps the last ``n_delays - 1`` rows."""

    def __init__(self, embedding: "DelayEmbedding") -> None:
        self.embedding = embedding
        self.n_delays = check_integer(embedding.n_delays, "n_delays", 1, MAX_DELAYS)
        self.history: np.ndarray | None = None

    def _push(self, chunk: Any) -> np.ndarray:
        if is_empty(chunk):
            return self._flush()
        with all_or_nothing(self.embedding):
            rows = check_rows(self.embedding, chunk, reset=not hasattr(self.embedding, "n_features_in_"))
        past = self.n_delays - 1
        known = np.concatenate([np.repeat(rows[:1], past, axis=0) if self.history is None else self.history, rows])
        self.history = known[len(rows) :].copy()
        return np.hstack([known[past - delay : len(known) - delay] for delay in range(self.n_delays)])

    def _flush(self) -> np.ndarray:
        return np.empty((0, self.n_delays * getattr(self.embedding, "n_features_in_", 0)))


@dataclass(eq=False, repr=False)
class DelayEmbedding(SequenceTransformer):
    """Turn each frame into the vector ``[x(t), x(t - 1), ..., x(t - n_delays + 1)]``.

    The first frame stands in for those before it, so there is one output row for each input row, with no delay.

    Parameters
    ----------
    n_delays : int, default=5
        Frames in each vector, the present one included.

    Attributes
    ----------
    n_features_in_ : int
        Columns seen in fitting.

    Examples
    --------
    >>> from bregman_seg import DelayEmbedding
    >>> DelayEmbedding(2).fit_transform([[1.0], [2.0], [3.0]]).tolist()
    [[1.0, 1.0], [2.0, 1.0], [3.0, 2.0]]
    """

    n_delays: int = 5

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns: ``x0_delay0``, ``x1_delay0``, ``x0_delay1`` and so on."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array([f"{name}_delay{delay}" for delay in range(self.n_delays) for name in names], dtype=object)

    def _open(self, learn: bool) -> Stream:
        return EmbeddingStream(self)
