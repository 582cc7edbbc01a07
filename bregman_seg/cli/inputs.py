"""From the command's arguments to the recordings that they name."""

import os
import shutil
import tempfile
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import typer

from bregman_seg.cli.console import FAULTS, Progress, describe, say, showing_progress, standard_input
from bregman_seg.io import AudioReader
from bregman_seg.io.atomic import naming_full_disk
from bregman_seg.io.labels.formats import SUFFIXES
from bregman_seg.io.names import AUDIO_SUFFIXES, numbered


class InputFile(NamedTuple):
    """One recording that a command works on."""

    path: str  # where it is read; for a pipe, this is a temporary copy
    title: str  # what messages call it
    name: str  # the stem of its outputs, unique in the batch
    is_piped: bool = False


class InputBatch:
    """Recordings that succeed or fail one by one. `many` is whether the arguments could name several."""

    def __init__(self, recordings: list[InputFile], many: bool) -> None:
        self.recordings, self.many = recordings, many
        self.failed: set[InputFile] = set()
        self._all_read = False

    def __iter__(self) -> Iterator[InputFile]:
        return (recording for recording in self.recordings if recording not in self.failed)

    @contextmanager
    def attempt(self, recording: InputFile) -> Iterator[None]:
        """If the block fails on bad input, reject `recording` and carry on."""
        try:
            yield
        except FAULTS as fault:
            self.reject(recording, fault)

    def together(self, work: Callable[[list[InputFile], Progress], Any], *, quiet: bool) -> Any:
        """Return ``work(recordings, progress)``, tried again without any recording that fails; None if all do."""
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

    def one_by_one(self, work: Callable[[InputFile, Progress], Any], *, quiet: bool) -> Iterator[tuple[InputFile, Any]]:
        """Yield each recording with ``work(recording, progress)``, unless that fails."""
        for recording in self:
            with self.attempt(recording), showing_progress(recording.title, quiet=quiet) as progress:
                result = work(recording, progress)
            if recording not in self.failed:
                yield recording, result

    def _find_culprits(self, recordings: list[InputFile], fault: BaseException) -> None:
        """Reject the recording that `fault` names. The first time, also reject all unreadable ones, to save retries."""
        named = [one for one in recordings if one.path in describe(fault)]
        if named:
            self.reject(max(named, key=lambda one: len(one.path)), fault)
        if named and not self._all_read:
            self._all_read = True
            for recording in self:
                with self.attempt(recording), AudioReader(recording.path) as reader:
                    deque(reader, maxlen=0)

    def reject(self, recording: InputFile, fault: BaseException) -> None:
        """Report the fault of a recording, and leave it out from now on."""
        message = describe(fault).replace(recording.path, recording.title)
        names_a_file = recording.title in message or (isinstance(fault, OSError) and fault.filename)
        say(f"error: {message}" if names_a_file else f"error: {recording.title}: {message}")
        self.failed.add(recording)


@contextmanager
def open_batch(arguments: Sequence[str], output_folders: Sequence[str | None] = ()) -> Iterator[InputBatch]:
    """Yield the recordings, and end with a failing status if any failed.

    A pipe is first copied to a temporary file, as audio is read more than once. Folders are searched at every depth,
    except the `output_folders` that an earlier run may have filled.
    """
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
        batch = InputBatch(recordings, len(arguments) > 1 or (arguments[0] != "-" and os.path.isdir(arguments[0])))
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
    """Return the label files at any depth, except the notes that often come with a data set."""
    return [path for path in files_in(folder, SUFFIXES) if path.stem.upper() not in ("README", "LICENSE", "SOURCE")]


def _recording(title: str, name: str, copies: ExitStack) -> InputFile:
    if title != "-" and not Path(title).is_fifo():
        return InputFile(title, title, name)
    path = os.path.join(copies.enter_context(tempfile.TemporaryDirectory()), name)
    with (
        naming_full_disk(f"The copy of the piped audio in {tempfile.gettempdir()}"),
        nullcontext(standard_input()) if title == "-" else open(title, "rb") as pipe,
        open(path, "wb") as copy,
    ):
        shutil.copyfileobj(pipe, copy)
    return InputFile(path, "standard input" if title == "-" else title, name, is_piped=True)


def _unique_names(paths: list[Path]) -> list[str]:
    """Return the stems, with the folder, the extension or a number added to those that would collide."""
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
