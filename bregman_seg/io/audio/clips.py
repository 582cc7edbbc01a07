"""Write each segment of a recording as a clip."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bregman_seg.io.atomic import atomic_write, check_writable
from bregman_seg.io.audio.encode import encode_audio
from bregman_seg.io.audio.source import open_audio
from bregman_seg.io.names import numbered
from bregman_seg.samples import is_path
from bregman_seg.segmentation import Segmentation

_HEADER_BYTES = 1024  # enough to hold the comment of a clip
# These keep a file's name within 255 bytes. A prefix that gets a number is cut shorter, so that the number survives.
_PREFIX_BYTES, _NUMBERED_PREFIX_BYTES, _LABEL_BYTES = 160, 140, 60


def clip_paths(segmentation: Segmentation, folder: Any, prefix: str) -> list[Path]:
    """Return where `write_clips` puts each segment. Neither a label nor `prefix` can lead out of `folder`."""
    width = max(4, len(str(len(segmentation))))
    return [
        Path(folder, f"{_stem(prefix)}_{number:0{width}}_{_plain(str(label), _LABEL_BYTES)}.wav")
        for number, label in enumerate(segmentation.labels, 1)
    ]


def distinct_prefixes(names: Sequence[str]) -> list[str]:
    """Return a prefix for each name, numbered where two names would give their clips the same one."""
    return numbered(names, lambda name: _stem(name).casefold(), lambda name: _plain(name, _NUMBERED_PREFIX_BYTES))


def earlier_clips(folder: Any, names: Sequence[str], prefix: str) -> list[Path]:
    """Return the files among the sorted `names` in `folder` that `write_clips` wrote with this `prefix`.

    A clip is recognised by the comment in its header, which holds its own name. So a file that a user made or renamed
    is never among them.
    """
    first, last = (bisect_left(names, f"{_stem(prefix)}_{character}") for character in "0:")  # ":" follows "9"
    paths = [Path(folder, name) for name in names[first:last]]
    return [path for path in paths if path.is_file() and _holds_note(path, prefix)]


def _holds_note(path: Path, prefix: str) -> bool:
    with path.open("rb") as file:
        return f"{_note(path.name, prefix)}\0".encode(errors="replace") in file.read(_HEADER_BYTES)


def _note(name: str, prefix: str) -> str:
    return f"{name}, cut by bregman_seg from {_stem(prefix)}"


def _stem(prefix: str) -> str:
    return _plain(prefix, _PREFIX_BYTES).lstrip(".")


def _plain(text: str, max_bytes: int) -> str:
    return re.sub(r"[^\w#.-]", "_", text).encode()[:max_bytes].decode(errors="ignore")


def write_clips(
    audio: Any,
    segmentation: Segmentation,
    folder: Any,
    *,
    sr: float | None = None,
    channel: int | None = None,
    prefix: str | None = None,
    overwrite: bool = False,
) -> list[Path]:
    """Write each segment's samples, unchanged, to ``folder/prefix_number_label.wav``.

    Parameters
    ----------
    audio : path or array-like
        The recording; a path is read in blocks.
    segmentation : Segmentation
        Its segments. `Segmentation.drop` leaves a label out.
    folder : path
        Made if it is missing.
    sr : float, optional
        The sample rate of samples, in Hz.
    channel : int, optional
        The one channel to write, counted from 0.
    prefix : str, optional
        How each name starts; by default the file's stem, or "clip".
    overwrite : bool, default=False
        Whether existing clips may be replaced.

    Returns
    -------
    list of Path
        One for each segment.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     [path.name for path in write_clips(np.zeros(8000), Segmentation([[0.2, 0.7]], ["a/b"]), folder, sr=8000)]
    ['clip_0001_a_b.wav']
    """
    prefix = prefix or (Path(audio).stem if is_path(audio) else "clip")
    paths = clip_paths(segmentation, folder, prefix)
    with open_audio(audio, sr=sr, channel=channel) as reader:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for path in paths:
            check_writable(path, overwrite=overwrite)
        cutter = _Cutter(reader)
        for path, (start, end, _) in zip(paths, segmentation, strict=True):
            first = round(start * reader.sr)
            with atomic_write(path, overwrite=overwrite) as file:
                blocks = cutter.cut(first, max(first + 1, round(end * reader.sr)))
                encode_audio(blocks, reader.sr, file, tags={"comment": _note(path.name, prefix)})
    return paths


class _Cutter:
    """Cuts stretches of samples out of a recording that is read only once, so they must be asked for in time order."""

    def __init__(self, reader: Any) -> None:
        self._blocks, self._sr = iter(reader), reader.sr
        self._block, self._offset = np.empty((0, 1)), 0

    def cut(self, start: int, end: int) -> Iterator[np.ndarray]:
        while True:
            yield self._block[max(0, start - self._offset) : end - self._offset]
            reached = self._offset + len(self._block)
            if end <= reached or (block := next(self._blocks, None)) is None:
                break
            self._block, self._offset = block, reached
        if start >= reached:
            raise ValueError(f"A segment starts at {start / self._sr:g} s; the audio ends at {reached / self._sr:g} s.")
