"""NIST's Rich Transcription Time Marked files, of who speaks when.

A line has ten fields: type, recording, channel, start, duration, two that are not used here, the speaker, a confidence
and one more. Older files lack the last one or two.
"""

import re

from bregman_seg.io.labels.marks import Choice, Mark, close_gaps, make_mark
from bregman_seg.io.labels.records import Records, Subject, row_of

SIGNATURE = re.compile(r"(?:\s|;;[^\r\n]*+)*+(SPEAKER|SPKR-INFO)[ \t][^\r\n]*<NA>")
_OTHER_TYPES = {
    "SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH", "FILLER", "EDIT", "IP",
    "SU", "CB", "A/P",
}  # fmt: skip
_NOTHING = "<NA>"
# Some programs leave the spaces in the name of a recording or a speaker. The other fields show where those end.
_TURN = re.compile(
    r"SPEAKER (?P<recording>\S+(?: \S+){0,20}?) \S+ (?P<start>[-+.\d]\S*) (?P<duration>[-+.\d]\S*) [^-+.\d]\S* \S+ "
    r"(?P<label>\S+(?: \S+){0,20}?)(?: (?P<confidence><NA>|NA|-?\d*\.\d\S*)(?: <NA>| NA| [.\d]+)?)?",
    re.IGNORECASE,
)


def read_rttm(text: str, choice: Choice) -> list[Mark]:
    """Return the speakers' turns."""
    marks = []
    for count, line in enumerate(text.splitlines(), 1):
        kind = next(iter(line.split()), ";;").upper()
        if kind.startswith((";;", "#")) or kind in _OTHER_TYPES:
            continue
        if (turn := _TURN.fullmatch(" ".join(line.split()))) is None:
            raise ValueError(f"line {count}: expected RTTM's SPEAKER and its nine other fields, got {line[:80]!r}")
        cells = {role: "" if field in (None, _NOTHING) else field for role, field in turn.groupdict().items()}
        marks.append(make_mark(f"line {count}", cells))
    return close_gaps(marks)


def format_rttm(records: Records, subject: Subject) -> str:
    """Return a line for each segment, with its label as the speaker. An onset is a turn of no duration."""
    lines = []
    for record in records:
        start, end, label = row_of(record)
        times = f"{start:.6f} {round(end, 6) - round(start, 6):.6f}"
        confidence = f"{record['confidence']:.6f}" if "confidence" in record else _NOTHING
        recording, speaker = _field(record.get("file", subject.recording)), _field(str(label))
        lines.append(f"SPEAKER {recording} {subject.channel + 1} {times} <NA> <NA> {speaker} {confidence} <NA>\n")
    return "".join(lines)


def _field(text: str) -> str:
    return re.sub(r"\s", "_", text) or _NOTHING
