"""The table of label formats, and the writers of the simplest ones."""

import csv
import io
import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bregman_seg.io.atomic import atomic_write
from bregman_seg.io.labels import jams, raven, rttm, textgrid
from bregman_seg.io.labels.marks import Choice, Mark
from bregman_seg.io.labels.records import ONE_CELL, Records, Subject, as_text_cell, row_of
from bregman_seg.io.labels.table import read_table
from bregman_seg.io.names import RAVEN_ENDING
from bregman_seg.parameters import check_option


class LabelFormat(NamedTuple):
    """How the files of one format are named, written, read and recognised."""

    extension: str
    write: Callable[[Records, Subject], str]
    read: Callable[[str, Choice], list[Mark]] = read_table
    signature: re.Pattern[str] | None = None  # matches the start of its text, whatever the file is called
    holds_several_recordings: bool = False
    states_duration: bool = False  # whether it has a place for the length of the recording

    def encode(self, records: Records, subject: Subject) -> bytes:
        """Return the UTF-8 content of a file."""
        return self.write(records, subject).encode(errors="replace")


def _label_track(records: Records, subject: Subject) -> str:
    """Audacity's tab-separated lines, in which an onset is a point label."""
    rows = map(row_of, records)
    return "".join(f"{start:.6f}\t{end:.6f}\t{str(label).translate(ONE_CELL)}\n" for start, end, label in rows)


def _times(records: Records, subject: Subject) -> str:
    return "".join(f"{row_of(record)[0]:.6f}\n" for record in records)


def _csv(records: Records, subject: Subject) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for record in records for name in record)) or subject.columns)
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in record.items()} for record in records)
    return text.getvalue()


def _cell(value: Any) -> Any:
    return f"{value:.6f}" if isinstance(value, float) else as_text_cell(value)


def _json(records: Records, subject: Subject) -> str:
    lines = (json.dumps(record, ensure_ascii=False, allow_nan=False) for record in records)
    return "[" + ",".join(f"\n  {line}" for line in lines) + "\n]\n"


_TEXTGRID = LabelFormat(
    ".TextGrid", textgrid.format_textgrid, textgrid.read_textgrid, textgrid.SIGNATURE, states_duration=True
)
FORMATS = {  # of two formats with one extension, the first is the default
    "audacity": LabelFormat(".txt", _label_track),
    "lab": LabelFormat(".lab", _label_track),
    "csv": LabelFormat(".csv", _csv, holds_several_recordings=True),
    "json": LabelFormat(".json", _json, jams.read_json, jams.SIGNATURE, holds_several_recordings=True),
    "times": LabelFormat(".onsets", _times),
    "raven": LabelFormat(".selections.txt", raven.format_raven),
    "textgrid": _TEXTGRID,
    "textgrid_short": _TEXTGRID._replace(write=partial(textgrid.format_textgrid, short=True)),
    "rttm": LabelFormat(".rttm", rttm.format_rttm, rttm.read_rttm, rttm.SIGNATURE, holds_several_recordings=True),
    "jams": LabelFormat(".jams", jams.format_jams, jams.read_json, states_duration=True),
}
_BY_EXTENSION = {each.extension.lower(): name for name, each in reversed(FORMATS.items())} | {".tsv": "audacity"}
SUFFIXES = frozenset(Path(f"name{extension}").suffix for extension in _BY_EXTENSION)


def label_format(path: Any, format: str | None = None) -> str:
    """Return the format to write: `format`, or else the one that the extension of `path` stands for."""
    if format is not None:
        return check_option(format, "format", FORMATS)
    if RAVEN_ENDING.search(Path(path).name):
        return "raven"
    if (suffix := Path(path).suffix.lower()) not in _BY_EXTENSION:
        known = ", ".join(dict.fromkeys(each.extension for each in FORMATS.values()))
        raise ValueError(f"The name {path} does not tell the format: end it in {known}, or give a format.")
    return _BY_EXTENSION[suffix]


def write_records(records: Records, subject: Subject, path: Any, format: str | None, overwrite: bool) -> None:
    """Write `records` to a file, whole or not at all."""
    content = FORMATS[label_format(path, format)].encode(records, subject)
    with atomic_write(path, overwrite=overwrite) as file:
        file.write(content)


def detect_format(path: Any, text: str) -> LabelFormat:
    """Return the format to read: the one whose signature `text` has, or that the extension names, or else a table."""
    for each in FORMATS.values():
        if each.signature and each.signature.match(text):
            return each
    return FORMATS.get(Path(path).suffix[1:].lower(), FORMATS["csv"])
