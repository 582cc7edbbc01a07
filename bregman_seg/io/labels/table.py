"""Find the times and labels in a table of text, as editors, spreadsheets and people lay it out."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from bregman_seg.io.labels.writing import FORMULA

_DELIMITERS = ("\t", ";", " ", ",", "|")  # where two fit, a comma is taken as the decimal mark
_ROWS_TO_JUDGE = 200
_ROLES = {  # the likeliest name first
    "start": ("start", "begin", "onset", "onsets", "from", "tmin", "xmin", "time", "times"),
    "end": ("end", "stop", "offset", "to", "tmax", "xmax", "finish"),
    "duration": ("duration", "length", "dur"),
    "label": ("label", "annotation", "class", "event", "syllable", "state", "type", "text", "name", "note"),
    "confidence": ("confidence",),
}
_FILLER_WORDS = {"s", "sec", "secs", "seconds", "in", "event", "segment", "time"}
_OTHER_UNITS = {"ms", "msec", "millis", "milliseconds", "sample", "samples", "frame", "frames", "min", "minutes"}
_NUMBER = re.compile(r"(?:(?:(\d+):)?(\d+):)?([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)(?: ?s)?", re.IGNORECASE)
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)")  # but not a spreadsheet's error, such as #REF!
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
    columns, width, body = _layout(rows, delimiter)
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
    return Mark(place, start, end, unicodedata.normalize("NFC", values.get("label", "")), numbers.get("confidence"))


def find_columns(names: list[str]) -> dict[str, int]:
    """Return the column of each role that `names` mention; none unless the start is among them."""
    titles = [_words(name) for name in names]
    cores = [[word for word in words if word not in _FILLER_WORDS | _OTHER_UNITS] or words[:1] for words in titles]
    columns = {}
    for role, synonyms in _ROLES.items():
        ranked = [
            (bool(_OTHER_UNITS & {*titles[column]}), synonyms.index(core[0]), column)
            for column, core in enumerate(cores)
            if len(core) == 1 and core[0] in synonyms
        ]
        if ranked:
            columns[role] = min(ranked)[-1]
    if "start" not in columns:
        return {}
    if "end" in columns:
        columns.pop("duration", None)
    _check_seconds([names[columns[role]] for role in ("start", "end", "duration") if role in columns])
    return columns


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _check_seconds(names: list[str]) -> None:
    for name in names:
        if _OTHER_UNITS & {*_words(name)}:
            raise ValueError(f"the column {name!r} is not in seconds; convert it")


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
        if cells and cells[0] != "\\" and not _COMMENT.match(cells[0]):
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
    """How well `delimiter` cuts the first rows: how many get two times (or names of times), and how many get one."""
    ones = twos = 0
    try:
        for _, cells in islice(_split(text, delimiter), _ROWS_TO_JUDGE):
            numbers = [cell for cell in cells if _number(cell) is not None]
            whole = delimiter == "," and len(cells) == 2 and _number(",".join(cells)) is not None
            names = [cell for cell in cells if {*_words(cell)} & {*_ROLES["start"], *_ROLES["end"]}]
            found = min(len(numbers), 2 - whole) or (0 if delimiter == " " or len(cells) < 2 else len(names))
            ones, twos = ones + (found > 0), twos + (found > 1)
    except ValueError:
        ones, twos = ones + 1, twos + 1  # this delimiter's own fault is reported if it wins
    return twos, ones


def _layout(rows: list[_Row], delimiter: str) -> tuple[dict[str, int], int, list[_Row]]:
    """Return the column of each role, the number of columns, and the rows below any title and header."""
    first = next((index for index, row in enumerate(rows) if _is_data(row.cells)), len(rows))
    for index, (line, names) in reversed(list(enumerate(rows[:first]))):
        below = rows[index + 1].cells if index + 1 < len(rows) else names
        if _count_numbers(names) or (delimiter == " " and len(names) > len(below)):
            continue  # a title
        try:
            columns = find_columns(names)
            if not columns and delimiter != " " and len(names) > 1:
                _check_seconds(names[:2])
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
        if columns and (len(names) > 1 or len(below) == 1):
            return _with_unnamed(columns, names), len(names), rows[index + 1 :]
    if rows and first == len(rows):
        raise ValueError(f"line {rows[0].line}: expected a start, an end and a label, and no line has them")
    if any(_count_numbers(row.cells[1:2]) for row in rows[first:]):
        return {"start": 0, "end": 1, "label": 2}, 3, rows[first:]
    return {"start": 0, "label": 1}, 2, rows[first:]


def _is_data(cells: list[str]) -> bool:
    """Whether a row holds times, even mistyped or missing ones, and so must not be skipped as a title."""
    spoilt = re.fullmatch(r"|.*\d.*|nan|inf|n/?a|\?+|#.*", cells[0], re.IGNORECASE) and _count_numbers(cells[1:2])
    fractions = [cell for cell in cells if {".", ","} & set(cell)]
    return bool(_count_numbers(cells[:1]) or spoilt or _count_numbers(fractions) > 1)


def _with_unnamed(columns: dict[str, int], names: list[str]) -> dict[str, int]:
    """Give the end and the label, where no name claims them, to the free columns that follow the start."""
    free = [column for column, name in enumerate(names) if name and column not in columns.values()]
    start = columns["start"]
    if not {"end", "duration"} & {*columns} and start + 1 in free and {"start", "begin"} & {*_words(names[start])}:
        columns = columns | {"end": free.pop(free.index(start + 1))}
    last_time = columns.get("end", columns.get("duration"))
    if "label" in columns or last_time is None or not free:
        return columns
    return columns | {"label": next((column for column in free if column > last_time), free[-1])}
