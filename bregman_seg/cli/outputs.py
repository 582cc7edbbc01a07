"""Where results go. Every destination is checked before the work starts."""

import errno
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from bregman_seg.cli.console import say, showing_progress
from bregman_seg.cli.inputs import Batch, Recording

PICTURE_EXTENSIONS = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".eps", ".webp", ".tif", ".tiff")
PAGE_EXTENSIONS = (".html", ".htm")


class Claims:
    """The files that a command will write: no input, none twice, and no existing one unless forced."""

    def __init__(self, inputs: Iterable[str | None], force: bool) -> None:
        self._inputs = {_identity(path) for path in inputs if path is not None}
        self._outputs: set[Any] = set()
        self.force = force

    def claim(self, path: Any, extensions: Sequence[str] = ()) -> Path:
        """Return `path` if it may be written, and has one of any `extensions`."""
        from bregman_seg.io.atomic import check_writable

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

    def claim_each(self, target: str | None, batch: Batch, extensions: Sequence[str]) -> dict[Recording, Path]:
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
    """What all the names of one file share, through links and on disks that ignore case."""
    return ((status := os.stat(path)).st_dev, status.st_ino) if os.path.exists(path) else os.path.realpath(path)


def is_folder(target: str, batch: Batch, extensions: Collection[str]) -> bool:
    """Whether `target` is a folder, or is meant as one: it is to hold several files, and is not named as one is."""
    if target.endswith(("/", os.sep)) or os.path.isdir(target):
        return True
    return batch.many and Path(target).suffix.lower() not in extensions and not os.path.exists(target)


class Pictures:
    """The plots and web pages of a batch."""

    def __init__(self, batch: Batch, claims: Claims, plot: str | None, report: str | None, quiet: bool) -> None:
        self._plots = claims.claim_each(plot, batch, PICTURE_EXTENSIONS)
        self._reports = claims.claim_each(report, batch, PAGE_EXTENSIONS)
        self._force, self._quiet = claims.force, quiet

    def draw(self, recording: Recording, plot_only: dict[str, Any] | None = None, **content: Any) -> None:
        """Write whichever were asked for, passing `content` to both."""
        if not (self._plots or self._reports):
            return
        from bregman_seg import plot

        content["title"] = Path(recording.title).name
        if path := self._plots.get(recording):
            figure = plot.result_figure(recording.path, **content, **(plot_only or {}))
            plot.save_figure(figure, path, overwrite=self._force)
            announce(f"Drew {path}", self._quiet)
        if path := self._reports.get(recording):
            with showing_progress(recording.title, quiet=self._quiet) as progress:
                plot.write_report(recording.path, path, overwrite=self._force, progress=progress, **content)
            announce(f"Wrote {path}", self._quiet)


class Clips:
    """The clips of a batch, whose names are known only once the segments are."""

    def __init__(self, batch: Batch, claims: Claims, folder: str | None, channel: int | None, quiet: bool) -> None:
        from bregman_seg.io.audio.clips import distinct_prefixes

        self._claims, self._folder, self._channel, self._quiet = claims, folder, channel, quiet
        if folder is not None:
            make_folder(folder)
            self._names_before = sorted(os.listdir(folder))
            prefixes = distinct_prefixes([one.name for one in batch.recordings])
            self._prefixes = dict(zip(batch.recordings, prefixes, strict=True))

    def write(self, recording: Recording, segmentation: Any) -> None:
        """Write a clip of each segment, if clips were asked for, in place of all that an earlier run cut from it."""
        from bregman_seg.io.audio.clips import clip_paths, earlier_clips, write_clips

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
        import bregman_seg

        bregman_seg.save_model(model, path)
        announce(f"Saved the model as {path}", quiet)


def announce(message: str, quiet: bool) -> None:
    """Say what was done, unless asked to be quiet."""
    if not quiet:
        say(message)


def count(number: int, noun: str) -> str:
    """Return "1 label" or "2 labels"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
