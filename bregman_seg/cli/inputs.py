"""From the command's arguments to the recordings that they name."""

import os
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import typer

from bregman_seg.cli.console import FAULTS, Progress, describe, say, showing_progress


class Recording(NamedTuple):
    """Where a recording is read, what the user calls it, and the stem of its outputs, unique in the batch."""

    path: str
    title: str
    name: str


class Batch:
    """Recordings that succeed or fail one by one. `many` is whether the arguments could name several."""

    def __init__(self, recordings: list[Recording], many: bool) -> None:
        self.recordings, self.many = recordings, many
        self.failed: set[Recording] = set()
        self._all_read = False

    def __iter__(self) -> Iterator[Recording]:
        return (recording for recording in self.recordings if recording not in self.failed)

    @contextmanager
    def attempt(self, recording: Recording) -> Iterator[None]:
        """Name a recording that fails, and carry on."""
        try:
            yield
        except FAULTS as fault:
            self.reject(recording, fault)

    def together(self, work: Callable[[list[Recording], Progress], Any], *, quiet: bool) -> Any:
        """Return ``work(recordings, progress)`` for all that can take part, or None if none can."""
        while recordings := list(self):
            title = recordings[0].title if len(recordings) == 1 else f"{len(recordings)} recordings"
            try:
                with showing_progress(title, quiet=quiet) as progress:
                    return work(recordings, progress)
            except FAULTS as fault:
                self._find_culprits(recordings, fault)
                if list(self) == recordings:
                    raise
        return None

    def _find_culprits(self, recordings: list[Recording], fault: BaseException) -> None:
        """Reject the recording that `fault` names, and at once all that cannot be read, so that one retry will do."""
        from bregman_seg.io import AudioReader

        named = [one for one in recordings if one.path in describe(fault)]
        if named:
            self.reject(max(named, key=lambda one: len(one.path)), fault)
        if named and not self._all_read:
            self._all_read = True
            for recording in self:
                with self.attempt(recording), AudioReader(recording.path) as reader:
                    deque(reader, maxlen=0)

    def reject(self, recording: Recording, fault: BaseException) -> None:
        """Name a recording with its fault, and leave it out from now on."""
        message = describe(fault).replace(recording.path, recording.title)
        names_a_file = recording.title in message or (isinstance(fault, OSError) and fault.filename)
        say(f"error: {message}" if names_a_file else f"error: {recording.title}: {message}")
        self.failed.add(recording)


@contextmanager
def open_batch(arguments: Sequence[str], output_folders: Sequence[str | None] = ()) -> Iterator[Batch]:
    """Yield the recordings, and end with a failing status if any failed.

    A pipe is first copied to a temporary file, as audio is read more than once. Folders are searched at every depth,
    but for the `output_folders` that an earlier run may have filled.
    """
    from bregman_seg.io.labels.formats import AUDIO_SUFFIXES

    skipped = {Path(folder).resolve() for folder in output_folders if folder}
    titles: dict[str, str] = {}
    for argument in arguments:
        is_folder = argument != "-" and os.path.isdir(argument)
        found = list(map(str, files_in(argument, AUDIO_SUFFIXES, skipped))) if is_folder else [argument]
        if not found:
            raise ValueError(f"There are no audio files in {argument}.")
        for title in found:
            titles.setdefault(title if title == "-" else os.path.realpath(title), title)
    with ExitStack() as copies:
        names = _unique_names([Path("stdin" if title == "-" else title) for title in titles.values()])
        recordings = [_recording(title, name, copies) for title, name in zip(titles.values(), names, strict=True)]
        batch = Batch(recordings, len(arguments) > 1 or (arguments[0] != "-" and os.path.isdir(arguments[0])))
        yield batch
    if batch.failed:
        if batch.many:
            say(f"{len(batch.failed)} of {len(recordings)} recordings failed.")
        raise typer.Exit(1)


def files_in(folder: str, extensions: Collection[str], skipped: Collection[Path] = ()) -> Iterator[Path]:
    """Yield, in order of name, the files with these `extensions` at any depth, but none that is hidden."""
    for path in sorted(Path(folder).iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            if path.suffix.lower() in extensions:
                yield path
        elif not path.is_symlink() and path.resolve() not in skipped:
            yield from files_in(str(path), extensions, skipped)


def label_files_in(folder: str) -> list[Path]:
    """Return the label files at any depth, but for the notes that often lie among them."""
    from bregman_seg.io.labels.formats import SUFFIXES

    return [path for path in files_in(folder, SUFFIXES) if path.stem.upper() not in ("README", "LICENSE", "SOURCE")]


def standard_input() -> BinaryIO:
    """Return standard input, unless it would wait for a keyboard."""
    if sys.stdin is None or sys.stdin.isatty():
        raise ValueError("Nothing is piped to standard input. Pipe audio in, or name a file.")
    return sys.stdin.buffer


def _recording(title: str, name: str, copies: ExitStack) -> Recording:
    if title != "-" and not Path(title).is_fifo():
        return Recording(title, title, name)
    from bregman_seg.io.atomic import naming_full_disk

    path = os.path.join(copies.enter_context(tempfile.TemporaryDirectory()), name)
    with (
        naming_full_disk(f"The copy of the piped audio in {tempfile.gettempdir()}"),
        nullcontext(standard_input()) if title == "-" else open(title, "rb") as pipe,
        open(path, "wb") as copy,
    ):
        shutil.copyfileobj(pipe, copy)
    return Recording(path, "standard input" if title == "-" else title, name)


def _unique_names(paths: list[Path]) -> list[str]:
    """Return the stems, with the folder, the extension or a number added to those that would collide."""
    from bregman_seg.io.names import numbered

    groups: dict[str, list[Path]] = {}
    for path in paths:
        groups.setdefault(path.stem.casefold(), []).append(path)
    names = []
    for path in paths:
        group = groups[path.stem.casefold()]
        name = path.stem
        if len({other.resolve().parent for other in group}) > 1:
            name = f"{path.absolute().parent.resolve().name}_{name}"
        if len({other.suffix for other in group}) > 1:
            name = f"{name}_{path.suffix[1:]}"
        names.append(name)
    return numbered(names)
