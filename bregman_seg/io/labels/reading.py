"""Read segments and onsets from label files."""

import json
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from bregman_seg.io.labels.formats import FORMATS, detect_format
from bregman_seg.io.labels.marks import Choice, Mark, listed
from bregman_seg.io.labels.overlaps import JOINER, pieces_of
from bregman_seg.io.names import is_audio_name, pair_names, recording_stem
from bregman_seg.parameters import check_option
from bregman_seg.segmentation import Segmentation

MAX_BYTES = 256 << 20
NOT_RECORDINGS = "If those are no recordings, pass --file-column none (in Python, file_column=)."
_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0+)?")


def read_labels(
    path: Any,
    *,
    encoding: str = "utf-8",
    format: str | None = None,
    label_column: str | int | None = None,
    tier: str | int | None = None,
    recording: str | None = None,
    file_column: str | int | None = None,
) -> Segmentation:
    """Read segments from Audacity labels, a .lab file, CSV, JSON, a Raven table, a TextGrid, RTTM or JAMS.

    A table's rows hold a start and an end, in seconds, and a label; a header may name other layouts. Tabs, commas,
    semicolons or spaces separate them, and decimal commas, titles, blank lines and any order of rows are understood.
    Point labels mark no stretch, and are left out with a warning. Anything unclear raises a ValueError with the cause.

    Rows that cross by up to 50 ms meet in the middle. Where they really overlap, the shared time is a segment with
    both names, such as "tit+wren", and is flagged in `Segmentation.overlaps`.

    Parameters
    ----------
    path : path
        The label file.
    encoding : str, default="utf-8"
        Its text encoding, unless it starts with a byte-order mark.
    format : str, optional
        One of the formats of `write_labels`. By default the content and the extension tell.
    label_column : str or int, optional
        The column of a table that holds the labels: its name, its number from 1, or "none". By default it is the one
        that is named as labels are, or else the only one with text.
    tier : str or int, optional
        The tier of a TextGrid, or the annotation of a JAMS file: its name or namespace, or its number from 1. It is
        needed if several hold segments.
    recording : str, optional
        The name or path of the recording whose rows are wanted. It is needed if the file holds several.
    file_column : str or int, optional
        The column of a table that names each row's recording, or "none" if all rows are about one. By default it is
        the one that is named as files are, or that repeats the names of audio files.

    Returns
    -------
    Segmentation
        The labels are integers if all are written as such, and names otherwise.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = (path := Path(folder, "song.csv")).write_text("Start;End;Label\\n0,5;2;verse\\n")
    ...     list(read_labels(path))
    [Segment(start=0.5, end=2.0, label='verse')]
    """
    file = LabelFile(path, Choice(label_column, tier, file_column), encoding, format)
    return file.segments(file.pick(recording))


def read_onsets(
    path: Any,
    *,
    encoding: str = "utf-8",
    format: str | None = None,
    tier: str | int | None = None,
    recording: str | None = None,
    file_column: str | int | None = None,
) -> np.ndarray:
    """Read onset times: one a line, point labels, or the starts in any file that `read_labels` takes.

    Parameters
    ----------
    path : path
        The file.
    encoding, format, tier, recording, file_column
        As in `read_labels`. Without `tier`, the only tier of points is read if there is one.

    Returns
    -------
    ndarray of shape (n_onsets,)
        Ascending times, in seconds.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = (path := Path(folder, "loop.onsets")).write_text("0.25\\n1.0\\n")
    ...     read_onsets(path)
    array([0.25, 1.  ])
    """
    file = LabelFile(path, Choice(tier=tier, file_column=file_column, onsets=True), encoding, format)
    return file.onsets(file.pick(recording))


