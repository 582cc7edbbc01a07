"""Which columns of a table hold the times, the label and the name of the recording. A label is never guessed."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from bregman_seg.io.labels.marks import NO_COLUMN, Choice, Mark, Tier, close_gaps, listed, make_mark, number, read_tier
from bregman_seg.io.names import is_audio_name, plain

MAX_CELLS = 100_000_000
START_NAMES = ("start", "begin", "starttime", "begintime", "onset", "onsets", "from", "tmin", "xmin", "time", "times")
END_NAMES = ("end", "stop", "endtime", "offset", "to", "tmax", "xmax", "finish")
_ROLES = {  # the likeliest name first
    "start": START_NAMES,
    "end": END_NAMES,
    "duration": ("duration", "length", "dur"),
    "confidence": ("confidence",),
    "recording": (
        "file", "begin path", "begin file", "filename", "file name", "filepath", "file path", "path", "audio file",
        "audio path", "sound file", "sound files", "source file", "notated path", "recording",
    ),
}  # fmt: skip
# The names of columns of labels. One in an earlier group outranks those in later ones.
_LABEL_NAMES = (
    ("label",),
    ("annotation",),
    (
        "class", "class name", "category", "species", "species code", "scientific name", "common name", "call type",
        "manual id", "syllable", "speaker", "state", "event", "cluster", "chord", "word", "phone", "phoneme",
        "behavior", "behaviour",
    ),
    ("name", "marker name", "text"),
)  # fmt: skip
_NUMBERED_LABEL_NAMES = ("type", "note")  # even with numbers in them, these compete with the columns of text
_NEVER_LABELS = {"view", "channel", "file", "filename", "path", "date", "clock", "format"}  # words of a column's name
_FILLER_WORDS = {"s", "sec", "secs", "seconds", "in", "event", "segment", "time"}
_OTHER_UNITS = {"ms", "msec", "millis", "milliseconds", "sample", "samples", "frame", "frames", "min", "minutes"}
_NO_TEXT = re.compile(r"n/?a|nan|null|none|[+-]?inf(inity)?|#[A-Z/0]+[!?]?|[\d\W]*", re.IGNORECASE)
_CLOCK_FORMAT = re.compile(r"(hh:)?(mm:)?ss\.ms(ec)?")  # as in ELAN's "Begin Time - ss.msec", which is in seconds


class Table(NamedTuple):
    """The cells of a label file, as text."""

    names: list[str]  # of the columns; "" for one without a name
    rows: dict[str, list[str]]  # a cell for each column, under the row's place in the file, such as "line 3"

    def column(self, index: int) -> list[str]:
        """Return the cells of one column."""
        return [row[index] for row in self.rows.values()]

    def find(self, core: str) -> int | None:
        """Return the first column whose name, without its units, is `core`."""
        return next((index for index, name in enumerate(self.names) if _core(name) == core), None)


def words(name: str) -> list[str]:
    """Return the words of a column's name, in lower case."""
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _CLOCK_FORMAT.sub("s", name)).lower())


def _core(name: str) -> str:
    """Return what a column's name says besides its units: "begin" for "Begin Time (s)"."""
    return " ".join([word for word in words(name) if word not in _FILLER_WORDS | _OTHER_UNITS] or words(name)[:1])


def find_roles(names: Sequence[str]) -> dict[str, int]:
    """Return the column that has each role of `_ROLES`, judging by its name. Without a start, return no roles."""
    cores, roles = [_core(name) for name in names], {}
    for role, synonyms in _ROLES.items():
        ranked = [  # a column in seconds is preferred, and then the likelier name
            (bool(_OTHER_UNITS & {*words(names[column])}), synonyms.index(core), column)
            for column, core in enumerate(cores)
            if core in synonyms
        ]
        if ranked:
            roles[role] = min(ranked)[-1]
    # In a table with a duration and no start, as Kaleidoscope writes, "offset" is the start and not the end.
    if {"offset", "duration"} <= {*cores} and ("start" not in roles or cores[roles["start"]] == "time"):
        roles["start"] = cores.index("offset")
        roles.pop("end")
    if "start" not in roles:
        return {}
    if "end" in roles:
        roles.pop("duration", None)
    check_seconds([names[roles[role]] for role in ("start", "end", "duration") if role in roles])
    return roles


