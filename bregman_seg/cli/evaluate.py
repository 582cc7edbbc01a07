"""``bregman-seg evaluate``."""

import os
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any, NamedTuple

import typer
from typer import Argument, Option

from bregman_seg.cli import options
from bregman_seg.cli.console import emit, format_table, say
from bregman_seg.cli.inputs import Batch, Recording, label_files_in


class ScoreFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


class _Labels(NamedTuple):
    """One recording's rows in a `LabelFile`."""

    file: Any
    recording: str


class _Side:
    """The labels that one argument names, by recording: a folder's files by their stems, or a file's rows."""

    def __init__(self, argument: str, choice: Any, encoding: str, *, is_estimate: bool) -> None:
        from bregman_seg.io.labels.formats import recording_stem

        self.argument, self.choice, self._encoding, self._is_estimate = argument, choice, encoding, is_estimate
        self._paths: dict[str, list[Path]] = {}
        self.file: Any = None if os.path.isdir(argument) else self._open(Path(argument))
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
        """Whether it is a file in which each row names its recording, so that one with no rows is not named at all."""
        return self.file is not None and self.file.recordings != [""]

    def labels(self, name: str) -> _Labels:
        """Return the labels of one of `names`."""
        if self.file is not None:
            return _Labels(self.file, name if self.names_its_rows else "")
        if len(paths := self._paths[name]) > 1:
            raise ValueError(f"{self.argument} has {len(paths)} label files named {name}, where one is needed.")
        file = self._open(paths[0])
        return _Labels(file, file.pick(name if len(file.recordings) > 1 else None))

    def _open(self, path: Path) -> Any:
        """Read a file. A number or "none" fits one layout only, so an estimate that is clear is read without."""
        from bregman_seg.io.labels.marks import NO_COLUMN, Choice
        from bregman_seg.io.labels.reading import LabelFile

        given = [value for value in (self.choice.label_column, self.choice.tier) if value is not None]
        if self._is_estimate and given and all(value.isdecimal() or value == NO_COLUMN for value in given):
            with suppress(ValueError):
                return LabelFile(
                    path, Choice(file_column=self.choice.file_column, onsets=self.choice.onsets), self._encoding
                )
        return LabelFile(path, self.choice, self._encoding)


def evaluate(
    reference: Annotated[str, Argument(metavar="REFERENCE", help="The true labels: a file, or a folder of them.")],
    estimate: Annotated[
        str, Argument(metavar="ESTIMATE", help="The labels to score, of recordings with the same names.")
    ],
    window: Annotated[
        float | None,
        Option(
            min=0,
            metavar="SECONDS",
            help="How far off a time may be.  [default: 0.05 for onsets, a fifth of the median segment for boundaries]",
        ),
    ] = None,
    onsets: Annotated[bool, Option("--onsets", help="Score the starts of segments as onsets.")] = False,
    label_column: options.LabelColumn = None,
    file_column: options.FileColumn = None,
    tier: options.Tier = None,
    encoding: options.Encoding = "utf-8",
    format: Annotated[
        ScoreFormat, Option(metavar="NAME", help="How to print the scores: table, csv or json.")
    ] = ScoreFormat.TABLE,
) -> None:
    """Score segments or onsets against a reference.

    Segments get adjusted mutual information, the accuracy of the best pairing of labels, and the F-measure of their
    boundaries. Files of points in time get the onset F-measure. For all of them, 1 is perfect.

    Label files may be in any format, and each recording in a folder or a table is scored by itself.
    """
    from bregman_seg.io.labels.formats import is_audio_name
    from bregman_seg.io.labels.marks import Choice

    truth, found = (
        _Side(side, Choice(label_column, tier, file_column, onsets, is_strict=False), encoding, is_estimate=is_estimate)
        for side, is_estimate in ((reference, False), (estimate, True))
    )
    batch = None
    # Two files of one recording each are compared whatever they are called, unless each names its audio file.
    if truth.is_single and found.is_single and not all(map(is_audio_name, truth.names + found.names)):
        rows = [_scores(truth.labels(truth.names[0]), found.labels(found.names[0]), window, onsets)]
    else:
        pairs, rows = _pairs(truth, found), []
        for one in (batch := Batch([Recording(name, name, name) for name in pairs], many=True)):
            with batch.attempt(one):
                estimated = _missing(one.name, found) if (name := pairs[one.name]) is None else found.labels(name)
                rows.append({"file": one.name} | _scores(truth.labels(one.name), estimated, window, onsets))
        rows += [{"file": "mean"} | _means(rows)] if rows else []
    _check_choices(truth, found)
    if rows:
        _print(rows, format)
    if batch and batch.failed:
        raise typer.Exit(1)


def _means(rows: list[dict[str, Any]]) -> dict[str, float]:
    names = dict.fromkeys(name for row in rows for name in row if name not in ("file", "window"))
    return {name: fmean(row[name] for row in rows if name in row) for name in names}


def _check_choices(truth: _Side, found: _Side) -> None:
    """Refuse a column or tier that one side lacks in some files, or that neither has. It may be meant for just one."""
    for side, other in (truth, found), (found, truth):
        for kind, fault in side.choice.unmet.items():
            if kind in side.choice.met or kind not in other.choice.met:
                raise ValueError(f"{side.argument}, {fault}.")


def _pairs(truth: _Side, found: _Side) -> dict[str, str | None]:
    """Return the recordings to score, each with its name in the estimate, if it has one there."""
    from bregman_seg.io.labels.formats import pair_names
    from bregman_seg.io.labels.reading import NOT_RECORDINGS

    pairs = pair_names(truth.names, found.names, f"in {found.argument}")
    if not pairs and found.file is not None and not found.file.is_empty:
        raise ValueError(
            f"{truth.argument} and {found.argument} have no recording in common: one has {truth.names[0]!r}, and the "
            f"other {found.names[0]!r}. {NOT_RECORDINGS}"
        )
    if found.is_single and not found.names_its_rows and pairs:  # it is about one recording alone
        return dict(pairs)
    if truth.names_its_rows and not truth.is_single and (n_extra := len(found.names) - len(pairs)) and pairs:
        say(
            f"warning: {n_extra} recording(s) of {found.argument} have no rows in {truth.argument}, and are not scored."
        )
    return {name: pairs.get(name) for name in truth.names}


def _missing(name: str, found: _Side) -> _Labels:
    """Return no labels for a recording that a table has no rows for. In a folder, its file is missing."""
    if found.file is None:
        raise ValueError(f"{found.argument} has no label files named {name}, where one is needed.")
    say(f"warning: {found.argument} has no rows for {name}, so nothing counts as found there.")
    return _Labels(found.file, "")


def _scores(truth: _Labels, found: _Labels, window: float | None, as_onsets: bool) -> dict[str, Any]:
    from bregman_seg import metrics

    if as_onsets or not (truth.file.has_stretches or found.file.has_stretches):
        window = 0.05 if window is None else window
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


def _print(rows: list[dict[str, Any]], format: str) -> None:
    from bregman_seg.io.labels.records import Subject
    from bregman_seg.io.labels.writing import format_records

    emit(format_table(rows, ()) if format == "table" else format_records(rows, format, Subject(())))
