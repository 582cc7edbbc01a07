"""The user's label files, and the names that come back from them."""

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
    n_recordings = len(recordings)
    if known_states is None:
        return [None] * n_recordings, []
    given = known_states if isinstance(known_states, list | tuple) else [known_states]
    if len(given) != n_recordings:
        raise ValueError(
            f"known_states must hold a Segmentation, a label file or None for each of the {n_recordings} "
            f"recording(s), got {len(given)} entries."
        )
    marks = [_read(entry, audio) if is_path(entry) else entry for entry, audio in zip(given, recordings, strict=True)]
    for entry in marks:
        if not (entry is None or isinstance(entry, Segmentation)):
            raise TypeError(f"known_states must hold Segmentations, paths of label files or None, got {entry!r}.")
    # -1 is unknown, here as in the models. So is the time in which two labels sound at once.
    marks = [None if entry is None else without_overlaps(entry).drop(-1) or None for entry in marks]
    if not any(marks):
        return marks, []
    names = np.unique(np.concatenate([entry.labels for entry in marks if entry]))
    return [
        entry and replace(entry, labels=np.searchsorted(names, entry.labels.astype(names.dtype))) for entry in marks
    ], names.tolist()


def _read(path: Any, audio: Any) -> Segmentation:
    """Return the segments in a label file; if it holds those of several recordings, the ones that name `audio`."""
    file = LabelFile(path, Choice())
    if is_path(audio) and len(file.recordings) == 1 and not file.is_about(audio):
        raise ValueError(f"{path} marks {file.recordings[0]}, not {audio}. To use it even so, name it after that file.")
    return file.segments(file.pick(audio if is_path(audio) and len(file.recordings) > 1 else None))


def check_all_heard(names: Names, known: list[np.ndarray]) -> None:
    """Refuse a name none of whose marks holds a frame, since nothing could be learned of it."""
    heard = set(np.unique(np.concatenate(known)).tolist())
    if missing := [name for number, name in enumerate(names) if number not in heard]:
        raise ValueError(
            f"known_states marks {missing} only past the end of the audio, or for less than a sixteenth of "
            "typical_duration. Check that the marks belong to this recording, and are in seconds."
        )


def label_names(marked: Names, model: Any) -> np.ndarray:
    """Return what each label of `model` is called: the user's names, then ones that cannot be taken for theirs."""
    if marked and isinstance(marked[0], str):
        return np.array(all_names(tuple(map(str, marked)), model.n_states_, model.background_state_))
    numbers = np.array(marked, dtype=np.int64)
    return np.append(numbers, numbers.max(initial=-1) + 1 + np.arange(model.n_states_ - len(marked)))