def check_size(n_rows: int, n_columns: int) -> None:
    """Refuse a table whose rows, once filled up to one length, would be far larger than any label file."""
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(f"its {n_rows:,} rows of {n_columns:,} columns are past the limit of {MAX_CELLS:,} cells")


def check_seconds(names: Sequence[str]) -> None:
    """Refuse columns of times whose names give another unit."""
    for name in names:
        if _OTHER_UNITS & {*words(name)}:
            raise ValueError(f"the column {name!r} is not in seconds; convert it")


def read_rows(table: Table, roles: dict[str, int], choice: Choice) -> list[Mark]:
    """Return a mark for each row; or, in a table with a column of tiers, for each row of one tier."""
    roles = {role: column for role, column in roles.items() if role != "recording"} | _file_role(table, roles, choice)
    if (column := table.find("tier")) is None:
        return _marks(table, roles, choice)
    tables: dict[str, Table] = {}
    for place, row in table.rows.items():
        tables.setdefault(row[column], Table(table.names, {})).rows[place] = row
    roles |= {"tier": column}
    tiers = [Tier(name, True, True, partial(_marks, rows, roles, choice)) for name, rows in tables.items()]
    return read_tier(tiers, choice)


def _file_role(table: Table, roles: dict[str, int], choice: Choice) -> dict[str, int]:
    """Return the column that was asked for, or is named for recordings, or holds names of audio files that repeat."""
    if choice.file_column == NO_COLUMN:
        return {}
    found = choice.find("file_column", table.names) if any(table.names) else None
    if found is None and (found := roles.get("recording")) is None:
        found = next((column for column in range(len(table.names)) if _repeats_audio_names(table, column)), None)
    return {} if found is None else {"recording": found}


def _repeats_audio_names(table: Table, column: int) -> bool:
    """Whether a column names recordings. If every row has a different file, those are more likely the rows' clips."""
    return _holds_audio_names(table, column) and len({*table.column(column)}) < len(table.rows)


def _holds_audio_names(table: Table, column: int) -> bool:
    """Whether a column names audio files. One that is called "label" holds labels, even if they look like files."""
    may_name_files = table.names[column] and _singular(table.names[column]) not in ("label", "annotation")
    return bool(may_name_files) and all(map(is_audio_name, {*table.column(column)}))


def _marks(table: Table, roles: dict[str, int], choice: Choice) -> list[Mark]:
    """Return a mark for each row. A label is looked for only if it is needed: for stretches, and not for onsets."""
    if (unit := table.find("format")) is not None and "time" in words(table.names[unit]):  # Audition's markers
        for place, cell in zip(table.rows, table.column(unit), strict=True):
            if cell.lower() != "decimal":
                raise ValueError(f"{place}: its times are in {cell!r}, not in seconds; export them as decimal times")
    marks = [make_mark(place, {role: row[index] for role, index in roles.items()}) for place, row in table.rows.items()]
    if "duration" in roles:
        marks = close_gaps(marks)
    if choice.onsets or all(mark.end == mark.start for mark in marks):
        return marks
    if (column := _label_column(table, roles, marks, choice)) is None:
        return marks
    return [mark._replace(label=plain(cell)) for mark, cell in zip(marks, table.column(column), strict=True)]


def follow_each_other(starts: Sequence[str], ends: Sequence[str]) -> bool:
    """Whether two columns look like starts and ends: most of their stretches end about when the next one starts."""
    pairs = [(number(start), number(end)) for start, end in zip(starts, ends, strict=True)]
    stretches = sorted({(start, end) for start, end in pairs if start is not None and end is not None})
    is_apart = [start <= end <= (later + later_end) / 2 for (start, end), (later, later_end) in pairwise(stretches)]
    return bool(stretches) and is_apart.count(True) >= is_apart.count(False)


