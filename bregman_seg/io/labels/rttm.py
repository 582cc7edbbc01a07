"""NIST's Rich Transcription Time Marked files, of who speaks when.

A line has ten fields: type, recording, channel, start, duration, two that are not used here, the speaker, a confidence
and one more. Older files lack the last one or two.
"""

import re

from bregman_seg.io.labels.marks import Choice, Mark, make_mark
from bregman_seg.io.labels.records import Records, Subject, row_of

SIGNATURE = re.compile(r"(?:\s|;;[^\r\n]*+)*+(SPEAKER|SPKR-INFO)[ \t]+\S+[ \t]+\S+[ \t]+[\d.<]")
_OTHER_TYPES = {
    "SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH", "FILLER", "EDIT", "IP",
    "SU", "CB", "A/P",
}  # fmt: skip
_NOTHING = "<NA>"


def read_rttm(text: str, choice: Choice) -> list[Mark]:
    """Return the speakers' turns."""
    marks = []
    for count, line in enumerate(text.splitlines(), 1):
        fields = ["" if field == _NOTHING else field for field in line.split()]
        if not fields or fields[0].startswith((";;", "#")) or fields[0].upper() in _OTHER_TYPES:
            continue
        if fields[0].upper() != "SPEAKER" or len(fields) < 8:
            raise ValueError(f"line {count}: expected RTTM's SPEAKER and at least 7 more fields, got {line[:60]!r}")
        # Some programs write a speaker's name with its spaces.
        speaker, rest = (fields[7:-2], fields[-2:]) if len(fields) > 10 else (fields[7:8], fields[8:])
        cells = {"recording": fields[1], "start": fields[3], "duration": fields[4], "label": " ".join(speaker)}
        marks.append(make_mark(f"line {count}", cells | {"confidence": rest[0] if rest else ""}))
    return marks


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
