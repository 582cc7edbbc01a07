"""Marks: the examples that a user has labelled, and the names that they give to a model's labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from bregman_seg.io.labels.marks import Choice
from bregman_seg.io.labels.reading import LabelFile, without_overlaps
from bregman_seg.models.known import all_names
from bregman_seg.samples import is_path
from bregman_seg.segmentation import Segmentation

Names = list[int] | list[str]


def read_marks(known_states: Any, recordings: list[Any]) -> tuple[list[Segmentation | None], Names]:
    """Return each recording's marks with numbers for labels, and the names that those numbers stand for."""
    if known_states is None:
        return [None] * len(recordings), []
    given = known_states if isinstance(known_states, list | tuple) else [known_states]
    if len(given) != len(recordings):
        raise ValueError(
            f"known_states must hold a Segmentation, a label file or None for each of the {len(recordings)} "
            f"recording(s), got {len(given)} entries."
        )
    marks = [_read(entry, data) if is_path(entry) else entry for entry, data in zip(given, recordings, strict=True)]
    for entry in marks:
        if not (entry is None or isinstance(entry, Segmentation)):
            raise TypeError(f"known_states must hold Segmentations, paths of label files or None, got {entry!r}.")
    # The label -1 means unknown, as in the models. Time in which two marks overlap counts as unknown too.
    marks = [None if entry is None else without_overlaps(entry).drop(-1) or None for entry in marks]
    if not any(marks):
        return marks, []
    names = np.unique(np.concatenate([entry.labels for entry in marks if entry]))
    return [
        entry and replace(entry, labels=np.searchsorted(names, entry.labels.astype(names.dtype))) for entry in marks
    ], names.tolist()


def _read(path: Any, data: Any) -> Segmentation:
    """Return the segments in a label file. If it covers several recordings, return those of the recording `data`."""
    file = LabelFile(path, Choice())
    if is_path(data) and len(file.recordings) == 1 and not file.is_about(data):
        raise ValueError(f"{path} marks {file.recordings[0]}, not {data}. To use it even so, name it after that file.")
    return file.segments(file.pick(data if is_path(data) and len(file.recordings) > 1 else None))


def marked_labels(marks: Segmentation | None, times: np.ndarray) -> np.ndarray | None:
    """Return the label of the mark at each of `times`, or -1; or None if none of them lies in a mark."""
    if marks is None:
        return None
    labels = marks.labels_at(times)
    return labels if labels.max() >= 0 else None


def check_all_sampled(names: Names, known: list[np.ndarray]) -> None:
    """Refuse a name whose marks contain no frame, since nothing could be learned about it."""
    sampled = set(np.unique(np.concatenate(known)).tolist())
    if missing := [name for number, name in enumerate(names) if number not in sampled]:
        raise ValueError(
            f"known_states marks {missing} only past the end of the recording, or for less than a sixteenth of "
            "typical_duration. Check that the marks belong to this recording, and are in seconds."
        )


def label_names(marked: Names, model: Any) -> np.ndarray:
    """Return the name of each label of `model`: first the user's names, then new ones that differ from them."""
    if marked and isinstance(marked[0], str):
        return np.array(all_names(tuple(map(str, marked)), model.n_states_, model.background_state_))
    numbers = np.array(marked, dtype=np.int64)
    return np.append(numbers, numbers.max(initial=-1) + 1 + np.arange(model.n_states_ - len(marked)))
