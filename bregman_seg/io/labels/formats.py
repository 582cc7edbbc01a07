"""The label formats, what their files are called, and which recording a name stands for."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bregman_seg.io.labels.marks import plain
from bregman_seg.parameters import check_option

EXTENSIONS = {
    "audacity": ".txt", "lab": ".lab", "csv": ".csv", "json": ".json", "times": ".onsets", "raven": ".selections.txt",
    "textgrid": ".TextGrid", "textgrid_short": ".TextGrid", "rttm": ".rttm", "jams": ".jams",
}  # fmt: skip
SUFFIXES = frozenset({Path(f"a{extension}").suffix.lower() for extension in EXTENSIONS.values()} | {".tsv"})
HOLD_SEVERAL_RECORDINGS = ("csv", "json", "rttm")
AUDIO_SUFFIXES = frozenset({
    ".3gp", ".aac", ".ac3", ".aif", ".aifc", ".aiff", ".amr", ".ape", ".au", ".avi", ".bwf", ".caf", ".flac", ".flv",
    ".m4a", ".m4b", ".m4v", ".mka", ".mkv", ".mov", ".mp2", ".mp3", ".mp4", ".mpeg", ".mpg", ".mts", ".oga", ".ogg",
    ".ogv", ".opus", ".rf64", ".w64", ".wav", ".wave", ".webm", ".wma", ".wmv", ".wv",
})  # fmt: skip
_MAX_DEPTH = 16  # of the folders that tell two recordings apart
# What Raven and BirdNET put between a recording's stem and ".txt".
_RAVEN_ENDING = re.compile(r"((\.Table\.\d+)?\.selections|(\.BirdNET)?\.selection\.table)\.txt$", re.IGNORECASE)


def label_format(path: Any, format: str | None = None) -> str:
    """Return `format`, or else the one that the extension of `path` stands for."""
    if format is not None:
        return check_option(format, "format", EXTENSIONS)
    if _RAVEN_ENDING.search(Path(path).name):
        return "raven"
    formats = {extension.lower(): name for name, extension in reversed(EXTENSIONS.items())} | {".tsv": "audacity"}
    if (suffix := Path(path).suffix.lower()) not in formats:
        known = ", ".join(dict.fromkeys(EXTENSIONS.values()))
        raise ValueError(f"The name {path} does not tell the format: end it in {known}, or give a format.")
    return formats[suffix]


def recording_stem(path: Any) -> str:
    """Return the stem of the recording that a label file is named after."""
    return Path(_RAVEN_ENDING.sub(".txt", Path(path).name)).stem


def is_audio_name(name: str) -> bool:
    """Whether `name` ends in the extension of an audio or video file."""
    return name[name.rfind(".") :].lower() in AUDIO_SUFFIXES


def pair_names(ours: Iterable[str], theirs: Iterable[str], where: str) -> dict[str, str]:
    """Pair two lists of recordings one to one, however each is spelt: as a path on any system, a name, or a stem.

    Those that agree in more of their folders pair first. A name that could go with several is refused; `where` says
    where `theirs` come from.
    """
    waiting, free = ({name: _parts(name) for name in names} for names in (ours, theirs))
    pairs: dict[str, str] = {}
    for depth in range(max(map(len, waiting.values()), default=0), 0, -1):
        for with_extension in (True, False):
            ours_by_end, theirs_by_end = (_by_ending(names, depth, with_extension) for names in (waiting, free))
            for ending in ours_by_end.keys() & theirs_by_end.keys():
                mine, others = ours_by_end[ending], theirs_by_end[ending]
                if len(mine) > 1 or len(others) > 1:
                    raise ValueError(
                        f"It is not clear whether {' or '.join(mine[:3])} is {' or '.join(others[:3])} {where}; name "
                        "each recording with its folder."
                    )
                pairs[mine[0]] = others[0]
                del waiting[mine[0]], free[others[0]]
    return pairs


def _parts(name: str) -> list[str]:
    """Return the folders and the file's name. RTTM spells a space as an underscore."""
    return re.split(r"[/\\]+", re.sub(r"\s", "_", plain(name)))[-_MAX_DEPTH:]


def _by_ending(names: dict[str, list[str]], depth: int, with_extension: bool) -> dict[tuple[str, ...], list[str]]:
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, (*folders, last) in names.items():
        if not with_extension and is_audio_name(last):
            last = last.rpartition(".")[0]
        if len(folders) + 1 >= depth:
            groups.setdefault((*folders, last)[-depth:], []).append(name)
    return groups
