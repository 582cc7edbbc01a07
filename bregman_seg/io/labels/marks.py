"""The rows of a label file, whatever its format, and the choices that say which of them are wanted."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_NUMBER = re.compile(r"(?:(?:(\d+):)?(\d+):)?([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)(?: ?s)?", re.IGNORECASE)
_MAX_LISTED = 40
NO_COLUMN = "none"


class Mark(NamedTuple):
    """A stretch, or a point if it ends where it starts.

    `place` is its line or item, for messages. `recording` is empty unless the file names one for each row.
    """

    place: str
    start: float
    end: float
    label: str
    confidence: float | None = None
    recording: str = ""


@dataclass
class Choice:
    """What to read from files that hold more than one set of labels.

    Attributes
    ----------
    label_column, tier, file_column : str, int or None
        A name, or a number from 1. A column may be `NO_COLUMN` too.
    onsets : bool
        Whether only the starts are wanted.
    is_strict : bool
        Whether a file must have the column or tier. If not, one that lacks it is read as if none had been given.
    met, unmet : set of str, dict of str
        Which of the first three some file had; and, for each that some file lacked, the fault.
    """

    label_column: str | int | None = None
    tier: str | int | None = None
    file_column: str | int | None = None
    onsets: bool = False
    is_strict: bool = True
    met: set[str] = field(default_factory=set)
    unmet: dict[str, str] = field(default_factory=dict)

    def find(self, option: str, names: Sequence[str]) -> int | None:
        """Return the place among `names` of what `option`, one of the first three attributes, asks for, if anything."""
        if (wanted := getattr(self, option)) is None:
            return None
        kind = option.rpartition("_")[2]
        folded = plain(str(wanted)).casefold()
        found = [index for index, name in enumerate(names) if name == wanted]
        if not found and isinstance(wanted, str):
            found = [index for index, name in enumerate(names) if plain(name).casefold() == folded]
        if not found and folded.isdecimal() and 1 <= int(folded) <= len(names):
            found = [int(folded) - 1]
        if len(found) == 1:
            self.met.add(option)
            return found[0]
        fault = f"several {kind}s are named {wanted!r}, so give a number" if found else f"there is no {kind} {wanted!r}"
        self.unmet[option] = f"{fault}; the {kind}s are {listed(names)}"
        if found or self.is_strict:
            raise ValueError(self.unmet[option])
        return None


class Tier(NamedTuple):
    """One set of labels among several in a file. They are read only if it is chosen, so that no other can fail."""

    name: str
    has_stretches: bool
    has_points: bool
    read: Callable[[], list[Mark]]


def number(cell: str) -> float | None:
    """Read 1.5, 1,5, 1.5 s, 0:01.5 or 0:00:01.5."""
    if len(cell) < 300 and cell.replace(".", "", 1).isdecimal():  # a short cut for nearly all cells
        return float(cell)
    if not (match := _NUMBER.fullmatch(cell)):
        return None
    hours, minutes, seconds = match.groups("0")
    value = 3600 * float(hours) + 60 * float(minutes) + float(seconds.replace(",", "."))
    return value if math.isfinite(value) else None


def make_mark(place: str, cells: dict[str, str]) -> Mark:
    """Return the mark that has these cells: a start, and any of end, duration, label, confidence and recording."""
    times = {}
    for role in ("start", "end", "duration"):
        if role in cells:
            if (time := number(cells[role])) is None or time < 0:
                raise ValueError(f"{place}: the {role} must be a number of 0 or more, got {cells[role][:40]!r}")
            times[role] = time
    start = times["start"]
    # The rounding lets 0.1 + 0.2 meet a start at 0.3.
    end = times.get("end", max(start, round(start + times["duration"], 9)) if times.get("duration") else start)
    if end < start:
        raise ValueError(f"{place}: it ends at {end:g} s, before its start at {start:g} s")
    confidence = number(cells["confidence"]) if "confidence" in cells else None
    return Mark(place, start, end, plain(cells.get("label", "")), confidence, cells.get("recording", ""))


def without_rounding_gaps(marks: list[Mark]) -> list[Mark]:
    """Close the gaps of a millisecond that come of rounding a start and a duration apart."""
    starts = {(mark.recording, mark.start) for mark in marks}

    def end_of(mark: Mark) -> float:
        later = round(mark.end + 0.001, 3)
        is_rounded = mark.start < mark.end == round(mark.end, 3) and (mark.recording, mark.end) not in starts
        return later if is_rounded and (mark.recording, later) in starts else mark.end

    return [mark._replace(end=end_of(mark)) for mark in marks]


def plain(label: str) -> str:
    """Return the one spelling of `label` that all the ways of typing its accents and spaces share."""
    return unicodedata.normalize("NFC", label.strip().replace("\N{NO-BREAK SPACE}", " "))


def listed(names: Sequence[str]) -> str:
    """Return `names` with their numbers, for a message."""
    shown = ", ".join(f"{count} {name[:60]!r}" for count, name in enumerate(names[:_MAX_LISTED], 1))
    return shown + (", ..." if len(names) > _MAX_LISTED else "")


def read_tier(tiers: Sequence[Tier], choice: Choice) -> list[Mark]:
    """Return the marks of the chosen tier; or else of the only one with stretches or, for onsets, with points."""
    names = [tier.name for tier in tiers]
    if (chosen := choice.find("tier", names)) is not None:
        return tiers[chosen].read()
    with_stretches = [tier for tier in tiers if tier.has_stretches]
    with_points = [tier for tier in tiers if tier.has_points and not tier.has_stretches]
    candidates = (with_points or with_stretches) if choice.onsets else (with_stretches or with_points)
    if len(candidates) > 1:
        raise ValueError(f"its tiers are {listed(names)}; choose one with --tier (in Python, tier=)")
    return candidates[0].read() if candidates else []
