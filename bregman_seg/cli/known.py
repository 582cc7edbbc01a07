"""From the label files of ``--known`` to the marks of each recording."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from bregman_seg.cli.inputs import InputBatch, InputFile, label_files_in
from bregman_seg.io.labels.reading import LabelFile, without_overlaps
from bregman_seg.io.names import pair_names, recording_stem
from bregman_seg.segmentation import Segmentation

Marks = dict[InputFile, Segmentation]
_Opener = Callable[[Path], LabelFile]


def read_known(arguments: Sequence[str], batch: InputBatch, open_file: _Opener) -> tuple[Marks, list[Path]]:
    """Return the marks of each recording that has some, and the files that they came from.

    The arguments are label files, or folders of them. A file belongs to the recording with the same stem, or else to
    those that its rows name. If there is only one recording, a file that the user names belongs to it whatever it is
    called, unless its rows name another audio file.
    """
    marks: Marks = {}
    sources: dict[InputFile, Path] = {}
    for argument in arguments:
        paths = [Path(argument)]
        if is_folder := os.path.isdir(argument):
            paths = [path for path in label_files_in(argument) if path.suffix != ".onsets"]
        for path in paths:
            for recording, segmentation in _marks_in(path, batch, open_file, is_named=not is_folder).items():
                if (earlier := sources.setdefault(recording, path)) != path:
                    raise ValueError(f"{earlier} and {path} both label {recording.title}; name only one.")
                marks[recording] = segmentation
        if set(paths).isdisjoint(sources.values()):
            raise ValueError(
                f"--known {argument} matches no recording: song.wav is labelled by song.txt, song.TextGrid and the "
                "like. A table whose rows name their recordings is given by itself, not in a folder; if its column of "
                "files names something else, pass --file-column none."
            )
    return marks, list(sources.values())


def _marks_in(path: Path, batch: InputBatch, open_file: _Opener, *, is_named: bool) -> Marks:
    """Return the marks in one file. `is_named` is whether the user named it, and not just its folder."""
    owners = batch.recordings if is_named and len(batch.recordings) == 1 else _owners(path, batch)
    if len(owners) > 1:
        raise ValueError(f"{path} could belong to {owners[0].title} or {owners[1].title}; put it beside one.")
    if not (owners or is_named):
        return {}
    file = open_file(path)
    is_for_owner = owners and len(file.recordings) == 1 and (owners[0].is_piped or file.is_about(owners[0].path))
    names = {owners[0]: file.recordings[0]} if is_for_owner else _named_in(file, batch)
    marks = {recording: without_overlaps(file.segments(name)) for recording, name in names.items()}
    if not all(marks.values()):
        raise ValueError(f"{path} marks nothing, or only sounds that overlap; --known needs a few examples.")
    return marks


def _owners(path: Path, batch: InputBatch) -> list[InputFile]:
    """Return the recordings that a label file is named after, preferring those in its own folder."""
    stem = recording_stem(path)
    owners = [one for one in batch if stem in (one.name, Path(one.title).stem, Path(one.title).name)]
    return [one for one in owners if Path(one.path).resolve().parent == path.resolve().parent] or owners


def _named_in(file: LabelFile, batch: InputBatch) -> dict[InputFile, str]:
    """Return what `file` calls each of the recordings that its rows name."""
    by_title = {one.title: one for one in batch}
    by_output = {one.name: one for one in batch if one.name != Path(one.title).stem}  # our RTTM files use these
    pairs = pair_names(known := by_output | by_title, file.recordings, f"in {file.path}")
    return {known[spelling]: name for spelling, name in pairs.items()}
