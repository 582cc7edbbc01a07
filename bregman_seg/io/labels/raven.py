"""Raven's selection tables. They are read as any table is, with two rules of their own."""

from bregman_seg.io.labels.columns import Table
from bregman_seg.io.labels.marks import Mark, end_after, read_time
from bregman_seg.io.labels.records import ONE_CELL, Records, Subject, as_text_cell, quoted, row_of, visible

_HEADER = "Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)", "High Freq (Hz)"
_USUAL_BAND = 0.0, 22050.0  # Hz; all that a recording at 44.1 kHz holds


def is_selection_table(table: Table) -> bool:
    """Whether `table` has two columns that every table from Raven, or written for it, has."""
    return {"Selection", "Begin Time (s)"} <= {*table.names}


def selections(table: Table, marks: list[Mark]) -> list[Mark]:
    """Return one mark for each selection, of the `marks` that the rows of `table` gave.

    Raven lists a selection once for each view and channel. If the table spans a sequence of files, its times run on
    through all of them, and the column "File Offset (s)" has each start within its own file.
    """
    selection, offset = table.names.index("Selection"), table.find("file offset")
    unique: dict[tuple[str, Mark], Mark] = {}
    for mark in marks:
        row = table.rows[mark.place]
        if offset is None:
            mark = mark._replace(recording="")
        elif mark.recording:
            start = read_time(mark.place, "file offset", row[offset])
            mark = mark._replace(start=start, end=end_after(start, mark.end - mark.start))
        unique.setdefault((row[selection], mark._replace(place="")), mark)
    return list(unique.values())


def format_raven(records: Records, subject: Subject) -> str:
    """Return a table with a box for each segment, or a line for each onset, over the whole band."""
    measures = [name for name in ("confidence", "strength") if any(name in record for record in records)]
    low, high = subject.band or _USUAL_BAND
    lines = [[*_HEADER, "Annotation", *(name.title() for name in measures)]]
    for count, record in enumerate(records, 1):
        start, end, label = row_of(record)
        cell = str(as_text_cell(visible(label))).translate(ONE_CELL)
        cell = quoted(cell) if cell.startswith('"') else cell
        box = f"{start:.6f}", f"{end:.6f}", f"{low:.1f}", f"{high:.1f}"
        values = ("" if record[name] is None else f"{record[name]:.6f}" for name in measures)
        lines.append([str(count), "Spectrogram 1", str(subject.channel + 1), *box, cell, *values])
    return "".join("\t".join(line) + "\n" for line in lines)
