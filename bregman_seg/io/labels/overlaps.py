"""Make one sequence of segments from marks that overlap, without losing any."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from bregman_seg.io.labels.marks import Mark

JOINER = "+"
MAX_AT_ONCE = 100
SLIP_SECONDS = 0.05  # about how far off a boundary is when it is placed by hand


class Piece(NamedTuple):
    """A stretch of time, and the marks that cover all of it."""

    start: float
    end: float
    marks: Sequence[Mark]

    @property
    def labels(self) -> list[str]:
        """The different labels of its marks, in alphabetical order."""
        return sorted({mark.label for mark in self.marks})


def pieces_of(marks: Sequence[Mark]) -> list[Piece]:
    """Cut time into pieces at the edges of `marks`, which are stretches in order of their starts.

    Two marks whose overlap is a slip (see `_is_slip`) meet in its middle. Any other overlap is a piece of its own.
    """
    if all(before.end <= after.start for before, after in pairwise(marks)):
        return [Piece(mark.start, mark.end, (mark,)) for mark in marks]
    pieces: list[Piece] = []
    previous: set[int] = set()
    marks = _without_slips(marks)
    for start, end, covering in _cut(marks):
        piece = Piece(start, end, [marks[index] for index in covering])
        # A mark inside another of the same label adds no boundary.
        continuing = {marks[index].label for index in covering & previous}
        if continuing and sorted(continuing) == piece.labels == pieces[-1].labels:
            piece = piece._replace(start=pieces.pop().start)
        pieces.append(piece)
        previous = covering
    return pieces


def _without_slips(marks: Sequence[Mark]) -> list[Mark]:
    starts, ends = [mark.start for mark in marks], [mark.end for mark in marks]
    sounding: list[int] = []
    for later, mark in enumerate(marks):
        sounding = [index for index in sounding if marks[index].end > mark.start]
        if len(sounding) >= MAX_AT_ONCE:
            raise ValueError(f"{mark.place}: the rows that overlap here are past the limit of {MAX_AT_ONCE} at once")
        for earlier in sounding:
            if _is_slip(marks[earlier], mark):
                middle = (mark.start + marks[earlier].end) / 2
                ends[earlier], starts[later] = min(ends[earlier], middle), max(starts[later], middle)
        sounding.append(later)
    return [mark._replace(start=start, end=end) for mark, start, end in zip(marks, starts, ends, strict=True)]


def _is_slip(earlier: Mark, later: Mark) -> bool:
    """Whether two marks overlap by under half of either, and do so briefly or have the same label."""
    overlap = earlier.end - later.start
    is_slight = overlap < min(earlier.end - earlier.start, later.end - later.start) / 2
    return is_slight and (round(overlap, 9) <= SLIP_SECONDS or earlier.label == later.label)


def _cut(marks: Sequence[Mark]) -> Iterator[tuple[float, float, set[int]]]:
    """Yield each stretch between two neighbouring edges that some marks cover, with their indices."""
    edges = sorted((time, index) for index, mark in enumerate(marks) for time in (mark.start, mark.end))
    covering: set[int] = set()
    start = 0.0
    for time, here in groupby(edges, key=itemgetter(0)):
        if covering:
            yield start, time, covering
        start, covering = time, covering ^ {index for _, index in here}
