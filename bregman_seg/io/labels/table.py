"""Cut a table of text into its header and rows, as editors, spreadsheets and people lay it out."""

import csv
import io
import math
import re
from collections.abc import Iterator
from itertools import filterfalse, islice
from typing import NamedTuple

from bregman_seg.io.labels import columns
from bregman_seg.io.labels.columns import END_NAMES, START_NAMES, Table, follow_each_other, words
from bregman_seg.io.labels.marks import Choice, Mark, number
from bregman_seg.io.labels.raven import is_selection_table, selections
from bregman_seg.io.labels.records import from_text_cell

_DELIMITERS = ("\t", ";", " ", ",", "|")  # where two fit, a comma is taken as the decimal mark
_ROWS_TO_JUDGE = 200
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$|N/A$)")  # but not a spreadsheet's error, such as #REF!
_BLANK_SEPARATED = re.compile(r'"(?:[^"]|"")*"(?!\S)|\S+')


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(text: str, choice: Choice) -> list[Mark]:
    """Return the rows of the table in `text`, or raise a ValueError that names the cause, and any line at fault."""
    delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(text, delimiter))
    names, roles, body = _layout(list(_split(text, delimiter)), delimiter)
    if delimiter == " ":
        body = _with_spaces_in_labels(body, names, roles)
    width = len(names) or max([len(roles), *(len(cells) for _, cells in body)])
    columns.check_size(len(body), width)
    table = Table(names or [""] * width, {f"line {line}": cells for line, cells in body})
    for place, cells in table.rows.items():
        if len(cells) > width:
            raise _too_wide(place, len(cells), width, delimiter)
        cells += [""] * (width - len(cells))
    if delimiter in ",;" or is_selection_table(table):  # the formats in which `as_text_cell` is written
        table = Table(table.names, {place: list(map(from_text_cell, cells)) for place, cells in table.rows.items()})
    if names:
        roles = _with_unnamed_end(table, roles)
        table = _without_blank_times(table, roles)
    elif "end" in roles and choice.label_column is None:
        _check_unnamed_columns(table, delimiter, choice)
    _check_decimal_marks(table, roles)
    marks = columns.read_rows(table, roles, choice)
    return selections(table, marks) if is_selection_table(table) else marks


def _without_blank_times(table: Table, roles: dict[str, int]) -> Table:
    """Give Reaper's points, whose end is blank, their start as the end; and drop rows that only name a recording.

    DCASE's tables have such a row for each recording without events.
    """
    rows = {}
    for place, cells in table.rows.items():
        if table.names[0] == "#" and "end" in roles:
            cells[roles["end"]] = cells[roles["end"]] or cells[roles["start"]]
        if not ("recording" in roles and cells[roles["recording"]] == "".join(cells)):
            rows[place] = cells
    return Table(table.names, rows)


def _too_wide(place: str, n_cells: int, width: int, delimiter: str) -> ValueError:
    return ValueError(
        f"{place}: {n_cells} columns where {width} were expected; name the columns in a header (start, end, label), "
        f"and put quotes round a value that holds {delimiter!r}"
    )


def _check_unnamed_columns(table: Table, delimiter: str, choice: Choice) -> None:
    """Refuse a table without a header if it is not in Audacity's layout, and its first two columns may not be times."""
    filled = [column for column in range(2, len(table.names)) if any(table.column(column))]
    starts, ends = table.column(0), table.column(1)
    if len(filled) <= 1:
        # The pitch annotator Tony exports a time, a pitch and a duration. Those are no segments, but are good onsets.
        has_names = filled and not all(map(_is_fraction, table.column(filled[0])))
        if not (has_names or choice.onsets or follow_each_other(starts, ends)):
            raise ValueError("its second column does not seem to hold ends; name the columns in a header")
        return
    has_fractions = any(map(_is_fraction, starts))
    may_have_decimal_commas = delimiter == "," and not has_fractions
    is_ragged = not all(table.column(filled[-1]))  # as when a label holds the delimiter
    are_times = has_fractions == any(map(_is_fraction, ends)) and (
        follow_each_other(starts, ends) or (has_fractions and _are_windows(starts, ends))
    )
    if may_have_decimal_commas or is_ragged or not are_times:
        place = next(place for place, row in table.rows.items() if row[filled[-1]])
        raise _too_wide(place, filled[-1] + 1, 3, delimiter)


def _are_windows(starts: list[str], ends: list[str]) -> bool:
    """Whether all stretches have one length, as a detector's windows do however much they overlap."""
    lengths = {round((number(end) or 0) - (number(start) or 0), 6) for start, end in zip(starts, ends, strict=True)}
    return len(lengths) == 1


def _check_decimal_marks(table: Table, roles: dict[str, int]) -> None:
    of_times, seen = [roles[role] for role in ("start", "end") if role in roles], set[str]()
    for place, cells in table.rows.items():
        seen.update(mark for column in of_times for mark in ".," if mark in cells[column])
        if len(seen) > 1:
            raise ValueError(f"{place}: times mix '.' and ','; use one decimal mark, and none between thousands")


def _with_unnamed_end(table: Table, roles: dict[str, int]) -> dict[str, int]:
    """If no column is named as the end or the duration, take the one after the start for the end, if its times fit."""
    start, after = roles["start"], roles["start"] + 1
    if {"end", "duration"} & {*roles} or after == len(table.names) or after in roles.values():
        return roles
    is_start = {"start", "begin", "starttime"} & {*words(table.names[start])}
    return roles | {"end": after} if is_start and follow_each_other(table.column(start), table.column(after)) else roles


