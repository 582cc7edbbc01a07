"""Which columns of a table hold the times, the label and the name of the recording. A label is never guessed."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from bregman_seg.io.labels.marks import Choice, Mark, listed, make_mark, number, plain

MAX_CELLS = 100_000_000
NO_LABEL = "none"  # as the label column, it reads a table without labels
START_NAMES = ("start", "begin", "onset", "onsets", "from", "tmin", "xmin", "time", "times")
END_NAMES = ("end", "stop", "offset", "to", "tmax", "xmax", "finish")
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
        "class", "class name", "category", "species", "species code", "common name", "scientific name", "call type",
        "syllable", "speaker", "state", "event", "chord", "word", "phone", "phoneme", "behavior", "behaviour",
    ),
    ("name", "marker name", "text"),
)  # fmt: skip
_NUMBERED_LABEL_NAMES = ("type", "note", "cluster")  # these count only where no column holds text
_NEVER_LABELS = {"view", "channel", "file", "filename", "path", "date", "clock", "format"}  # words of a column's name
_FILLER_WORDS = {"s", "sec", "secs", "seconds", "in", "event", "segment", "time"}
_OTHER_UNITS = {"ms", "msec", "millis", "milliseconds", "sample", "samples", "frame", "frames", "min", "minutes"}
_MISSING = re.compile(r"|-+|\?+|n/?a|nan|null|none|[+-]?inf(inity)?|#[A-Z/0]+[!?]?", re.IGNORECASE)


class Table(NamedTuple):
    """Rows of cells, each as long as `names`, and where each stands in the file. An unnamed column's name is ""."""

    names: list[str]
    places: list[str]
    rows: list[list[str]]

    def column(self, index: int) -> list[str]:
        """Return the cells of one column."""
        return [row[index] for row in self.rows]

    def find(self, core: str) -> int | None:
        """Return the first column whose name, without its units, is `core`."""
        return next((index for index, name in enumerate(self.names) if _core(name) == core), None)


def words(name: str) -> list[str]:
    """Return the words of a column's name, in lower case."""
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _core(name: str) -> str:
    """Return what a column's name says besides its units: "begin" for "Begin Time (s)"."""
    return " ".join([word for word in words(name) if word not in _FILLER_WORDS | _OTHER_UNITS] or words(name)[:1])


def find_roles(names: Sequence[str]) -> dict[str, int]:
    """Return the column of each role but the label's that `names` mention; none unless the start is among them."""
    cores, roles = [_core(name) for name in names], {}
    for role, synonyms in _ROLES.items():
        ranked = [
            (bool(_OTHER_UNITS & {*words(names[column])}), synonyms.index(core), column)
            for column, core in enumerate(cores)
            if core in synonyms
        ]
        if ranked:
            roles[role] = min(ranked)[-1]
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
    """Return a mark for each row. A label is looked for only if it is needed: for stretches, and not for onsets."""
    if (unit := table.find("format")) is not None and "time" in words(table.names[unit]):  # Audition's markers
        for place, cell in zip(table.places, table.column(unit), strict=True):
            if cell.lower() != "decimal":
                raise ValueError(f"{place}: its times are in {cell!r}, not in seconds; export them as decimal times")
    marks = [
        make_mark(place, {role: row[column] for role, column in roles.items()})
        for place, row in zip(table.places, table.rows, strict=True)
    ]
    if choice.onsets or all(mark.end == mark.start for mark in marks):
        return marks
    if (column := _label_column(table, roles, marks, choice)) is None:
        return marks
    return [mark._replace(label=plain(row[column])) for mark, row in zip(marks, table.rows, strict=True)]


def follow_each_other(starts: Sequence[str], ends: Sequence[str]) -> bool:
    """Whether two columns look like starts and ends: most of their stretches end about when the next one starts."""
    pairs = [(number(start), number(end)) for start, end in zip(starts, ends, strict=True)]
    stretches = sorted((start, end) for start, end in pairs if start is not None and end is not None)
    n_apart = sum(start <= end <= (later + later_end) / 2 for (start, end), (later, later_end) in pairwise(stretches))
    return bool(stretches) and 2 * n_apart >= len(stretches) - 1


def _label_column(table: Table, roles: dict[str, int], marks: list[Mark], choice: Choice) -> int | None:
    """Return the column that was asked for, or is known to hold labels, or is the only one with text."""
    if choice.label_column == NO_LABEL and NO_LABEL not in table.names:
        return None
    # A name does not apply to a table without a header, so Audacity's labels can be read along with tables.
    applies = any(table.names) or str(choice.label_column).isdecimal()
    if applies and (chosen := choice.find("column", table.names)) is not None:
        return chosen
    free = [column for column in range(len(table.names)) if column not in roles.values()]
    filled = [column for column in free if any(table.column(column))]
    if not filled:
        return None
    if not any(table.names) and len(filled) == 1 and not _holds_durations(table.column(filled[0]), marks):
        return filled[0]  # Audacity's layout: a start, an end and a label
    names = {column: _core(table.names[column]).removesuffix("s") for column in free}
    groups = [[name.removesuffix("s") for name in group] for group in _LABEL_NAMES]
    texts = [column for column in filled if _holds_text(table, column)]
    if known := next(filter(None, ([c for name in group for c in filled if names[c] == name] for group in groups)), []):
        # Species in code and by name say the same, and either will do.
        if _are_equivalent([table.column(column) for column in known]):
            return known[0]
    elif any(names[column] in group for group in groups for column in free):
        if not texts:
            return None  # there is a column for labels, and it is empty
    elif len(found := texts or [column for column in filled if names[column] in _NUMBERED_LABEL_NAMES]) == 1:
        return found[0]
    shown = [name or f"{cell} ..." for name, cell in zip(table.names, table.rows[0], strict=True)]
    raise ValueError(
        f"it is not clear which column holds the labels: {listed(shown)}. Give its name or number, or {NO_LABEL!r}, "
        "with --label-column (in Python, label_column=)"
    )


def _holds_text(table: Table, column: int) -> bool:
    if _NEVER_LABELS & {*words(table.names[column])}:
        return False
    return any(number(cell) is None and not _MISSING.fullmatch(cell) for cell in {*table.column(column)})


def _holds_durations(cells: list[str], marks: list[Mark]) -> bool:
    """Whether each cell is its row's duration, to the digits given. Whole numbers may be labels that happen to be."""
    for cell, mark in zip(cells, marks, strict=True):
        decimals = len(re.split("[.,]", cell + ".")[1])
        if (value := number(cell)) is None or abs(value - (mark.end - mark.start)) > 1.5 * 0.1 ** max(2, decimals):
            return False
    return any((number(cell) or 0) % 1 for cell in cells)


def _are_equivalent(columns: list[list[str]]) -> bool:
    n_distinct_rows = len(set(zip(*columns, strict=True)))
    return all(len(set(column)) == n_distinct_rows for column in columns)