def _label_column(table: Table, roles: dict[str, int], marks: list[Mark], choice: Choice) -> int | None:
    """Return the column that was asked for, or is known to hold labels, or is the only one with text."""
    if choice.label_column == NO_COLUMN and NO_COLUMN not in table.names:
        return None
    # A name does not apply to a table without a header, so Audacity's labels can be read along with tables.
    applies = any(table.names) or str(choice.label_column).isdecimal()
    if applies and (chosen := choice.find("label_column", table.names)) is not None:
        return chosen
    free = [column for column in range(len(table.names)) if column not in roles.values()]
    if not (filled := [column for column in free if any(table.column(column))]):
        return None
    if not any(table.names) and len(filled) == 1 and not _holds_durations(table.column(filled[0]), marks):
        return filled[0]  # Audacity's layout: a start, an end and a label
    usable = [column for column in filled if not _holds_audio_names(table, column)]
    texts = [column for column in usable if _holds_text(table, column)]
    if ranks := _named_as_labels(table, usable):
        if _is_clear_choice(table, ranks):
            return ranks[0][0]
    elif _named_as_labels(table, [column for column in free if column not in filled]):
        if not texts:
            return None  # there is a column for labels, and it is empty
    elif len(found := {*texts, *(c for c in usable if _singular(table.names[c]) in _NUMBERED_LABEL_NAMES)}) == 1:
        cells = table.column(column := found.pop())
        if cells.count("") < len(cells) / 2:  # a column that is mostly empty holds remarks
            return column
    shown = [name or f"{cell} ..." for name, cell in zip(table.names, table.rows[marks[0].place], strict=True)]
    raise ValueError(
        f"it is not clear which column holds the labels: {listed(shown)}. Give its name or number, or {NO_COLUMN!r}, "
        "with --label-column (in Python, label_column=)"
    )


def _singular(name: str) -> str:
    return _core(name).removesuffix("s")


def _named_as_labels(table: Table, columns: list[int]) -> list[list[int]]:
    """Return those of `columns` that have the name of a column of labels, in groups from the highest rank down."""
    names = {column: _singular(table.names[column]) for column in columns}
    groups = ([c for name in group for c in columns if names[c] == name.removesuffix("s")] for group in _LABEL_NAMES)
    return list(filter(None, groups))


def _is_clear_choice(table: Table, ranks: list[list[int]]) -> bool:
    """Whether the first column of the highest rank is clearly the one with the labels.

    The others of that rank must group the rows in the same way, as a species' code and its name do. No column of a
    lower rank may be filled in for more rows, unless the first is called "label".
    """
    best, *equals = (table.column(column) for column in ranks[0])
    n_distinct_rows = len(set(zip(best, *equals, strict=True)))
    if any(len(set(cells)) != n_distinct_rows for cells in (best, *equals)):
        return False
    is_outdone = any(table.column(column).count("") < best.count("") for group in ranks[1:] for column in group)
    return not is_outdone or _singular(table.names[ranks[0][0]]) == "label"


def _holds_text(table: Table, column: int) -> bool:
    if _NEVER_LABELS & {*words(table.names[column])}:
        return False
    return any(number(cell) is None and not _NO_TEXT.fullmatch(cell) for cell in {*table.column(column)})


def _holds_durations(cells: list[str], marks: list[Mark]) -> bool:
    """Whether each cell is its row's duration, to the digits given. If all are whole numbers, they count as labels."""
    for cell, mark in zip(cells, marks, strict=True):
        decimals = len(re.split("[.,]", cell + ".")[1])
        if (value := number(cell)) is None or abs(value - (mark.end - mark.start)) > 1.5 * 0.1 ** max(2, decimals):
            return False
    return any((number(cell) or 0) % 1 != 0 for cell in cells)
