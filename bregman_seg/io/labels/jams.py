"""JAMS, the JSON Annotated Music Specification (Humphrey et al., 2014), and plain lists of records in JSON."""

import json
import re
from functools import partial
from typing import Any

from bregman_seg.io.labels.columns import Table, check_size, find_roles, read_rows
from bregman_seg.io.labels.marks import Choice, Mark, Tier, make_mark, read_tier
from bregman_seg.io.labels.records import Records, Subject, row_of

SIGNATURE = re.compile(r'\s*(\[\s*[{\]]|\{\s*")')
_JAMS_VERSION = "0.3.5"


def read_json(text: str, choice: Choice) -> list[Mark]:
    """Return the marks of one annotation of a JAMS file, or those of a list of records or of times."""
    document = json.loads(text)
    if isinstance(document, list):
        return _read_records([item if isinstance(item, dict) else {"time": item} for item in document], choice)
    if not isinstance(document, dict) or not isinstance(annotations := document.get("annotations"), list):
        raise ValueError('line 1: expected JAMS, or a list such as [{"start": 0, "end": 1.5, "label": "a"}]')
    return read_tier([_tier(count, item, choice) for count, item in enumerate(annotations, 1)], choice)


def _cell(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _read_records(records: list[dict[str, Any]], choice: Choice) -> list[Mark]:
    names = list(dict.fromkeys(name for record in records for name in record))
    check_size(len(records), len(names))
    if not (roles := find_roles(names)) and records:
        raise ValueError('item 1: it has no "start" or "time"')
    rows = {f"item {count}": [_cell(record.get(name)) for name in names] for count, record in enumerate(records, 1)}
    return read_rows(Table(names, rows), roles, choice)


def _tier(count: int, annotation: Any, choice: Choice) -> Tier:
    """Return an annotation as a tier that is named by its namespace."""
    match annotation:
        case {"namespace": str(name), "data": list(rows)} if all(isinstance(row, dict) for row in rows):
            pass
        case {"namespace": str(name), "data": dict(columns)} if _are_columns(list(columns.values())):  # the dense form
            rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        case _:
            raise ValueError(f"annotation {count}: expected a namespace, and a list of observations as its data")
    has_stretches = any(row.get("duration") for row in rows)
    return Tier(name, has_stretches, bool(rows), partial(_observations, f"annotation {count}", rows, choice))


def _are_columns(values: list[Any]) -> bool:
    return all(isinstance(value, list) and len(value) == len(values[0]) for value in values)


def _observations(where: str, rows: list[dict[str, Any]], choice: Choice) -> list[Mark]:
    marks = []
    for count, row in enumerate(rows, 1):
        place, value = f"{where}, observation {count}", row.get("value")
        if isinstance(value, dict) and "label" in value:  # as in the namespaces scaper and multi_segment
            value = value["label"]
        if isinstance(value, dict | list) and row.get("duration") and not choice.onsets:
            raise ValueError(f"{place}: its value is not a label; choose another annotation with --tier")
        cells = {"start": row.get("time"), "duration": row.get("duration"), "confidence": row.get("confidence")}
        marks.append(make_mark(place, {role: _cell(cell) for role, cell in (cells | {"label": value}).items()}))
    return marks


def format_jams(records: Records, subject: Subject) -> str:
    """Return a file with one annotation, in the namespace "segment_open" or "onset"."""
    observations = []
    for record in records:
        start, end, label = row_of(record)
        observations.append({
            "time": start,
            "duration": end - start,
            "value": None if subject.holds_onsets else str(label),
            "confidence": record.get("confidence", record.get("strength")),
        })  # fmt: skip
    duration = max([subject.duration, *(row_of(record)[1] for record in records)])
    annotation = {
        "annotation_metadata": {"annotation_tools": "bregman_seg"},
        "namespace": "onset" if subject.holds_onsets else "segment_open",
        "time": 0,
        "duration": duration,
        "data": observations,
        "sandbox": {},
    }
    metadata = {"title": subject.recording, "duration": duration, "jams_version": _JAMS_VERSION}
    document = {"file_metadata": metadata, "annotations": [annotation], "sandbox": {}}
    return json.dumps(document, indent=2, allow_nan=False) + "\n"
