"""Label a recording of any length, a window at a time."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from bregman_seg.audio.analysis import RecordingSpectra
from bregman_seg.features import SpectrumNormalizer
from bregman_seg.segmentation import Segmentation

WINDOW_FRAMES = 1 << 15
CONTEXT_FRAMES = 512  # decoded on both sides of a seam, so that the seam changes no label


def windows(blocks: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, slice]]:
    """Yield overlapping windows of the rows of `blocks`, each with the part that it answers for."""
    held: list[np.ndarray] = []
    lead = 0
    for block in blocks:
        if sum(map(len, held)) >= WINDOW_FRAMES:
            rows = np.concatenate(held)
            yield rows, slice(lead, len(rows) - CONTEXT_FRAMES)
            held, lead = [rows[-2 * CONTEXT_FRAMES :].copy()], CONTEXT_FRAMES
        held.append(block)
    yield np.concatenate(held), slice(lead, None)


def label_frames(
    spectra: Iterable[np.ndarray], normalizer: SpectrumNormalizer, model: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Return the most probable path of labels, and the probability of each."""
    labels, confidences = [], []
    for frames, own in windows(np.asarray(normalizer.transform(block)) for block in spectra):
        path = model.predict(frames)[own]
        labels.append(path.astype(np.int16))
        confidences.append(np.asarray(model.predict_proba(frames))[own][np.arange(len(path)), path])
    return np.concatenate(labels), np.concatenate(confidences)


def to_segments(
    labels: np.ndarray, confidences: np.ndarray, framer: RecordingSpectra, names: np.ndarray
) -> Segmentation:
    """Return the runs of `labels` as segments that tile the recording which `framer` has read."""
    firsts = np.append(0, np.flatnonzero(labels[1:] != labels[:-1]) + 1)
    edges = np.append(framer.starts(firsts), framer.seconds)
    means = np.add.reduceat(confidences, firsts, dtype=np.float64) / np.diff(firsts, append=len(labels))
    return Segmentation(np.column_stack([edges[:-1], edges[1:]]), names[labels[firsts]], means)
