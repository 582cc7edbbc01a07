"""Find the times and labels in a table of text, as editors, spreadsheets and people lay it out."""

import csv
import io
import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from bregman_seg.io.export import FORMULA

_DELIMITERS = ("\t", ";", " ", ",", "|")  # where two fit, a comma is taken as the decimal mark
_ROWS_TO_JUDGE = 200
_ROLES = {
    "start": {"start", "begin", "onset", "onsets", "from", "tmin", "xmin", "time", "times"},
    "end": {"end", "stop", "offset", "to", "tmax", "xmax", "finish"},
    "duration": {"duration", "length", "dur"},
    "label": {"label", "annotation", "class", "event", "name", "text", "syllable", "state", "type", "note"},
    "confidence": {"confidence"},
}
_FILLER_WORDS = {"s", "sec", "secs", "seconds", "in", "event", "segment", "time"}
_OTHER_UNITS = {"ms", "msec", "millis", "milliseconds", "sample", "samples", "frame", "frames", "min", "minutes"}
_NUMBER = re.compile(r"(?:(?:(\d+):)?(\d+):)?([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)(?: ?s)?", re.IGNORECASE)
_BLANK_SEPARATED = re.compile(r'"(?:[^"]|"")*"(?!\S)|\S+')


class Mark(NamedTuple):
    """A stretch, or a point if it ends where it starts; `place` is its line or item, for messages."""

    place: str
    start: float
    end: float
    label: str
    confidence: float | None


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_marks(text: str) -> list[Mark]:
    """Return the rows of the table in `text`, or raise a ValueError that starts with the line at fault."""
    delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(text, delimiter))
    rows = list(_split(text, delimiter))
    columns, width, body = _layout(rows)
    marks, decimal_marks = [], set()
    for line, cells in body:
        if len(cells) > width and delimiter == " " and columns.get("label") == width - 1:
            cells = [*cells[: width - 1], " ".join(cells[width - 1 :])]
        if len(cells) > width:
            raise ValueError(
                f"line {line}: {len(cells)} columns where {width} were expected; name the columns in a header "
                f"(start, end, label), and put quotes round a value that holds {delimiter!r}"
            )
        values = {role: cells[column] if column < len(cells) else "" for role, column in columns.items()}
        if delimiter in ",;" and values.get("label", "").startswith("'") and FORMULA.match(values["label"]):
            values["label"] = values["label"][1:]
        decimal_marks |= set(values["start"] + values.get("end", "")) & {".", ","}
        if len(decimal_marks) > 1:
            raise ValueError(f"line {line}: times mix '.' and ','; use one decimal mark, and none between thousands")
        marks.append(make_mark(f"line {line}", values))
    return marks


def make_mark(place: str, values: dict[str, str]) -> Mark:
    """Return the mark that has these start, end or duration, label and confidence cells."""
    numbers = {}
    for role in ("start", "end", "duration", "confidence"):
        if role in values and (values[role] or role != "confidence"):
            if (number := _number(values[role])) is None or number < 0:
                raise ValueError(f"{place}: the {role} must be a number of 0 or more, got {values[role][:40]!r}")
            numbers[role] = number
    start = numbers["start"]
    end = numbers.get("end", start + numbers.get("duration", 0))
    if end < start:
        raise ValueError(f"{place}: it ends at {end:g} s, before its start at {start:g} s")
    return Mark(place, start, end, values.get("label", ""), numbers.get("confidence"))


def find_columns(names: list[str]) -> dict[str, int]:
    """Return the column of each role that `names` mention; none unless the start is among them."""
    titles = [re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) for name in names]
    cores = [[word for word in words if word not in _FILLER_WORDS | _OTHER_UNITS] or words[:1] for words in titles]
    columns = {}
    for role, synonyms in _ROLES.items():
        if found := [column for column, core in enumerate(cores) if len(core) == 1 and core[0] in synonyms]:
            columns[role] = min(
                found, key=lambda column: (bool(_OTHER_UNITS & {*titles[column]}), cores[column] != [role])
            )
    if "start" not in columns:
        return {}
    if "end" in columns:
        columns.pop("duration", None)
    for column in (columns[role] for role in ("start", "end", "duration") if role in columns):
        if _OTHER_UNITS & {*titles[column]}:
            raise ValueError(f"the column {names[column]!r} is not in seconds; convert it")
    return columns


