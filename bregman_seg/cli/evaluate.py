"""``bregman-seg evaluate``."""

import os
from enum import StrEnum
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer
from typer import Argument, Option

from bregman_seg.cli.inputs import LABEL_EXTENSIONS, Batch, Recording, files_in
from bregman_seg.cli.outputs import print_records


class ScoreFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def evaluate(
    reference: Annotated[str, Argument(metavar="REFERENCE", help="The true labels: a file, or a folder of them.")],
    estimate: Annotated[
        str, Argument(metavar="ESTIMATE", help="The labels to score; in a folder, with the same stems.")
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
    format: Annotated[ScoreFormat, Option(metavar="NAME", help="table, csv or json.")] = ScoreFormat.TABLE,
) -> None:
    """Score segments or onsets against a reference.

    Segments get adjusted mutual information, the accuracy of the best pairing of labels, and the F-measure of their
    boundaries. Files of points in time get the onset F-measure. For all of them, 1 is perfect.
    """
    if os.path.exists(reference) and os.path.exists(estimate) and os.path.isdir(reference) != os.path.isdir(estimate):
        raise ValueError("Give two label files or two folders, not one of each.")
    if not os.path.isdir(reference):
        print_records([_scores(reference, estimate, window, onsets)], (), format)
        return
    references, estimates = _by_stem(reference), _by_stem(estimate)
    batch = Batch([Recording(str(paths[0]), str(paths[0]), stem) for stem, paths in references.items()], many=True)
    rows: list[dict[str, Any]] = []
    for one in batch:
        with batch.attempt(one):
            pair = _only(references, one.name, reference), _only(estimates, one.name, estimate)
            rows.append({"file": one.name} | _scores(*pair, window, onsets))
    if rows:
        names = dict.fromkeys(name for row in rows for name in row if name not in ("file", "window"))
        means = {name: fmean(row[name] for row in rows if name in row) for name in names}
        print_records([*rows, {"file": "mean"} | means], (), format)
    if batch.failed:
        raise typer.Exit(1)


def _by_stem(folder: str) -> dict[str, list[Path]]:
    """Return the label files by their stems, but for the notes that often lie among them."""
    files: dict[str, list[Path]] = {}
    for path in files_in(folder, {*LABEL_EXTENSIONS, ".onsets"}):
        if path.stem.upper() not in ("README", "LICENSE", "SOURCE"):
            files.setdefault(path.stem, []).append(path)
    if not files:
        raise ValueError(f"There are no label files in {folder}.")
    return files


def _only(files: dict[str, list[Path]], stem: str, folder: str) -> str:
    if len(found := files.get(stem, [])) != 1:
        raise ValueError(f"{folder} has {len(found) or 'no'} label files named {stem}, where one is needed.")
    return str(found[0])


def _scores(reference: str, estimate: str, window: float | None, as_onsets: bool) -> dict[str, Any]:
    from bregman_seg import metrics
    from bregman_seg.io.labels.reading import read_labels_or_onsets, read_onsets
    from bregman_seg.segmentation import Segmentation

    truth, found = map(read_onsets if as_onsets else read_labels_or_onsets, (reference, estimate))
    if not isinstance(truth, Segmentation) and not isinstance(found, Segmentation):
        window = 0.05 if window is None else window
        return {"onset_f": metrics.onset_f_measure(truth, found, window=window), "window": window}
    if not len(found):  # an empty file is of either kind
        found = Segmentation([], [])
    if not (isinstance(truth, Segmentation) and isinstance(found, Segmentation)):
        without, other = (estimate, reference) if isinstance(truth, Segmentation) else (reference, estimate)
        raise ValueError(f"{other} holds segments, but {without} has none; pass --onsets to compare their start times.")
    window = metrics.boundary_window(truth) if window is None else window
    return {
        "ami": metrics.ami(truth, found),
        "accuracy": metrics.matched_accuracy(truth, found),
        "boundary_f": metrics.boundary_f_measure(truth, found, window=window),
        "window": window,
    }
