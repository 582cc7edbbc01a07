"""Raven's selection tables. They are read as any table is, with two rules of their own."""

from bregman_seg.io.labels.columns import Table
from bregman_seg.io.labels.marks import Mark, number
from bregman_seg.io.labels.records import ONE_CELL, Records, Subject, as_text_cell, row_of, visible

_HEADER = "Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"
_USUAL_BAND = 0.0, 22050.0  # Hz; all that a recording at 44.1 kHz holds


def is_selection_table(table: Table) -> bool:
    """Whether `table` has the columns that Raven and the programs that write for it begin with."""
    return {"Selection", "Begin Time (s)"} <= {*table.names}


def selections(table: Table, marks: list[Mark]) -> list[Mark]:
    """Return one mark for each selection, of the `marks` that the rows of `table` gave.

    Raven lists a selection once for each view and channel. If the table spans a sequence of files, its times run on
    through all of them, and the column "File Offset (s)" has each start within its own file.
    """
    if (offset := table.find("file offset")) is None:
        marks = [mark._replace(recording="") for mark in marks]
    else:
        offsets = _by_place(table, offset)
        marks = [_starting_at(mark, offsets[mark.place]) for mark in marks]
    unique: dict[tuple[str, Mark], Mark] = {}
    numbers = _by_place(table, table.names.index("Selection"))
    for mark in marks:
        unique.setdefault((numbers[mark.place], mark._replace(place="")), mark)
    return list(unique.values())


def _by_place(table: Table, column: int) -> dict[str, str]:
    return dict(zip(table.places, table.column(column), strict=True))


def _starting_at(mark: Mark, cell: str) -> Mark:
    if not mark.recording:
        return mark
    if (start := number(cell)) is None or start < 0:
        raise ValueError(f"{mark.place}: the file offset must be a number of 0 or more, got {cell[:40]!r}")
    return mark._replace(start=start, end=max(start, round(start + (mark.end - mark.start), 9)))


def format_raven(records: Records, subject: Subject) -> str:
    """Return a table with a box for each segment, or a line for each onset, over the whole band."""
    measures = [name for name in ("confidence", "strength") if any(name in record for record in records)]
    low, high = subject.band or _USUAL_BAND
    lines = [[*_HEADER, "Annotation", *(name.title() for name in measures)]]
    for count, record in enumerate(records, 1):
        start, end, label = row_of(record)
        cell = str(as_text_cell(visible(label))).translate(ONE_CELL)
        cell = '"' + cell.replace('"', '""') + '"' if cell.startswith('"') else cell
        box = f"{start:.6f}", f"{end:.6f}", f"{low:.1f}", f"{high:.1f}"
        values = ("" if record[name] is None else f"{record[name]:.6f}" for name in measures)
        lines.append([str(count), "Spectrogram 1", str(subject.channel + 1), *box, cell, *values])
    return "".join("\t".join(line) + "\n" for line in lines)