class LabelFile:
    """The rows of a label file, by recording. `recordings` lists those that the rows name, or just "" if none do."""

    def __init__(self, path: Any, choice: Choice, encoding: str = "utf-8", format: str | None = None) -> None:
        self.path = path
        if format is not None:
            check_option(format, "format", FORMATS)
        self._marks: dict[str, list[Mark]] = {}
        with self._naming_faults():
            text = _read_text(path, encoding)
            read = (FORMATS[format] if format else detect_format(path, text)).read
            for mark in read(text, choice):
                self._marks.setdefault(mark.recording, []).append(mark)
            if "" in self._marks and len(self._marks) > 1:
                raise ValueError(f"{self._marks[''][0].place}: it names no recording, and other rows do")
        for marks in self._marks.values():
            marks.sort(key=lambda mark: (mark.start, mark.end))
        self.recordings, self.is_empty = list(self._marks) or [""], not self._marks
        self.has_stretches = any(mark.end > mark.start for marks in self._marks.values() for mark in marks)

    def pick(self, recording: Any) -> str:
        """Return the file's own name for the `recording` that a user asked for. None asks for its only recording."""
        if self.recordings == [""] or (recording is None and len(self.recordings) == 1):
            return self.recordings[0]
        if not (found := pair_names([] if recording is None else [str(recording)], self.recordings, f"in {self.path}")):
            fault = "choose one with recording=" if recording is None else f"{str(recording)!r} is not among them"
            raise ValueError(
                f"{self.path} holds the labels of the recordings {listed(self.recordings)}; {fault}. {NOT_RECORDINGS}"
            )
        return found[str(recording)]

    def is_about(self, audio: Any) -> bool:
        """Whether this file of one recording suits `audio`: it is named after it, or its rows name no other audio."""
        name = self.recordings[0]
        return not is_audio_name(name) or any(
            pair_names([str(audio)], [each], "") for each in (name, recording_stem(self.path))
        )

    def onsets(self, recording: str) -> np.ndarray:
        """Return the starts of a recording's rows."""
        return np.array([mark.start for mark in self._marks.get(recording, [])], dtype=float)

    def segments(self, recording: str) -> Segmentation:
        """Return the segments of a recording's rows. Points among them are left out, with a warning."""
        marks = self._marks.get(recording, [])
        points = [mark for mark in marks if mark.end == mark.start]
        with self._naming_faults():
            if points and len(points) == len(marks):
                place = points[0].place
                raise ValueError(f"{place}: there are only points in time; a segment needs a start and a later end")
            pieces = pieces_of([mark for mark in marks if mark.end > mark.start])
        if points:
            count = f"{len(points)} point label(s)"
            warnings.warn(
                f"{self.path}, {points[0].place}: left out {count}, which mark no stretch of time.", stacklevel=3
            )
        labels = [piece.labels for piece in pieces]
        confidences = [mark.confidence for piece in pieces for mark in piece.marks]
        has_confidences = pieces and all(value is not None and 0 <= value <= 1 for value in confidences)
        overlaps = [len(names) > 1 for names in labels]
        return Segmentation(
            [(piece.start, piece.end) for piece in pieces],
            _typed([JOINER.join(filter(None, names)) for names in labels]),
            [min(mark.confidence or 0 for mark in piece.marks) for piece in pieces] if has_confidences else None,
            overlaps=overlaps if any(overlaps) else None,
        )

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:
            line = error.object[: error.start].count(b"\n") + 1
            raise ValueError(
                f"{self.path}, line {line}: this is not {error.encoding} text; save the file as UTF-8, or name its "
                "encoding, as in --encoding cp1252 (in Python, encoding=)."
            ) from None
        except json.JSONDecodeError as error:
            raise ValueError(f"{self.path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{self.path}, {error}.") from None


def without_overlaps(segmentation: Segmentation) -> Segmentation:
    """Leave out the segments in which labels overlap. If a name such as "1+2" had made integers text, undo that."""
    if segmentation.overlaps is None:
        return segmentation
    alone = ~segmentation.overlaps
    return Segmentation(segmentation.intervals[alone], _typed(segmentation.labels[alone].astype(str).tolist()))


def _typed(names: Sequence[str]) -> Sequence[int] | Sequence[str]:
    return [int(name.partition(".")[0]) for name in names] if all(map(_INTEGER.fullmatch, names)) else names


def _read_text(path: Any, encoding: str) -> str:
    with Path(path).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"as a label file, is past the limit of {MAX_BYTES >> 20} MiB")
    if content.startswith(b"ooBinaryFile"):
        raise ValueError('in Praat\'s binary format, cannot be read; use "Save as text file"')
    marked = json.detect_encoding(content)  # by the byte-order mark; "utf-8" without one
    try:
        return content.decode(encoding if marked == "utf-8" else marked)
    except LookupError:
        raise ValueError(f"there is no text encoding named {encoding!r}") from None
