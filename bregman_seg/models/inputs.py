"""Check the frames that users pass, and hand results back in the same form."""

import os
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_array, validate_data

from bregman_seg.emissions import Family
from bregman_seg.kernels.rows import extent
from bregman_seg.learning.corpus import Corpus, Part, group_sequences, split_stack
from bregman_seg.learning.parallel import parallel_map
from bregman_seg.sequences import check_lengths, is_sequence_list

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
LARGEST = 1e50  # squares and their ratios stay far inside float64


class Domain(NamedTuple):
    """What a frame may hold."""

    family: Family
    allow_missing: bool

    def check(self, X: np.ndarray) -> np.ndarray:
        """Return `X`, a 2-D float array, if every frame is in the domain."""
        low, high, finite = extent(X)
        if not (low >= -LARGEST and high <= LARGEST):
            raise ValueError(f"Input X contains infinity or a value too large: the limit is {LARGEST:g} either way.")
        if not (finite or self.allow_missing):
            row = np.flatnonzero(np.isnan(X).any(axis=1))[0]
            raise ValueError(
                f"Input X contains NaN, first in row {row}. The probabilistic models take it as unobserved with "
                "allow_missing=True."
            )
        self.family.check_frames(X, low, high, not finite)
        return X


def as_frames(estimator: Any, X: Any, *, reset: bool = False) -> np.ndarray:
    """Return one sequence as a 2-D float array with the features that the estimator has seen, unless `reset`."""
    attributes = vars(estimator)
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in FLOATS and X.flags.aligned:
        # validate_data costs more than all the rest of a short sequence.
        if reset:
            attributes.pop("feature_names_in_", None)
            attributes["n_features_in_"] = X.shape[1]
        if X.shape[1] == attributes.get("n_features_in_") and "feature_names_in_" not in attributes:
            return X
    X = validate_data(estimator, X, reset=reset, dtype=FLOATS, ensure_all_finite=False)
    return X if X.flags.aligned else X.copy()


def is_lazy(X: Any) -> bool:
    """Whether `X` is a list of .npy paths, or of functions that return a sequence."""
    return isinstance(X, list | tuple) and len(X) > 0 and (isinstance(X[0], str | os.PathLike) or callable(X[0]))


def is_list(X: Any) -> bool:
    """Whether `X` is several sequences."""
    return is_lazy(X) or is_sequence_list(X)


def fetch(source: Any) -> Any:
    """Return what a .npy path holds, or a function gives."""
    if not callable(source) and not os.fspath(source).endswith(".npy"):
        raise ValueError(f"A path in X must name a .npy file of features, got {source!r}. For audio, use Segmenter.")
    return source() if callable(source) else np.load(source, mmap_mode="r")


def _checked(X: Any, domain: Domain) -> np.ndarray:
    return domain.check(np.require(check_array(X, dtype=FLOATS, ensure_all_finite=False), requirements="A"))


def _load(source: Any, domain: Domain) -> np.ndarray:
    return _checked(fetch(source), domain)


def _measure(source: Any, domain: Domain) -> tuple[int, Any]:
    """Check a sequence that is not kept in memory. Return its length and a row with its columns, named if they are."""
    frames = _checked(X := fetch(source), domain)
    return len(frames), X.head(1) if hasattr(X, "columns") else np.zeros((1, frames.shape[1]))


@dataclass(frozen=True)
class Input:
    """A checked `X`."""

    corpus: Corpus
    is_list: bool

    def gather(self, results: list[np.ndarray]) -> Any:
        """Return each part's rows as one array or, for a list of sequences, as a list."""
        if not self.is_list:
            return results[0] if len(results) == 1 else np.concatenate(results)
        parts = zip(self.corpus.parts, results, strict=True)
        return [rows[a:b] for part, rows in parts for a, b in pairwise(part.bounds.tolist())]


def read_input(estimator: Any, X: Any, domain: Domain, *, lengths: Any = None, reset: bool = False) -> Input:
    """Check one sequence, several stacked with `lengths`, or a list of them."""
    n_jobs = getattr(estimator, "n_jobs", 1)
    if not is_list(X):
        frames = domain.check(as_frames(estimator, X, reset=reset))
        bounds = np.array([0, len(frames)]) if lengths is None else check_lengths(lengths, len(frames))
        parts = [Part(frames, bounds)] if len(bounds) == 2 else split_stack(frames, bounds)
    elif lengths is not None:
        raise ValueError("lengths goes with one stacked array; a list of sequences needs none.")
    elif is_lazy(X):
        parts = []
        for source, (n_frames, row) in zip(
            X, parallel_map(partial(_measure, domain=domain), list(X), n_jobs), strict=True
        ):
            as_frames(estimator, row, reset=reset and not parts)
            parts.append(Part(partial(_load, source, domain), np.array([0, n_frames])))
    else:
        parts = group_sequences([as_frames(estimator, each, reset=reset and not i) for i, each in enumerate(X)])
        for part in parts:
            domain.check(part.frames())
    if estimator.n_features_in_ > domain.family.max_features:
        raise ValueError(
            f"X has {estimator.n_features_in_:,} features, past the limit of {domain.family.max_features:,} for this "
            "divergence. Rows are frames: should it be transposed?"
        )
    return Input(Corpus(parts, estimator.n_features_in_, n_jobs), is_list(X))


def refuse_positional_lengths(X: Any, y: Any) -> None:
    """Catch hmmlearn's ``fit(X, lengths)``, which would pass for an ignored `y`."""
    if y is None or is_list(X) or not isinstance(y, list | tuple | np.ndarray) or not hasattr(X, "__len__"):
        return
    is_shorter = not hasattr(X, "nnz") and len(y) != len(X)
    if is_shorter and all(isinstance(n, int | np.integer) for n in y) and sum(y) == len(X):
        raise ValueError("The second argument is y, which is ignored; pass the sequences' lengths as lengths=...")
