"""One self-contained web page with the audio, where a click plays a segment or an onset."""

import os
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from html import escape
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from string import Template
from tempfile import TemporaryFile, gettempdir
from typing import Any, BinaryIO

import numpy as np
from matplotlib.colors import to_hex
from matplotlib.image import imsave
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from bregman_seg.io import atomic_write, encode_audio
from bregman_seg.io.atomic import naming_full_disk
from bregman_seg.plot import style, timeline
from bregman_seg.plot.spectrogram import COLORMAP, RANGE_DB, Sound, summarise
from bregman_seg.samples import is_path
from bregman_seg.segmentation import Segmentation, check_onsets

MAX_HOURS = 24  # past this, the audio outgrows what browsers open from one page
MAX_ROWS = 1200
MAX_COLUMNS = 240_000  # of the spectrogram, over all its rows
N_BANDS = 100
ROW_SECONDS = (2, 5, 10, 15, 20, 30, 60, 120)
SOUNDS_IN_ROW = 30  # at least this many typical segments share a row
AUDIO_BITS = 8 * 16e6  # the bit rate falls to keep the audio this small, within `BIT_RATES`
BIT_RATES = (16_000, 96_000)
MAX_ONSET_SECONDS = 2.0


def write_report(
    audio: Any,
    path: Any,
    *,
    sr: float | None = None,
    channel: int | None = None,
    segmentation: Segmentation | None = None,
    onsets: ArrayLike | None = None,
    title: str | None = None,
    overwrite: bool = False,
    progress: Callable[[str, float], None] | None = None,
) -> None:
    """Write one HTML page that holds the recording, and plays any segment or onset that is clicked.

    The spectrogram runs down the page in rows, like a score, on a scale at which typical segments can be clicked.
    An onset plays up to the next one, for at most 2 s; a label plays its segments one by one. The page loads
    nothing from elsewhere. Its audio is Opus, at a bit rate that falls with the length, up to a limit of 24 hours.

    Parameters
    ----------
    audio : path or array of shape (n_samples,) or (n_samples, n_channels)
        The recording. A path is read in blocks.
    path : path
        Where the page goes. It is written whole or not at all.
    sr : float, optional
        Sample rate in Hz; needed for samples.
    channel : int, optional
        The one channel to show and play, counted from 0.
    segmentation : Segmentation, optional
        The segments.
    onsets : array of shape (n_onsets,), optional
        In seconds.
    title : str, optional
        The heading; by default the recording's file name.
    overwrite : bool, default=False
        Whether an existing file, other than the recording, may be replaced.
    progress : callable, optional
        Called as ``progress(description, fraction)``.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from bregman_seg.datasets import make_drum_loop
    >>> samples, sr, segmentation, onsets = make_drum_loop(n_repeats=1)
    >>> with TemporaryDirectory() as folder:
    ...     write_report(samples, page := Path(folder, "loop.html"), sr=sr, segmentation=segmentation, onsets=onsets)
    ...     "9 segments, 4 labels, 8 onsets" in page.read_text("utf-8")
    True
    """
    if is_path(audio) and os.path.exists(path) and os.path.samefile(audio, path):
        raise ValueError(f"The report would replace its own recording, {path}: choose another path.")
    sound = Sound(audio, sr, channel)
    if (seconds := sound.declared_duration or sound.duration) > 3600 * MAX_HOURS:
        raise ValueError(f"A report of {seconds / 3600:.1f} hours is past the limit of {MAX_HOURS}.")
    page = _ReportLayout(sound.duration, segmentation, onsets)
    tell = progress or (lambda description, fraction: None)
    if title is None:
        title = Path(audio).name if is_path(audio) else "Recording"
    with atomic_write(path, overwrite=overwrite) as file:
        shape = (N_BANDS, page.n_rows * min(1000, MAX_COLUMNS // page.n_rows))
        decibels = summarise(sound, 0, page.n_rows * page.row_seconds, shape, partial(tell, "Drawing the report"))
        head, tail = files(__package__).joinpath("report.html").read_text("utf-8").split("$audio")
        markup = Template(head).substitute(page.fields(decibels), title=_text(title), row_seconds=page.row_seconds)
        file.write(markup.encode())
        _write_audio_url(sound, file, partial(tell, "Encoding the report's audio"))
        file.write(tail.encode())


class _ReportLayout:
    """Lays a result out in rows of equal length."""

    def __init__(self, duration: float, segmentation: Segmentation | None, onsets: ArrayLike | None) -> None:
        self.duration, self.segmentation = duration, segmentation
        self.onsets = None if onsets is None else np.sort(check_onsets(onsets))
        times = np.concatenate([timeline.extent([segmentation], duration), [] if self.onsets is None else self.onsets])
        if times.min() < 0 or times.max() > duration + 1:
            raise ValueError(
                f"The segments and onsets reach from {times.min():g} to {times.max():g} s, but the audio lasts "
                f"{duration:g} s: check that they belong to it, and that sr is right."
            )
        lengths = [] if segmentation is None else [segmentation.durations]
        lengths += [] if self.onsets is None else [np.diff(self.onsets)]
        typical = min((np.median(each) for each in lengths if len(each)), default=1)
        wanted = max(SOUNDS_IN_ROW * typical, duration / MAX_ROWS)
        seconds = next((seconds for seconds in ROW_SECONDS if seconds >= wanted), ROW_SECONDS[-1])
        self.row_seconds = duration if duration < 1.5 * seconds else seconds
        self.n_rows = int(np.ceil(duration / self.row_seconds - 1e-3))

    def fields(self, decibels: np.ndarray) -> dict[str, str]:
        """The template's fields, as markup."""
        facts, things, strips, colors, labels = [_length(self.duration)], [], [], "", ""
        if self.segmentation is not None:
            names, numbers = np.unique(self.segmentation.labels, return_inverse=True)
            facts += [_count(len(numbers), "segment"), _count(len(names), "label")]
            things.append("a segment")
            strips.append(self._segments(self.segmentation, numbers))
            colors = "\n".join(
                f".label{number} {{ background: {to_hex(color)}; color: {style.ink_on(color)}; }}"
                for number, color in enumerate(style.colors(style.color_numbers(names)))
            )
            labels = _labels(names, np.bincount(numbers), np.bincount(numbers, self.segmentation.durations))
        if self.onsets is not None:
            facts.append(_count(len(self.onsets), "onset"))
            things.append("an onset")
            strips.append(self._onsets(self.onsets))
        rows = "\n".join(
            f'<section class="row">{self._ruler(row)}{self._picture(row, part.astype(float))}{"".join(under)}</section>'
            for row, (part, *under) in enumerate(zip(np.hsplit(decibels, self.n_rows), *strips, strict=True))
        )
        hint = f"{' or '.join(things)} to play it, or " if things else ""
        return {"summary": ", ".join(facts), "hint": hint, "colors": colors, "labels": labels, "rows": rows}

    def _segments(self, segmentation: Segmentation, numbers: np.ndarray) -> list[str]:
        rows: list[list[str]] = [[] for _ in range(self.n_rows)]
        for index, (start, end, label) in enumerate(segmentation):
            tip = f"{_text(label)}: {timeline.clock(start)} to {timeline.clock(end)}"
            if segmentation.confidences is not None:
                tip += f", confidence {segmentation.confidences[index]:.2f}"
            first = self._row(start)
            for row in range(first, max(first, self._row(end - 1e-6)) + 1):
                kind = f"segment label{numbers[index]}{' continued' if row > first else ''}"
                rows[row].append(self._button(kind, row, start, end, tip, _text(label)))
        return [f'<div class="segments">{"".join(buttons)}</div>' for buttons in rows]

    def _onsets(self, onsets: np.ndarray) -> list[str]:
        rows: list[list[str]] = [[] for _ in range(self.n_rows)]
        ends = np.minimum(np.append(onsets[1:], self.duration), onsets + MAX_ONSET_SECONDS)
        for start, end in zip(onsets.tolist(), ends.tolist(), strict=True):
            row = self._row(start)
            rows[row].append(self._button("onset", row, start, end, f"onset at {timeline.clock(start)}", ""))
        return [f'<div class="onsets">{"".join(buttons)}</div>' for buttons in rows]

    def _button(self, kind: str, row: int, start: float, end: float, tip: str, text: str) -> str:
        left, right = self._percent(row, start), self._percent(row, end)
        return (
            f'<button class="{kind}" style="left:{left:.2f}%;width:{max(right - left, 0):.2f}%" '
            f'data-start="{start:.4f}" data-end="{end:.4f}" title="{tip}">{text}</button>'
        )

    def _ruler(self, row: int) -> str:
        ticks = np.add(row * self.row_seconds, MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, self.row_seconds))
        marks = "".join(
            f'<span style="left:{self._percent(row, time):.2f}%">{timeline.clock(time)}</span>'
            for time in ticks
            if self._percent(row, time) < 95 and time < self.duration
        )
        return f'<div class="ruler">{marks}</div>'

    def _picture(self, row: int, decibels: np.ndarray) -> str:
        percent = self._percent(row, self.duration)
        shown = np.nan_to_num(decibels[:, : max(1, round(decibels.shape[1] * percent / 100))], nan=-RANGE_DB)
        imsave(jpeg := BytesIO(), shown, vmin=-RANGE_DB, vmax=0, cmap=COLORMAP, origin="lower", format="jpeg")
        data = b64encode(jpeg.getvalue()).decode()
        return f'<img alt="spectrogram" style="width:{percent:.2f}%" src="data:image/jpeg;base64,{data}">'

    def _row(self, time: float) -> int:
        return min(int(time / self.row_seconds), self.n_rows - 1)

    def _percent(self, row: int, time: float) -> float:
        return 100 * min(max(time / self.row_seconds - row, 0), 1)


def _text(text: Any) -> str:
    """Escape a user's text for an HTML element or a quoted attribute."""
    return escape(style.printable(text))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _length(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds < 60 else timeline.clock(round(seconds))


def _labels(names: np.ndarray, counts: np.ndarray, seconds: np.ndarray) -> str:
    return "".join(
        f'<button data-label="label{k}" title="{_text(name)}: play the next one"><b class="label{k}">{_text(name)}</b>'
        f"{counts[k]:,} ×, {_length(seconds[k])}</button>"
        for k, name in enumerate(names)
    )


def _write_audio_url(sound: Sound, file: BinaryIO, progress: Callable[[float], None]) -> None:
    """Write `sound` as a data URL. It must have been read through once, so that its peak is known."""
    # Samples past full scale would clip, and a very quiet recording could not be heard.
    gain = np.clip(sound.peak, 0.1, 1) / (sound.peak or 1)
    blocks = (gain * block for block in sound.blocks(progress))
    bit_rate = int(np.clip(AUDIO_BITS / sound.duration, *BIT_RATES))
    with TemporaryFile(buffering=0) as encoded:
        with naming_full_disk(gettempdir()):
            encode_audio(blocks, sound.sr, encoded, format="webm", bit_rate=bit_rate)
        encoded.seek(0)
        file.write(b"data:audio/webm;base64,")
        while piece := encoded.read(3 << 18):  # a multiple of 3 bytes needs no padding
            file.write(b64encode(piece))
