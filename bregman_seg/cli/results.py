"""The labels that a command gives: where they go, and in which format."""

import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bregman_seg.cli.console import emit, format_table
from bregman_seg.cli.inputs import Batch, Recording
from bregman_seg.cli.outputs import Claims, is_folder

_STATE_THE_LENGTH = ("textgrid", "textgrid_short", "jams")


class Results:
    """The labels of a batch: in a file for each recording, or together in one file or on standard output.

    `subject` is the `Subject` that all the recordings share.
    """

    def __init__(self, batch: Batch, claims: Claims, output: str | None, format: str | None, subject: Any) -> None:
        from bregman_seg.io.labels.formats import EXTENSIONS, HOLD_SEVERAL_RECORDINGS, SUFFIXES, label_format

        self._batch, self._force, self._shared = batch, claims.force, subject
        self._records: list[dict[str, Any]] = []
        self._own_files: dict[Recording, Path] = {}
        self._one_file = None
        self._subject: Any = None  # of the latest recording
        if output is None or output == "-":
            self._format = format or ("table" if sys.stdout.isatty() else "csv" if batch.many else "audacity")
        elif format == "table":
            raise ValueError("A table is for the screen; choose another --format for a file.")
        elif is_folder(output, batch, SUFFIXES):
            self._format = format or "audacity"
            self._own_files = claims.claim_each(os.path.join(output, ""), batch, [EXTENSIONS[self._format]])
        else:
            self._one_file = claims.claim(output)
            self._format = label_format(output, format)
        holds_several = self._own_files or self._format in (*HOLD_SEVERAL_RECORDINGS, "table")
        if len(batch.recordings) > 1 and not holds_several:
            raise ValueError(
                f"The {self._format} format holds one recording: give -o a folder, or use csv, json or rttm."
            )

    @property
    def has_any(self) -> bool:
        """Whether any recording got as far as a result."""
        return self._subject is not None

    def add(self, recording: Recording, records: Sequence[dict[str, Any]], duration: float | None = None) -> str:
        """Write or keep a recording's `records`, and return the end of a sentence that says where they go."""
        from bregman_seg.io.labels.writing import write_records

        self._subject = self._describe(recording, duration)
        if path := self._own_files.get(recording):
            write_records(records, self._subject, path, self._format, self._force)
        elif self._batch.many:
            name = recording.name if self._format == "rttm" else recording.title
            self._records += [{"file": name} | record for record in records]
        else:
            self._records += records
        return f" -> {path or self._one_file}" if path or self._one_file else ""

    def finish(self) -> None:
        """Write all that goes together, unless no recording got that far."""
        from bregman_seg.io.labels.writing import format_records, write_records

        if self._own_files or not self.has_any:
            return
        subject = (
            self._subject._replace(columns=("file", *self._subject.columns)) if self._batch.many else self._subject
        )
        if self._one_file:
            write_records(self._records, subject, self._one_file, self._format, self._force)
        elif self._format == "table":
            emit(format_table(self._records, subject.columns))
        else:
            emit(format_records(self._records, self._format, subject))

    def _describe(self, recording: Recording, duration: float | None) -> Any:
        from bregman_seg.io import AudioReader

        subject = self._shared._replace(recording=recording.name)
        if self._format == "raven":  # its boxes span the band
            low, high = subject.band or (0, math.inf)
            with AudioReader(recording.path) as reader:
                return subject._replace(band=(low, min(high, reader.sr / 2)))
        if self._format in _STATE_THE_LENGTH and not duration:
            with AudioReader(recording.path) as reader:
                duration = reader.duration or sum(map(len, reader)) / reader.sr
        return subject._replace(duration=float(duration or 0))
