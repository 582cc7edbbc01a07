"""Check ``known_states``: a number or a name for some frames."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from bregman_seg.learning.corpus import Corpus
from bregman_seg.models.inputs import Input


class Known(NamedTuple):
    """Each frame's label, or -1, and the names of the labels if they came by name."""

    labels: np.ndarray
    names: tuple[str, ...] | None

    @property
    def n_labels(self) -> int:
        """The least number of labels that holds the known ones."""
        return int(self.labels.max()) + 1


def read_known(known_states: Any, data: Input, names: tuple[str, ...] | None = None) -> Known:
    """Return the labels of all frames in order. `names` are those that a fitted model has already."""
    if data.is_list:
        lengths = np.concatenate([np.diff(part.bounds) for part in data.corpus.parts])
        if not isinstance(known_states, list | tuple) or len(known_states) != len(lengths):
            raise ValueError(
                f"known_states must be a list with an array, or None, for each of the {len(lengths)} sequences."
            )
        pieces = [_column(piece, length) for piece, length in zip(known_states, lengths, strict=True)]
    else:
        pieces = [_column(known_states, data.corpus.n_frames)]
    if all(piece.dtype.kind in "iu" for piece in pieces):
        labels = np.concatenate(pieces, dtype=np.intp, casting="unsafe")
        if labels.min() < -1:
            raise ValueError(
                f"known_states must be state numbers from 0, names, or -1 for unknown; got {labels.min()}."
            )
        return Known(labels, names)
    values = [_value(value) for piece in pieces for value in piece.tolist()]
    found = set(values) - {-1}
    if not any(isinstance(value, str) for value in found):
        return read_known(np.array(values), Input(data.corpus, False), names)
    if not all(isinstance(value, str) for value in found):
        raise ValueError("known_states mixes names and numbers; use one or the other, with -1 or None for unknown.")
    if names is not None and not found <= set(names):
        raise ValueError(f"known_states has names that this model lacks: {sorted(map(str, found - set(names)))}.")
    names = names or tuple(sorted(map(str, found)))
    numbers: dict[int | str, int] = {-1: -1, **{name: number for number, name in enumerate(names)}}
    return Known(np.array([numbers[value] for value in values], dtype=np.intp), names)


def _column(values: Any, n_frames: int) -> np.ndarray:
    if values is None:
        return np.full(n_frames, -1)
    column = np.array(values, dtype=object) if isinstance(values, list | tuple) else np.asarray(values)
    if column.shape != (n_frames,):
        raise ValueError(
            f"known_states must have one entry for each of the {n_frames} frames, got shape {column.shape}."
        )
    return column


def _value(value: Any) -> int | str:
    if isinstance(value, str):
        return -1 if value in ("-1", "") else value  # NumPy turns -1 among names into "-1"
    if (not isinstance(value, Real) and str(value) in ("None", "<NA>")) or value != value:
        return -1
    if isinstance(value, Real) and float(value).is_integer() and abs(float(value)) < 2**31:
        return int(float(value))
    raise ValueError(f"known_states must hold whole numbers or names, got {value!r}.")


def find_background(corpus: Corpus, names: tuple[str, ...] | None) -> int | None:
    """Return the known label that is called "background", or else that takes part in every change between two."""
    if names is not None and "background" in names:
        return names.index("background")
    known = np.concatenate([part.known for part in corpus.parts if part.known is not None])
    inside = np.concatenate([part.first() for part in corpus.parts])[1:] == 0
    pairs = np.column_stack([known[:-1], known[1:]])[inside & (known[:-1] != known[1:])]
    pairs = pairs[pairs.min(axis=1) >= 0]
    found = [label for label in pairs[:1].ravel().tolist() if (pairs == label).any(axis=1).all()]
    return max(found, key=lambda label: np.count_nonzero(known == label), default=None)


def all_names(names: tuple[str, ...], n_labels: int, background: int | None) -> tuple[str, ...]:
    """Return a name for every label: the user's, then ones that cannot be taken for theirs."""
    for label in range(len(names), n_labels):
        name = "background" if label == background else f"state {label}"
        while name in names:
            name += "'"
        names += (name,)
    return names
