"""Where results go. Every destination is checked before the work starts."""

import errno
import math
import os
import sys
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import bregman_seg
from bregman_seg.cli.console import announce, count, emit, format_table, showing_progress
from bregman_seg.cli.inputs import InputBatch, InputFile
from bregman_seg.io import AudioReader
from bregman_seg.io.atomic import check_writable
from bregman_seg.io.audio.clips import clip_paths, distinct_prefixes, earlier_clips, write_clips
from bregman_seg.io.audio.encode import AUDIO_FORMATS
from bregman_seg.io.labels.formats import FORMATS, SUFFIXES, label_format, write_records
from bregman_seg.io.labels.records import Records, Subject
from bregman_seg.segmentation import Segmentation

PICTURE_EXTENSIONS = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps", ".webp", ".tif", ".tiff")
PAGE_EXTENSIONS = (".html", ".htm")
AUDIO_EXTENSIONS = tuple(f".{name}" for name in AUDIO_FORMATS)


class Claims:
    """The files that a command will write. It refuses an input, a file claimed twice and, unless forced, an old one."""

    def __init__(self, inputs: Iterable[str | Path | None], force: bool) -> None:
        self._inputs = {_identity(path) for path in inputs if path is not None}
        self._outputs: set[Any] = set()
        self.force = force

    def claim(self, path: Any, extensions: Sequence[str] = ()) -> Path:
        """Return `path` if it may be written. If `extensions` are given, it must end in one of them."""
        if self.is_input(path):
            raise ValueError(f"{path} is an input, and is never overwritten; choose another name.")
        if extensions and Path(path).suffix.lower() not in extensions:
            raise ValueError(f"The name {path} does not tell the format: end it in {', '.join(extensions)}.")
        if _identity(path) in self._outputs:
            raise ValueError(f"Two results would be written to {path}; choose another name for one.")
        check_writable(path, overwrite=self.force)
        self._outputs.add(_identity(path))
        return Path(path)

    def is_input(self, path: Any) -> bool:
        """Whether the command reads this file, under any name."""
        return _identity(path) in self._inputs

    def claim_if_given(self, path: str | None) -> None:
        """Claim the file of an option that may be absent."""
        if path is not None:
            self.claim(path)

    def claim_each(self, target: str | None, batch: InputBatch, extensions: Sequence[str]) -> dict[InputFile, Path]:
        """Return a file for each recording: `target` itself, one in that folder, or one named after that file."""
        if target is None:
            return {}
        path = Path(target)
        if is_folder(target, batch, extensions):
            make_folder(path)
            return {one: self.claim(path / f"{one.name}{extensions[0]}") for one in batch}
        return {
            one: self.claim(path.with_stem(f"{path.stem}_{one.name}") if batch.many else path, extensions)
            for one in batch
        }


def make_folder(path: Any) -> None:
    """Make a folder and its parents, unless it exists."""
    if os.path.lexists(path) and not os.path.isdir(path):
        raise ValueError(f"{path} is a file, where a folder is needed.")
    Path(path).mkdir(parents=True, exist_ok=True)


def _identity(path: Any) -> Any:
    """Return a key that is the same for all names of one file, even through links or on a disk that ignores case."""
    return ((status := os.stat(path)).st_dev, status.st_ino) if os.path.exists(path) else os.path.realpath(path)


def is_folder(target: str, batch: InputBatch, extensions: Collection[str]) -> bool:
    """Whether `target` is a folder, or must be meant as one: it takes several results, and has no file extension."""
    if target.endswith(("/", os.sep)) or os.path.isdir(target):
        return True
    return batch.many and Path(target).suffix.lower() not in extensions and not os.path.exists(target)


def print_records(records: Records, format: str, subject: Subject) -> None:
    """Write `records` to standard output, as a "table" for the screen or in a label format."""
    emit(format_table(records, subject.columns) if format == "table" else FORMATS[format].encode(records, subject))


