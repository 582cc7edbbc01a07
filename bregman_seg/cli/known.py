"""From the label files of ``--known`` to the marks of each recording."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bregman_seg.cli.inputs import Batch, Recording, label_files_in


class Marks(NamedTuple):
    """A recording's marked examples, as a Segmentation, and the file that they come from."""

    segmentation: Any
    path: Path


def read_known(arguments: Sequence[str], batch: Batch, open_file: Callable[[Path], Any]) -> dict[Recording, Marks]:
    """Return the marks of each recording that has some, from label files or the folders that hold them.

    A file belongs to the recording of its stem, or else to those that its rows name. One file belongs to one recording
    whatever they are called, unless its rows name another audio file. `open_file` gives the `LabelFile` of a path.
    """
    marks: dict[Recording, Marks] = {}
    for argument in arguments:
        is_folder = os.path.isdir(argument)
        paths = (
            [path for path in label_files_in(argument) if path.suffix != ".onsets"] if is_folder else [Path(argument)]
        )
        n_before = len(marks)
        for path in paths:
            for recording, segmentation in _marks_in(path, batch, open_file, is_named=not is_folder).items():
                if (earlier := marks.setdefault(recording, Marks(segmentation, path)).path) != path:
                    raise ValueError(f"{earlier} and {path} both label {recording.title}; name only one.")
        if len(marks) == n_before and not {*paths} & {each.path for each in marks.values()}:
            raise ValueError(
                f"--known {argument} matches no recording: song.wav is labelled by song.txt, song.TextGrid and the "
                "like. A table whose rows name their recordings is given by itself, not in a folder; if its column of "
                "files names something else, pass --file-column none."
            )
    return marks


def _marks_in(path: Path, batch: Batch, open_file: Callable[[Path], Any], *, is_named: bool) -> dict[Recording, Any]:
    """Return the marks in one file. `is_named` is whether the user named it, and not just its folder."""
    from bregman_seg.io.labels.reading import without_overlaps

    owners = batch.recordings if is_named and len(batch.recordings) == 1 else _owners(path, batch)
    if len(owners) > 1:
        raise ValueError(f"{path} could belong to {owners[0].title} or {owners[1].title}; put it beside one.")
    if not (owners or is_named):
        return {}
    file = open_file(path)
    is_for_owner = (
        owners and len(file.recordings) == 1 and (owners[0].path != owners[0].title or file.is_about(owners[0].path))
    )
    names = {owners[0]: file.recordings[0]} if is_for_owner else _named_in(file, batch)
    marks = {recording: without_overlaps(file.segments(name)) for recording, name in names.items()}
    if not all(marks.values()):
        raise ValueError(f"{path} marks nothing, or only sounds that overlap; --known needs a few examples.")
    return marks


def _owners(path: Path, batch: Batch) -> list[Recording]:
    from bregman_seg.io.labels.formats import recording_stem

    stem = recording_stem(path)
    owners = [one for one in batch if stem in (one.name, Path(one.title).stem, Path(one.title).name)]
    return [one for one in owners if Path(one.path).resolve().parent == path.resolve().parent] or owners


def _named_in(file: Any, batch: Batch) -> dict[Recording, str]:
    """Return what `file` calls each of the recordings that its rows name."""
    from bregman_seg.io.labels.formats import pair_names

    by_title = {one.title: one for one in batch}
    by_output = {one.name: one for one in batch if one.name != Path(one.title).stem}  # as in an RTTM file of ours
    pairs = pair_names(known := by_output | by_title, file.recordings, f"in {file.path}")
    return {known[spelling]: name for spelling, name in pairs.items()}
