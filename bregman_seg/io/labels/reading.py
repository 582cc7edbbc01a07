"""Read segments and onsets from label files."""

import json
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from bregman_seg.io.labels.table import Mark, find_columns, make_mark, read_marks
from bregman_seg.segmentation import Segmentation

MAX_BYTES = 256 << 20
_OVERLAP_SECONDS = 0.0011  # times rounded to a millisecond may cross by one
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0+)?")


def read_labels(path: Any, *, encoding: str = "utf-8-sig") -> Segmentation:
    """Read segments from Audacity labels, a .lab file, CSV or JSON.

    Rows hold a start and an end, in seconds, and a label; a header may name other layouts. Tabs, commas, semicolons or
    spaces separate them, and decimal commas, titles, blank lines and any order of rows are understood. Point labels
    mark no stretch, and are left out with a warning. Anything unclear raises a ValueError with the line and the cause.

    Parameters
    ----------
    path : path
        The label file.
    encoding : str, default="utf-8-sig"
        Its text encoding; the default is UTF-8, with or without a byte-order mark.

    Returns
    -------
    Segmentation
        The labels are integers if all are written as such, and names otherwise.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = (path := Path(folder, "song.csv")).write_text("Start;End;Label\\n0,5;2;verse\\n")
    ...     list(read_labels(path))
    [Segment(start=0.5, end=2.0, label='verse')]
    """
    with _naming_faults(path):
        return _segmentation(_load(path, encoding), path)


def read_onsets(path: Any, *, encoding: str = "utf-8-sig") -> np.ndarray:
    """Read onset times: one a line, Audacity's point labels, or the starts in any file that `read_labels` takes.

    Parameters
    ----------
    path : path
        The file.
    encoding : str, default="utf-8-sig"
        Its text encoding.

    Returns
    -------
    ndarray of shape (n_onsets,)
        Ascending times, in seconds.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = (path := Path(folder, "loop.onsets")).write_text("0.25\\n1.0\\n")
    ...     read_onsets(path)
    array([0.25, 1.  ])
    """
    with _naming_faults(path):
        return np.array([mark.start for mark in _load(path, encoding)])


def read_labels_or_onsets(path: Any) -> Segmentation | np.ndarray:
    """Return the segments in a file, or its onsets if it marks no stretch."""
    with _naming_faults(path):
        marks = _load(path, "utf-8-sig")
        if any(mark.end > mark.start for mark in marks):
            return _segmentation(marks, path)
        return np.array([mark.start for mark in marks])


@contextmanager
def _naming_faults(path: Any) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise ValueError(f"{path}, line {line}: this is not {error.encoding} text; save the file as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}, {error}.") from None


def _load(path: Any, encoding: str) -> list[Mark]:
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"as a label file, is past the limit of {MAX_BYTES >> 20} MiB")
    text = content.decode(encoding)
    is_json = Path(path).suffix.lower() == ".json" or re.match(r"\s*\[\s*[{\]]", text)
    return sorted(_json_marks(text) if is_json else read_marks(text), key=lambda mark: (mark.start, mark.end))


def _json_marks(text: str) -> Iterator[Mark]:
    items = json.loads(text)
    if not isinstance(items, list):
        raise ValueError('line 1: expected a list such as [{"start": 0, "end": 1.5, "label": "a"}]')
    for number, item in enumerate(items, 1):
        record = item if isinstance(item, dict) else {"time": item}
        if not (columns := find_columns(list(record))):
            raise ValueError(f'item {number}: it has no "start" or "time"')
        cells = ["" if value is None else str(value).strip() for value in record.values()]
        yield make_mark(f"item {number}", {role: cells[column] for role, column in columns.items()})


def _segmentation(marks: list[Mark], path: Any) -> Segmentation:
    points = [mark for mark in marks if mark.end == mark.start]
    marks = [mark for mark in marks if mark.end > mark.start]
    if points and not marks:
        raise ValueError(f"{points[0].place}: there are only points in time; a segment needs a start and a later end")
    for before, after in pairwise(marks):
        if after.start < before.end - _OVERLAP_SECONDS or after.start == before.start:
            raise ValueError(
                f"{after.place}: {after.label!r} starts at {after.start:g} s, inside {before.label!r} of "
                f"{before.place}, which ends at {before.end:g} s; segments must not overlap"
            )
    if points:
        message = f"{path}, {points[0].place}: left out {len(points)} point label(s), which mark no stretch of time."
        warnings.warn(message, stacklevel=3)
    intervals = np.array([(mark.start, mark.end) for mark in marks]).reshape(-1, 2)
    intervals[:-1, 1] = np.minimum(intervals[:-1, 1], intervals[1:, 0])
    names = [mark.label for mark in marks]
    confidences = [mark.confidence for mark in marks if mark.confidence is not None and mark.confidence <= 1]
    return Segmentation(
        intervals,
        [int(name.partition(".")[0]) for name in names] if all(map(_INTEGER.fullmatch, names)) else names,
        confidences if marks and len(confidences) == len(marks) else None,
    )
