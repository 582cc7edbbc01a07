"""Praat's TextGrid files, in the long and the short text format.

Both are the same sequence of numbers and quoted texts, and all else in them is comment ("TextGrid file formats", in
Praat's manual). praatio is not used, as it passes off a file that was cut short as whole, loses the last interval of a
short file without a final line break, and fails on a time such as 5e-05.
"""

import re
from collections.abc import Iterator

from bregman_seg.io.labels.marks import Choice, Mark, Tier, make_mark, read_tier
from bregman_seg.io.labels.records import Records, Subject, quoted, row_of, visible

SIGNATURE = re.compile(r'\s*(File type *= *)?"ooTextFile')
_FILE_HEADER = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
_INDENT = "    "
_TOKEN = re.compile(r'"(?P<text>(?:[^"]|"")*+)"|!.*|\[[^]\n]*+]|(?P<number>[-+.\d][^\s"!]*)|[^\s"=]+')


class _Values:
    """Reads the numbers and quoted texts of a file in order. `place` is the line of the latest one, for messages."""

    def __init__(self, text: str) -> None:
        self._text, self._position, self._line = text, 0, 1
        self._tokens = (token for token in _TOKEN.finditer(text) if token.lastgroup)

    @property
    def place(self) -> str:
        return f"line {self._line}"

    def text(self) -> str:
        return self._next("text").replace('""', '"')

    def time(self) -> str:
        return self._next("number")

    def count(self) -> int:
        if not (value := self._next("number")).isdecimal():
            raise ValueError(f"{self.place}: expected a count, got {value[:40]!r}")
        return int(value)

    def check_ended(self) -> None:
        if token := next(self._tokens, None):
            self._move_to(token)
            raise ValueError(f"{self.place}: there is more than the sizes of its tiers allow for")

    def _next(self, kind: str) -> str:
        if (token := next(self._tokens, None)) is None:
            raise ValueError(f"{self.place}: the TextGrid is cut short")
        self._move_to(token)
        if token.lastgroup != kind:
            raise ValueError(f"{self.place}: expected a {kind}, got {token[0][:40]!r}")
        return token[kind]

    def _move_to(self, token: re.Match[str]) -> None:
        self._line += self._text.count("\n", self._position, token.start())
        self._position = token.start()


def read_textgrid(text: str, choice: Choice) -> list[Mark]:
    """Return the marks of one tier. An interval without text is a gap."""
    if not SIGNATURE.match(text):
        raise ValueError('line 1: this is not a TextGrid as Praat\'s "Save as text file" writes it')
    values = _Values(re.sub(r"\r\n?", "\n", text))
    _, kind = values.text(), values.text()
    if kind != "TextGrid":
        raise ValueError(f"{values.place}: it holds a Praat {kind}, not a TextGrid")
    values.time(), values.time()  # the span of the file
    tiers = [_tier(values) for _ in range(values.count())]
    values.check_ended()
    return read_tier(tiers, choice)


def _tier(values: _Values) -> Tier:
    has_intervals, name = values.text() == "IntervalTier", values.text()
    values.time(), values.time()  # the span of the tier
    rows = []
    for _ in range(values.count()):
        start, place = values.time(), values.place
        cells = {"start": start, "end": values.time() if has_intervals else start, "label": values.text()}
        if cells["label"].strip() or not has_intervals:
            rows.append((place, cells))
    return Tier(name, has_intervals and bool(rows), bool(rows), lambda: [make_mark(*row) for row in rows])


def format_textgrid(records: Records, subject: Subject, *, short: bool = False) -> str:
    """Return a TextGrid with one tier: of intervals, with empty ones in the gaps, or of points for onsets."""
    rows = [(round(start, 6), round(end, 6), str(visible(label))) for start, end, label in map(row_of, records)]
    first = min([0, *(start for start, _, _ in rows)])
    last = max([round(subject.duration, 6), *(end for _, end, _ in rows)]) or 1  # Praat needs some length
    entries: list[dict[str, float | str]]
    if subject.holds_onsets:  # a tier has at most one point at a time
        kind, noun, name = "TextTier", "points", "onsets"
        entries = [{"number": time, "mark": label} for time, _, label in sorted(set(rows))]
    else:
        kind, noun, name = "IntervalTier", "intervals", "labels"
        entries = [{"xmin": start, "xmax": end, "text": label} for start, end, label in _tiling(rows, first, last)]

    def block(depth: int, fields: dict[str, float | str], *headings: str) -> str:
        """Return the lines of `fields` under their nested `headings`. The short format has only the values."""
        if short:
            return "".join(f"{_spelled(value)}\n" for value in fields.values())
        above = [f"{_INDENT * level}{title}:\n" for level, title in enumerate(headings, depth - len(headings))]
        return "".join(above + [f"{_INDENT * depth}{key} = {_spelled(value)} \n" for key, value in fields.items()])

    span: dict[str, float | str] = {"xmin": first, "xmax": last}
    tier = {"class": kind, "name": subject.tier or name, **span, f"{noun}: size": len(entries)}
    parts = [_FILE_HEADER, block(0, span), "<exists>\n" if short else "tiers? <exists> \n", block(0, {"size": 1})]
    parts += [block(2, tier, "item []", "item [1]")]
    parts += [block(3, entry, f"{noun} [{count}]") for count, entry in enumerate(entries, 1)]
    return "".join(parts)


def _spelled(value: float | str) -> str:
    return quoted(value) if isinstance(value, str) else f"{value:.6f}".rstrip("0").rstrip(".")


def _tiling(rows: list[tuple[float, float, str]], first: float, last: float) -> Iterator[tuple[float, float, str]]:
    """Yield intervals that cover `first` to `last` exactly, as Praat needs them to."""
    reached = first
    for start, end, label in [*rows, (last, last, "")]:
        if start > reached:
            yield reached, start, ""
        if end > (start := max(start, reached)):
            yield start, end, label
        reached = max(start, end)
