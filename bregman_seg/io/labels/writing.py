"""Write segments and onsets as Audacity labels, .lab, CSV or JSON."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from bregman_seg.io.atomic import atomic_write
from bregman_seg.parameters import check_option
from bregman_seg.segmentation import Segmentation, check_onsets

Records = Sequence[dict[str, Any]]
SEGMENT_COLUMNS = ("start", "end", "label")
ONSET_COLUMNS = ("time",)
EXTENSIONS = {"audacity": ".txt", "lab": ".lab", "csv": ".csv", "json": ".json", "times": ".onsets"}
# What a spreadsheet would run. Apostrophes count in, so that one can always be taken off again.
FORMULA = re.compile(r"'*(?:\s*[=+@-]|[\t\r])")


def label_format(path: Any, format: str | None = None) -> str:
    """Return `format`, or else the one that the extension of `path` stands for."""
    if format is not None:
        return check_option(format, "format", EXTENSIONS)
    formats = {extension: name for name, extension in EXTENSIONS.items()} | {".tsv": "audacity"}
    if (extension := Path(path).suffix.lower()) not in formats:
        raise ValueError(f"The name {path} does not tell the format: end it in {', '.join(formats)}, or give a format.")
    return formats[extension]


def segment_records(segmentation: Segmentation) -> Records:
    """Return one dictionary for each segment."""
    if not isinstance(segmentation, Segmentation):
        raise TypeError(f"segmentation must be a Segmentation, got {type(segmentation).__name__}.")
    columns = dict(
        zip(SEGMENT_COLUMNS, [*segmentation.intervals.T.tolist(), segmentation.labels.tolist()], strict=True)
    )
    if segmentation.confidences is not None:
        columns["confidence"] = segmentation.confidences.round(6).tolist()
    if segmentation.origin is not None:
        dated = segmentation.to_frame()
        columns |= {f"{edge}_date": [date.isoformat() for date in dated[edge]] for edge in ("start", "end")}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def onset_records(onsets: Any, strengths: Any = None) -> Records:
    """Return one dictionary for each onset."""
    times = check_onsets(onsets).tolist()
    if strengths is None:
        return [{"time": time} for time in times]
    if len(strengths) != len(times):
        raise ValueError(f"Got {len(times)} onsets but {len(strengths)} strengths; give one strength for each.")
    return [{"time": time, "strength": round(float(value), 6)} for time, value in zip(times, strengths, strict=True)]


def _label_track(records: Records, columns: Sequence[str]) -> str:
    """Audacity's tab-separated lines, in which an onset is a point label."""
    rows = ((r["time"], r["time"], "onset") if "time" in r else (r["start"], r["end"], r["label"]) for r in records)
    one_line = str.maketrans("\t\r\n", "   ")
    return "".join(f"{start:.6f}\t{end:.6f}\t{str(label).translate(one_line)}\n" for start, end, label in rows)


def _times(records: Records, columns: Sequence[str]) -> str:
    return "".join(f"{record.get('time', record.get('start')):.6f}\n" for record in records)


def _csv(records: Records, columns: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for record in records for name in record)) or columns)
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in record.items()} for record in records)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.6f}"
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def _json(records: Records, columns: Sequence[str]) -> str:
    return "[" + ",".join(f"\n  {json.dumps(record, ensure_ascii=False)}" for record in records) + "\n]\n"


_FORMATTERS: dict[str, Callable[[Records, Sequence[str]], str]] = {
    "audacity": _label_track,
    "lab": _label_track,
    "csv": _csv,
    "json": _json,
    "times": _times,
}


def format_records(records: Records, format: str, columns: Sequence[str]) -> bytes:
    """Return the UTF-8 content of a file; `columns` head a table that has no rows."""
    return _FORMATTERS[format](records, columns).encode(errors="replace")


def write_records(records: Records, columns: Sequence[str], path: Any, format: str | None, overwrite: bool) -> None:
    """Write `records` atomically."""
    content = format_records(records, label_format(path, format), columns)
    with atomic_write(path, overwrite=overwrite) as file:
        file.write(content)


def write_labels(segmentation: Segmentation, path: Any, *, format: str | None = None, overwrite: bool = True) -> None:
    """Write segments to a label file, whole or not at all.

    Parameters
    ----------
    segmentation : Segmentation
        The segments. Only CSV and JSON hold their confidences and dates.
    path : path
        Ending in .txt (Audacity), .lab, .csv or .json, unless `format` is given.
    format : {"audacity", "lab", "csv", "json", "times"}, optional
        "times" has each start on a line, and nothing else.
    overwrite : bool, default=True
        Whether an existing file may be replaced.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     write_labels(Segmentation([[0, 1.5]], ["verse"]), path := Path(folder, "song.csv"))
    ...     print(path.read_text())
    start,end,label
    0.000000,1.500000,verse
    """
    write_records(segment_records(segmentation), SEGMENT_COLUMNS, path, format, overwrite)


def write_onsets(
    onsets: Any, path: Any, *, strengths: Any = None, format: str | None = None, overwrite: bool = True
) -> None:
    """Write onset times to a file, whole or not at all.

    Parameters
    ----------
    onsets : array-like of shape (n_onsets,)
        Times in seconds.
    path : path
        Ending in .txt (Audacity's point labels), .lab, .csv, .json or .onsets (one time a line), unless `format` is
        given.
    strengths : array-like of shape (n_onsets,), optional
        Only CSV and JSON hold them.
    format : {"audacity", "lab", "csv", "json", "times"}, optional
        The format, whatever the extension.
    overwrite : bool, default=True
        Whether an existing file may be replaced.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     write_onsets([0.25, 1.0], path := Path(folder, "loop.onsets"))
    ...     path.read_text().split()
    ['0.250000', '1.000000']
    """
    write_records(onset_records(onsets, strengths), ONSET_COLUMNS, path, format, overwrite)