def _with_spaces_in_labels(body: list[_Row], names: list[str], roles: dict[str, int]) -> list[_Row]:
    """In a table that is separated by spaces, join the words at the end of each row into one label.

    They stay apart if the first or the last of them is a column of decimal numbers. The last counts as one only if no
    number in it exceeds 1, as with probabilities, because "section 1.2" is a label.
    """
    last = len(names) - 1 if names else len(roles)
    if last in roles.values():
        return body
    if not names and len({len(cells) for _, cells in body}) == 1:
        first, final = ([cells[index] for _, cells in body if len(cells) > last] for index in (last, -1))
        for column, highest in (first, math.inf), (final, 1):
            if any(map(_is_fraction, column)) and all(
                (value := number(cell)) is not None and value <= highest for cell in column
            ):
                return body
    return [_Row(line, [*cells[:last], " ".join(cells[last:])] if len(cells) > last else cells) for line, cells in body]


def _split(text: str, delimiter: str) -> Iterator[_Row]:
    """Yield the rows that hold something: not blanks, or Audacity's frequency lines."""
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
        if cells and cells[0] != "\\":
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
    return cell[1:-1].replace('""', '"') if cell[:1] == '"' and re.fullmatch(r'"(?:[^"]|"")*"', cell) else cell


def _count_numbers(cells: list[str]) -> int:
    return len([cell for cell in cells if number(cell) is not None])


def _is_fraction(cell: str) -> bool:
    return ("." in cell or "," in cell) and number(cell) is not None


def _names_of_times(cells: list[str]) -> list[str]:
    return [cell for cell in cells if {*words(cell)} & {*START_NAMES, *END_NAMES}]


def _is_comment(row: _Row) -> bool:
    return bool(_COMMENT.match(row.cells[0]))


def _fit(text: str, delimiter: str) -> tuple[int, int]:
    """Score `delimiter` by how many of the first rows it gives two times (or names of times), and then at least one."""
    n_times = []
    try:
        for _, cells in islice(filterfalse(_is_comment, _split(text, delimiter)), _ROWS_TO_JUDGE):
            may_be_one_number = delimiter == "," and len(cells) == 2 and number(",".join(cells)) is not None
            n_numbers = min(_count_numbers(cells), 1 if may_be_one_number else 2)
            n_names = 0 if delimiter == " " or len(cells) < 2 else len(_names_of_times(cells))
            n_times.append(n_numbers or n_names)
    except ValueError:
        n_times.append(2)  # the faulty row counts in its favour, so that the fault is reported if this delimiter wins
    return len([n for n in n_times if n >= 2]), len([n for n in n_times if n >= 1])


def _layout(all_rows: list[_Row], delimiter: str) -> tuple[list[str], dict[str, int], list[_Row]]:
    """Return the header, if there is one; the column of each role; and the rows below any title and header."""
    rows = [row for row in all_rows if not _is_comment(row) or _is_numbered_header(row, delimiter)]
    first = next((index for index, row in enumerate(rows) if _is_data(row.cells)), len(rows))
    for index, (line, names) in reversed(list(enumerate(rows[:first]))):
        below = rows[index + 1].cells if index + 1 < len(rows) else names
        if _count_numbers(names) or (delimiter == " " and len(names) > len(below)):
            continue  # a title
        try:
            roles = columns.find_roles(names)
            if not roles and delimiter != " " and len(names) > 1:
                columns.check_seconds(names[:2])
        except ValueError as error:
            raise ValueError(f"line {line}: {error}") from None
        if roles and (len(names) > 1 or len(below) == 1):
            return names, roles, [row for row in all_rows if row.line > line and not _is_remark(row, roles["start"])]
    if rows and first == len(rows):
        raise ValueError(f"line {rows[0].line}: expected a start, an end and a label, and no line has them")
    body = rows[first:]
    roles = {"start": 0, "end": 1} if any(_count_numbers(row.cells[1:2]) for row in body) else {"start": 0}
    return _foreign_header(rows[first - 1], body) if first and delimiter != " " else [], roles, body


def _foreign_header(above: _Row, body: list[_Row]) -> list[str]:
    """Return the row `above` the data if it names the columns, though in words that are not known; else nothing."""
    if len(above.cells) < max(3, *(len(row.cells) for row in body)):
        return []
    starts, ends = zip(*([*row.cells, ""][:2] for row in body), strict=True)
    if len(above.cells) > 3 and not follow_each_other(starts, ends):
        raise ValueError(f"line {above.line}: no column is named start, so it is not clear which hold the times")
    return above.cells


def _is_numbered_header(row: _Row, delimiter: str) -> bool:
    """Whether a row is a header whose first column is called "#", as in Reaper's markers."""
    return row.cells[0] == "#" and delimiter != " " and bool(_names_of_times(row.cells[2:]))


def _is_remark(row: _Row, start: int) -> bool:
    """Whether a row below the header is a comment. One that has a name such as "#1" and then a start time is data."""
    is_named = start > 0 and not re.match(r"#(\s|$)", row.cells[0]) and _count_numbers(row.cells[start : start + 1])
    return _is_comment(row) and not is_named


def _is_data(cells: list[str]) -> bool:
    """Whether a row holds times, even mistyped or missing ones, and so must not be skipped as a title."""
    spoilt = re.fullmatch(r"|.*\d.*|nan|inf|n/?a|\?+|#.*", cells[0], re.IGNORECASE) and _count_numbers(cells[1:2])
    return bool(_count_numbers(cells[:1]) or spoilt or len(list(filter(_is_fraction, cells))) > 1)
