"""Segments and onsets as plain records, which every format is written from."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from bregman_seg.segmentation import Segmentation, check_onsets

Records = Sequence[dict[str, Any]]
SEGMENT_COLUMNS = ("start", "end", "label")
ONSET_COLUMNS = ("time",)
ONE_CELL = str.maketrans("\t\r\n", "   ")  # keeps a label in its place in a tab-separated line
# Text that a spreadsheet would run as a formula. Leading apostrophes match too, so that escaping can always be undone.
_FORMULA = re.compile(r"'*(?:\s*[=+@-]|[\t\r])")


class Subject(NamedTuple):
    """What a set of records is about. Each format writes those of these details that it has a place for."""

    columns: Sequence[str]  # the keys of a record; they head a table that has no rows, and tell onsets from segments
    recording: str = ""  # its name
    duration: float = 0.0  # of the recording, in seconds; 0 if that is not known
    band: tuple[float, float] | None = None  # the lowest and highest frequency that was analysed, in Hz
    channel: int = 0  # the one that was analysed, counted from 0
    tier: str | None = None  # the name to give the tier

    @property
    def holds_onsets(self) -> bool:
        """Whether the records are onsets."""
        return "time" in self.columns


def segment_records(segmentation: Segmentation) -> Records:
    """Return one dictionary for each segment."""
    if not isinstance(segmentation, Segmentation):
        raise TypeError(f"segmentation must be a Segmentation, got {type(segmentation).__name__}.")
    starts, ends = segmentation.intervals.T.tolist()
    columns = {"start": starts, "end": ends, "label": segmentation.labels.tolist()}
    if segmentation.confidences is not None:
        columns["confidence"] = segmentation.confidences.round(6).tolist()
    if segmentation.origin is not None:
        dated = segmentation.to_frame()
        columns |= {f"{edge}_date": [date.isoformat() for date in dated[edge]] for edge in ("start", "end")}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def onset_records(onsets: Any, strengths: Any = None) -> Records:
    """Return one dictionary for each onset. A strength that is not finite is unknown: None."""
    times = check_onsets(onsets).tolist()
    if strengths is None:
        return [{"time": time} for time in times]
    if len(strengths) != len(times):
        raise ValueError(f"Got {len(times)} onsets but {len(strengths)} strengths; give one strength for each.")
    return [{"time": time, "strength": _finite(value)} for time, value in zip(times, strengths, strict=True)]


def _finite(value: Any) -> float | None:
    """Return a measure to six decimals, or None for NaN and infinity, which JSON lacks."""
    return round(float(value), 6) if math.isfinite(value) else None


def row_of(record: dict[str, Any]) -> tuple[float, float, int | str]:
    """Return the start, end and label of a segment, or of an onset as a point."""
    if "time" in record:
        return record["time"], record["time"], "onset"
    return record["start"], record["end"], record["label"]


def visible(label: int | str) -> int | str:
    """Return `label`, or a name for a blank one, in the formats where a blank means that there is no segment."""
    return label if str(label).strip() else "unnamed"


def quoted(text: str) -> str:
    """Return `text` in double quotes, with any inside it doubled."""
    return '"' + text.replace('"', '""') + '"'


def as_text_cell(value: Any) -> Any:
    """Return `value`, with an apostrophe in front if it is text that a spreadsheet would run."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def from_text_cell(cell: str) -> str:
    """Undo `as_text_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
