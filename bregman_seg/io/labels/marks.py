"""The rows of a label file, whatever its format, and the choices that say which of them are wanted."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bregman_seg.io.names import plain

_NUMBER = re.compile(r"(?:(?:(\d+):)?(\d+):)?([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)(?: ?s)?", re.IGNORECASE)
_MAX_LISTED = 40
NO_COLUMN = "none"


class Mark(NamedTuple):
    """One row of a label file: a stretch of time, or a point if it ends where it starts."""

    place: str  # its line or item, for messages
    start: float
    end: float
    label: str
    confidence: float | None = None
    recording: str = ""  # empty unless the file names one for each row


@dataclass
class Choice:
    """What to read from files that hold more than one set of labels.

    Each of the first three options is a name, or a number from 1. A column may also be `NO_COLUMN`.
    """

    label_column: str | int | None = None
    tier: str | int | None = None
    file_column: str | int | None = None
    onsets: bool = False  # whether only the starts are wanted
    is_strict: bool = True  # if not, a file that lacks the column or tier is read as if none had been asked for
    met: set[str] = field(default_factory=set)  # the options that some file satisfied
    unmet: dict[str, str] = field(default_factory=dict)  # for each option that some file did not satisfy, the reason

    def find(self, option: str, names: Sequence[str]) -> int | None:
        """Return the index in `names` of the column or tier that the attribute `option` asks for, if it is set."""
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
    """One of several sets of labels in a file. Only the chosen one is read, so a fault in another does no harm."""

    name: str
    has_stretches: bool
    has_points: bool
    read: Callable[[], list[Mark]]


def number(cell: str) -> float | None:
    """Return the value of a cell such as "1.5", "1,5", "1.5 s", "0:01.5" or "0:00:01.5"; None if it is no number."""
    if len(cell) < 300 and cell.replace(".", "", 1).isdecimal():  # the usual case, and too short to overflow
        return float(cell)
    if not (match := _NUMBER.fullmatch(cell)):
        return None
    hours, minutes, seconds = match.groups("0")
    value = 3600 * float(hours) + 60 * float(minutes) + float(seconds.replace(",", "."))
    return value if math.isfinite(value) else None


def read_time(place: str, role: str, cell: str) -> float:
    """Return the seconds in a cell, or refuse it in a message that gives its `place` and `role`."""
    if (time := number(cell)) is None or time < 0:
        raise ValueError(f"{place}: the {role} must be a number of 0 or more, got {cell[:40]!r}")
    return time


def end_after(start: float, duration: float) -> float:
    """Return the end of a stretch. It is rounded, so that 0.1 + 0.2 meets a start at 0.3."""
    return max(start, round(start + duration, 9))


def make_mark(place: str, cells: dict[str, str]) -> Mark:
    """Return the mark that has these cells: a start, and any of end, duration, label, confidence and recording."""
    start = end = read_time(place, "start", cells["start"])
    if "end" in cells:
        end = read_time(place, "end", cells["end"])
    elif "duration" in cells and (duration := read_time(place, "duration", cells["duration"])):
        end = end_after(start, duration)
    if end < start:
        raise ValueError(f"{place}: it ends at {end:g} s, before its start at {start:g} s")
    confidence = number(cells["confidence"]) if "confidence" in cells else None
    return Mark(place, start, end, plain(cells.get("label", "")), confidence, cells.get("recording", ""))


def close_gaps(marks: list[Mark]) -> list[Mark]:
    """Close the gaps of one millisecond that arise when starts and durations are rounded separately."""
    starts = {(mark.recording, mark.start) for mark in marks}

    def end_of(mark: Mark) -> float:
        later = round(mark.end + 0.001, 3)
        is_rounded = mark.start < mark.end == round(mark.end, 3) and (mark.recording, mark.end) not in starts
        return later if is_rounded and (mark.recording, later) in starts else mark.end

    return [mark._replace(end=end_of(mark)) for mark in marks]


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
