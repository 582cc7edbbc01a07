"""The names of files and recordings: which stand for the same recording, and how to keep outputs apart."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

AUDIO_SUFFIXES = frozenset({
    ".3gp", ".aac", ".ac3", ".aif", ".aifc", ".aiff", ".amr", ".ape", ".au", ".avi", ".bwf", ".caf", ".flac", ".flv",
    ".m4a", ".m4b", ".m4v", ".mka", ".mkv", ".mov", ".mp2", ".mp3", ".mp4", ".mpeg", ".mpg", ".mts", ".oga", ".ogg",
    ".ogv", ".opus", ".rf64", ".w64", ".wav", ".wave", ".webm", ".wma", ".wmv", ".wv",
})  # fmt: skip
_MAX_DEPTH = 16  # of the folders that tell two recordings apart
# What Raven and BirdNET put between a recording's stem and ".txt".
RAVEN_ENDING = re.compile(r"((\.Table\.\d+)?\.selections|(\.BirdNET)?\.selection\.table)\.txt$", re.IGNORECASE)


def plain(name: str) -> str:
    """Return `name` in a standard spelling, so that different ways of typing its accents and spaces compare equal."""
    return unicodedata.normalize("NFC", name.strip().replace("\N{NO-BREAK SPACE}", " "))


def numbered(
    names: Iterable[str], key: Callable[[str], str] = str.casefold, shorten: Callable[[str], str] = str
) -> list[str]:
    """Return `names`, with a number after each whose `key` an earlier one has. `shorten` makes room for the number."""
    distinct, taken = [], Counter[str]()
    for name in names:
        while taken[key(name)]:
            taken[key(name)] += 1
            name = f"{shorten(name)}_{taken[key(name)]}"
        taken[key(name)] = 1
        distinct.append(name)
    return distinct


def recording_stem(path: Any) -> str:
    """Return the stem of the recording that a label file is named after."""
    return Path(RAVEN_ENDING.sub(".txt", Path(path).name)).stem


def is_audio_name(name: str) -> bool:
    """Whether `name` ends in the extension of an audio or video file."""
    return name[name.rfind(".") :].lower() in AUDIO_SUFFIXES


def pair_names(ours: Iterable[str], theirs: Iterable[str], where: str) -> dict[str, str]:
    """Pair two lists of recordings one to one, however each is spelt: as a path on any system, a name, or a stem.

    Names that agree in more of their folders are paired first. A name that could go with several is refused, in a
    message that uses `where` to say where `theirs` come from.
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
    """Group the names by the last `depth` parts of their paths."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, (*folders, last) in names.items():
        if not with_extension and is_audio_name(last):
            last = last.rpartition(".")[0]
        if len(folders) + 1 >= depth:
            groups.setdefault((*folders, last)[-depth:], []).append(name)
    return groups
