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
# What a spreadsheet would run. Apostrophes count in, so that one can always be taken off again.
_FORMULA = re.compile(r"'*(?:\s*[=+@-]|[\t\r])")


class Subject(NamedTuple):
    """What records are about, beyond their own values. Each format takes what it has a place for.

    Attributes
    ----------
    columns : sequence of str
        The keys of a record. They head a table that has no rows, and tell onsets from segments.
    recording : str
        The name of the recording.
    duration : float
        Its length in seconds, or 0 if that is not known.
    band : (float, float) or None
        The lowest and highest frequency that was listened to, in Hz.
    channel : int
        The channel that was listened to, counted from 0.
    tier : str or None
        The name of the tier.
    """

    columns: Sequence[str]
    recording: str = ""
    duration: float = 0.0
    band: tuple[float, float] | None = None
    channel: int = 0
    tier: str | None = None

    @property
    def holds_onsets(self) -> bool:
        """Whether the records are onsets."""
        return "time" in self.columns


def segment_records(segmentation: Segmentation) -> Records:
    """Return one dictionary for each segment."""
    if not isinstance(segmentation, Segmentation):
        raise TypeError(f"segmentation must be a Segmentation, got {type(segmentation).__name__}.")
    columns = dict(
        zip(SEGMENT_COLUMNS, [*segmentation.intervals.T.tolist(), segmentation.labels.tolist()], strict=True)
    )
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


def as_text_cell(value: Any) -> Any:
    """Return `value`, with an apostrophe in front if it is text that a spreadsheet would run."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def from_text_cell(cell: str) -> str:
    """Undo `as_text_cell`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