class Results:
    """The labels of a batch: in a file for each recording, or together in one file or on standard output.

    `subject` has the details that all the recordings share.
    """

    def __init__(
        self, batch: InputBatch, claims: Claims, output: str | None, format: str | None, subject: Subject
    ) -> None:
        self._batch, self._force, self._subject = batch, claims.force, subject
        self._records: list[dict[str, Any]] = []
        self._own_files: dict[InputFile, Path] = {}
        self._one_file = None
        self._latest = subject  # with the details of the latest recording added
        self.has_any = False  # whether any recording got as far as a result
        if output is None or output == "-":
            self._format = format or ("table" if sys.stdout.isatty() else "csv" if batch.many else "audacity")
        elif format == "table":
            raise ValueError("A table is for the screen; choose another --format for a file.")
        elif is_folder(output, batch, SUFFIXES):
            self._format = format or "audacity"
            self._own_files = claims.claim_each(os.path.join(output, ""), batch, [FORMATS[self._format].extension])
        else:
            self._one_file = claims.claim(output)
            self._format = label_format(output, format)
        holds_several = self._own_files or self._format == "table" or FORMATS[self._format].holds_several_recordings
        if len(batch.recordings) > 1 and not holds_several:
            raise ValueError(
                f"The {self._format} format holds one recording: give -o a folder, or use csv, json or rttm."
            )

    def add(self, recording: InputFile, records: Records, duration: float | None = None) -> str:
        """Write or keep a recording's `records`, and return the end of a sentence that says where they go."""
        self._latest, self.has_any = self._describe(recording, duration), True
        if path := self._own_files.get(recording):
            write_records(records, self._latest, path, self._format, self._force)
        elif self._batch.many:
            name = recording.name if self._format == "rttm" else recording.title
            self._records += [{"file": name} | record for record in records]
        else:
            self._records += records
        return f" -> {path or self._one_file}" if path or self._one_file else ""

    def finish(self) -> None:
        """Write the labels that go together, unless no recording gave any."""
        if self._own_files or not self.has_any:
            return
        subject = self._latest._replace(columns=("file", *self._latest.columns)) if self._batch.many else self._latest
        if self._one_file:
            write_records(self._records, subject, self._one_file, self._format, self._force)
        else:
            print_records(self._records, self._format, subject)

    def _describe(self, recording: InputFile, duration: float | None) -> Subject:
        """Return the details of a recording. It is opened only if the format needs one that is not known yet."""
        subject = self._subject._replace(recording=recording.name)
        if self._format == "raven":  # its boxes span the band
            low, high = subject.band or (0, math.inf)
            with AudioReader(recording.path) as reader:
                return subject._replace(band=(low, min(high, reader.sr / 2)))
        if self._format in FORMATS and FORMATS[self._format].states_duration and not duration:
            with AudioReader(recording.path) as reader:
                duration = reader.duration or sum(map(len, reader)) / reader.sr
        return subject._replace(duration=float(duration or 0))


class Pictures:
    """The plots and web pages of a batch."""

    def __init__(self, batch: InputBatch, claims: Claims, plot: str | None, report: str | None, quiet: bool) -> None:
        self._plots = claims.claim_each(plot, batch, PICTURE_EXTENSIONS)
        self._reports = claims.claim_each(report, batch, PAGE_EXTENSIONS)
        self._force, self._quiet = claims.force, quiet

    def draw(self, recording: InputFile, plot_only: dict[str, Any] | None = None, **content: Any) -> None:
        """Write the plot and the web page, if they were asked for. Both get `content`."""
        content["title"] = Path(recording.title).name
        if path := self._plots.get(recording):
            figure = bregman_seg.plot.result_figure(recording.path, **content, **(plot_only or {}))
            bregman_seg.plot.save_figure(figure, path, overwrite=self._force)
            announce(f"Drew {path}", self._quiet)
        if path := self._reports.get(recording):
            with showing_progress(recording.title, quiet=self._quiet) as progress:
                bregman_seg.plot.write_report(recording.path, path, overwrite=self._force, progress=progress, **content)
            announce(f"Wrote {path}", self._quiet)


class Clips:
    """The clips of a batch, whose names are known only once the segments are."""

    def __init__(self, batch: InputBatch, claims: Claims, folder: str | None, channel: int | None, quiet: bool) -> None:
        self._claims, self._folder, self._channel, self._quiet = claims, folder, channel, quiet
        if folder is not None:
            make_folder(folder)
            self._names_before = sorted(os.listdir(folder))
            prefixes = distinct_prefixes([one.name for one in batch.recordings])
            self._prefixes = dict(zip(batch.recordings, prefixes, strict=True))

    def write(self, recording: InputFile, segmentation: Segmentation) -> None:
        """Write a clip of each segment, if that was asked for, and remove this recording's clips from earlier runs."""
        if self._folder is None:
            return
        prefix = self._prefixes[recording]
        paths = [self._claims.claim(path) for path in clip_paths(segmentation, self._folder, prefix)]
        earlier = earlier_clips(self._folder, self._names_before, prefix)
        earlier = [path for path in earlier if not self._claims.is_input(path)]
        if earlier and not self._claims.force:
            raise FileExistsError(errno.EEXIST, "An earlier clip exists", str(earlier[0]))
        options: dict[str, Any] = {"channel": self._channel, "prefix": prefix, "overwrite": self._claims.force}
        write_clips(recording.path, segmentation, self._folder, **options)
        written = set(map(_identity, paths))
        for path in earlier:
            if _identity(path) not in written:
                path.unlink(missing_ok=True)
        announce(f"Wrote {count(len(segmentation), 'clip')} in {self._folder}", self._quiet)


def save(model: Any, path: str | None, quiet: bool) -> None:
    """Save the model, if that was asked for."""
    if path is not None:
        bregman_seg.save_model(model, path)
        announce(f"Saved the model as {path}", quiet)