def _number(cell: str) -> float | None:
    """Read 1.5, 1,5, 1.5 s, 0:01.5 or 0:00:01.5."""
    if not (match := _NUMBER.fullmatch(cell)):
        return None
    hours, minutes, seconds = match.groups("0")
    number = 3600 * float(hours) + 60 * float(minutes) + float(seconds.replace(",", "."))
    return number if math.isfinite(number) else None


def _split(text: str, delimiter: str) -> Iterator[_Row]:
    """Yield the rows that hold something: not blanks, comments or Audacity's frequency lines."""
    lines = io.StringIO(text, newline="")
    rows: Iterator[tuple[int, list[str]]]
    if delimiter in "\t ":  # label editors write a quote as it is, so only a whole cell counts as quoted
        cut = _BLANK_SEPARATED.findall if delimiter == " " else lambda line: line.split("\t")
        rows = enumerate(([_unquote(cell.strip()) for cell in cut(line)] for line in lines), 1)
    else:
        rows = _split_csv(lines, delimiter)
    for line, cells in rows:
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells and cells[0] != "\\" and not (cells[0].startswith("#") and _count_numbers(cells[1:3]) < 2):
            yield _Row(line, cells)


def _split_csv(lines: io.StringIO, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if reader.line_num > line and any(re.search(rf"[\r\n][\d.]+\{delimiter}", cell) for cell in cells):
                raise csv.Error("a quote is not closed")
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}") from None


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*"', cell) else cell


def _count_numbers(cells: list[str]) -> int:
    return sum(_number(cell) is not None for cell in cells)


def _fit(text: str, delimiter: str) -> tuple[int, int]:
    """How well `delimiter` cuts the first rows: how many get a number or a start's name, and how many get two."""
    ones = twos = 0
    try:
        for _, cells in islice(_split(text, delimiter), _ROWS_TO_JUDGE):
            numbers = [cell for cell in cells if _number(cell) is not None]
            whole = delimiter == "," and len(cells) == 2 and _number(",".join(cells)) is not None
            found = min(len(numbers), 2 - whole) or (len(cells) > 1 and len(find_columns(cells)))
            ones, twos = ones + (found > 0), twos + (found > 1)
    except ValueError:
        ones, twos = ones + 1, twos + 1  # this delimiter's own fault is reported if it wins
    return twos, ones


def _layout(rows: list[_Row]) -> tuple[dict[str, int], int, list[_Row]]:
    """Return the column of each role, the number of columns, and the rows below any title and header."""
    for index, (_, cells) in enumerate(rows):  # noqa: B007
        if _count_numbers(cells[:1]) or (len(cells) > 2 and _count_numbers(cells[1:2]) and _is_time(cells[0])):
            break
    else:
        index = len(rows)
    for at, (line, cells) in reversed(list(enumerate(rows[:index]))):
        try:
            columns = {} if _count_numbers(cells) else find_columns(cells)
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
        if len(columns) > 1 or (columns and len(cells) <= 2):
            return _with_label(columns, cells), len(cells), rows[at + 1 :]
    if rows and index == len(rows):
        raise ValueError(f"line {rows[0].line}: expected a start, an end and a label, and no line has them")
    body = rows[index:]
    if any(_count_numbers(cells[1:2]) for _, cells in body):
        return {"start": 0, "end": 1, "label": 2}, 3, body
    return {"start": 0, "label": 1}, 2, body


def _is_time(cell: str) -> bool:
    """Whether `cell` is a mistyped or missing time, which must not pass for a title."""
    return not cell or bool(re.search(r"\d|^(nan|inf|n/?a|\?+)$", cell, re.IGNORECASE))


def _with_label(columns: dict[str, int], names: list[str]) -> dict[str, int]:
    """Where no name says which column of stretches is the label, it is the first free one after the times."""
    last_time = max(columns.get("end", -1), columns.get("duration", -1))
    free = [column for column, name in enumerate(names) if name and column not in columns.values()]
    if "label" in columns or last_time < 0 or not free:
        return columns
    return columns | {"label": next((column for column in free if column > last_time), free[-1])}
