"""A corpus as one run of rows, for the passes of hard clustering."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bregman_seg.learning.corpus import Corpus, Part
from bregman_seg.learning.parallel import checkpoint

PIECE_WORK = 2**25  # multiplications between two chances to stop at Ctrl-C
PIECE_ROWS = 2**15


def _by_rows(X: np.ndarray) -> np.ndarray:
    return X if X.strides[1] == X.itemsize else np.ascontiguousarray(X)


def _load_by_rows(part: Part) -> np.ndarray:
    return _by_rows(part.frames())


class FrameTable:
    """Every frame of a corpus, in contiguous rows: only an array that is stored by columns is copied."""

    def __init__(self, corpus: Corpus) -> None:
        self.n_features = corpus.n_features
        self.parts = [
            replace(part, source=partial(_load_by_rows, part) if callable(part.source) else _load_by_rows(part))
            for part in corpus.parts
        ]
        self.starts = np.cumsum([0, *map(len, self.parts)]).tolist()

    def __len__(self) -> int:
        return self.starts[-1]

    def cut(self, X: np.ndarray, n_centres: int, start: int = 0) -> Iterator[tuple[np.ndarray, slice]]:
        """Yield pieces that are quick to compare with this many centres, and their rows counted from `start`."""
        length = min(PIECE_WORK // ((n_centres + 8) * (self.n_features + 8)) + 1, PIECE_ROWS)
        for begin in range(0, len(X), length):
            checkpoint()
            yield X[begin : begin + length], slice(start + begin, start + min(begin + length, len(X)))

    def pieces(self, n_centres: int) -> Iterator[tuple[np.ndarray, slice]]:
        """Yield all the frames in pieces, each with its rows."""
        for part, start in zip(self.parts, self.starts, strict=False):
            yield from self.cut(part.frames(), n_centres, start)

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Return each part's share of values that go with the frames."""
        return np.split(values, self.starts[1:-1])

    def take(self, rows: np.ndarray, width: int = 1) -> np.ndarray:
        """Return float64 copies of these frames, each averaged with its neighbours to make up `width`."""
        result = np.zeros((len(rows), self.n_features))
        for part, start in zip(self.parts, self.starts, strict=False):
            own = np.flatnonzero((rows >= start) & (rows < start + len(part)))
            if len(own):
                X, first = part.frames(), rows[own] - start - width // 2
                for i in range(width):
                    result[own] += X[np.clip(first + i, 0, len(X) - 1)]
        return result / width

    def evenly(self, n_rows: int) -> np.ndarray:
        """Return up to this many row numbers, spread over all the frames in step with no period."""
        if len(self) <= n_rows:
            return np.arange(len(self))
        jitter = np.arange(n_rows) * (np.sqrt(5) - 1) / 2 % 1
        return ((np.arange(n_rows) + jitter) * (len(self) / n_rows)).astype(np.intp)
