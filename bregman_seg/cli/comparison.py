"""Pair the recordings of a reference and an estimate, and score each pair, for ``bregman-seg evaluate``."""

import os
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from bregman_seg import metrics
from bregman_seg.cli.console import say
from bregman_seg.cli.inputs import InputBatch, InputFile, label_files_in
from bregman_seg.io.labels.marks import NO_COLUMN, Choice
from bregman_seg.io.labels.reading import NOT_RECORDINGS, LabelFile
from bregman_seg.io.names import is_audio_name, pair_names, recording_stem
from bregman_seg.metrics.scores import ONSET_WINDOW_SECONDS


class _Labels(NamedTuple):
    """One recording's rows in a `LabelFile`."""

    file: LabelFile
    recording: str


class LabelSet:
    """The reference or the estimate: a folder with a label file for each recording, or one label `file`.

    `names` lists its recordings, which are the stems of the files, or those that the rows of the one file name.
    """

    def __init__(self, argument: str, choice: Choice, encoding: str, is_estimate: bool) -> None:
        self.argument, self.choice, self._encoding, self._is_estimate = argument, choice, encoding, is_estimate
        self._paths: dict[str, list[Path]] = {}
        self.file = None if os.path.isdir(argument) else self._open(Path(argument))
        if self.file is not None:
            self.names = [name or recording_stem(argument) for name in self.file.recordings]
            return
        for path in label_files_in(argument):
            self._paths.setdefault(recording_stem(path), []).append(path)
        if not self._paths:
            raise ValueError(f"There are no label files in {argument}.")
        self.names = list(self._paths)

    @property
    def is_single(self) -> bool:
        """Whether it is one file about one recording."""
        return self.file is not None and len(self.names) == 1

    @property
    def names_its_rows(self) -> bool:
        """Whether it is a file in which each row names its recording. A recording without rows is then not listed."""
        return self.file is not None and self.file.recordings != [""]

    def labels(self, name: str) -> _Labels:
        """Return the labels of one of `names`."""
        if self.file is not None:
            return _Labels(self.file, name if self.names_its_rows else "")
        if len(paths := self._paths[name]) > 1:
            raise ValueError(f"{self.argument} has {len(paths)} label files named {name}, where one is needed.")
        file = self._open(paths[0])
        return _Labels(file, file.pick(name if len(file.recordings) > 1 else None))

    def _open(self, path: Path) -> LabelFile:
        """Read a file. A column or tier given as a number or "none" applies to the estimate only if that needs it."""
        given = [str(value) for value in (self.choice.label_column, self.choice.tier) if value is not None]
        if self._is_estimate and given and all(value.isdecimal() or value == NO_COLUMN for value in given):
            default = Choice(file_column=self.choice.file_column, onsets=self.choice.onsets)
            with suppress(ValueError):
                return LabelFile(path, default, self._encoding)
        return LabelFile(path, self.choice, self._encoding)


def compare(truth: LabelSet, found: LabelSet, window: float | None) -> tuple[list[dict[str, Any]], bool]:
    """Return a row of scores for each recording and one of their means, and whether any recording failed."""
    # Two files of one recording each are compared whatever they are called, unless each names its audio file.
    if truth.is_single and found.is_single and not all(map(is_audio_name, truth.names + found.names)):
        row = _scores(truth.labels(truth.names[0]), found.labels(found.names[0]), window, truth.choice.onsets)
        _check_choices(truth, found)
        return [row], False
    pairs, rows = _pairs(truth, found), []
    batch = InputBatch([InputFile(name, name, name) for name in pairs], many=True)
    for one in batch:
        with batch.attempt(one):
            estimated = _missing(one.name, found) if (name := pairs[one.name]) is None else found.labels(name)
            rows.append({"file": one.name} | _scores(truth.labels(one.name), estimated, window, truth.choice.onsets))
    _check_choices(truth, found)
    if rows:
        rows.append({"file": "mean"} | _means(rows))
    return rows, bool(batch.failed)


def _means(rows: list[dict[str, Any]]) -> dict[str, float]:
    names = dict.fromkeys(name for row in rows for name in row if name not in ("file", "window"))
    return {name: fmean(row[name] for row in rows if name in row) for name in names}


def _check_choices(truth: LabelSet, found: LabelSet) -> None:
    """Refuse a column or tier that neither side has, or that only some files of a side have. One side may lack it."""
    for side, other in (truth, found), (found, truth):
        for kind, fault in side.choice.unmet.items():
            if kind in side.choice.met or kind not in other.choice.met:
                raise ValueError(f"{side.argument}, {fault}.")


def _pairs(truth: LabelSet, found: LabelSet) -> dict[str, str | None]:
    """Return the recordings to score, each with its name in the estimate, if it has one there."""
    pairs = pair_names(truth.names, found.names, f"in {found.argument}")
    if not pairs and found.file is not None and not found.file.is_empty:
        raise ValueError(
            f"{truth.argument} and {found.argument} have no recording in common: one has {truth.names[0]!r}, and the "
            f"other {found.names[0]!r}. {NOT_RECORDINGS}"
        )
    if found.is_single and not found.names_its_rows and pairs:  # it is about one recording alone
        return dict(pairs)
    n_extra = len(found.names) - len(pairs)
    if truth.names_its_rows and not truth.is_single and pairs and n_extra > 0:
        extra = f"{n_extra} recording(s) of {found.argument}"
        say(f"warning: {extra} have no rows in {truth.argument}, and are not scored.")
    return {name: pairs.get(name) for name in truth.names}


def _missing(name: str, found: LabelSet) -> _Labels:
    """Return empty labels for a recording that the estimate's table has no rows for. A missing file is an error."""
    if found.file is None:
        raise ValueError(f"{found.argument} has no label files named {name}, where one is needed.")
    say(f"warning: {found.argument} has no rows for {name}, so nothing counts as found there.")
    return _Labels(found.file, "")


def _scores(truth: _Labels, found: _Labels, window: float | None, as_onsets: bool) -> dict[str, Any]:
    if as_onsets or not (truth.file.has_stretches or found.file.has_stretches):
        window = ONSET_WINDOW_SECONDS if window is None else window
        times = (labels.file.onsets(labels.recording) for labels in (truth, found))
        return {"onset_f": metrics.onset_f_measure(*times, window=window), "window": window}
    if not truth.file.has_stretches or not (found.file.has_stretches or found.file.is_empty):
        without, other = (found, truth) if truth.file.has_stretches else (truth, found)
        raise ValueError(
            f"{other.file.path} holds segments, but {without.file.path} has none; pass --onsets to compare their start "
            "times."
        )
    reference, estimate = (labels.file.segments(labels.recording) for labels in (truth, found))
    window = metrics.boundary_window(reference) if window is None else window
    return {
        "ami": metrics.ami(reference, estimate),
        "accuracy": metrics.matched_accuracy(reference, estimate),
        "boundary_f": metrics.boundary_f_measure(reference, estimate, window=window),
        "window": window,
    }
