"""Label a recording of any length in bounded memory, one window of frames at a time."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from bregman_seg.segmentation import Segmentation

WINDOW_FRAMES = 1 << 15
CONTEXT_FRAMES = 512  # decoded on both sides of a seam between windows, so that the seam changes no label


def windows(blocks: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, slice]]:
    """Yield overlapping windows of the rows of `blocks`, each with the slice of it that is not just context."""
    held: list[np.ndarray] = []
    lead = 0
    for block in blocks:
        if sum(map(len, held)) >= WINDOW_FRAMES:
            rows = np.concatenate(held)
            yield rows, slice(lead, len(rows) - CONTEXT_FRAMES)
            held, lead = [rows[-2 * CONTEXT_FRAMES :].copy()], CONTEXT_FRAMES
        held.append(block)
    yield np.concatenate(held), slice(lead, None)


def label_frames(blocks: Iterable[np.ndarray], model: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the most probable path of labels through `blocks` of frames, and the probability of each label."""
    labels, confidences = [], []
    for frames, own in windows(blocks):
        path = model.predict(frames)[own]
        labels.append(path.astype(np.int16))
        confidences.append(np.asarray(model.predict_proba(frames))[own][np.arange(len(path)), path])
    return np.concatenate(labels), np.concatenate(confidences)


def to_segments(labels: np.ndarray, confidences: np.ndarray, framer: Any, names: np.ndarray) -> Segmentation:
    """Return the runs of `labels` as segments that tile a recording. `framer` is as in `EventStream`."""
    firsts = np.append(0, np.flatnonzero(labels[1:] != labels[:-1]) + 1)
    edges = np.append(framer.starts(firsts), framer.seconds)
    means = np.add.reduceat(confidences, firsts, dtype=np.float64) / np.diff(firsts, append=len(labels))
    return Segmentation(np.column_stack([edges[:-1], edges[1:]]), names[labels[firsts]], means)
