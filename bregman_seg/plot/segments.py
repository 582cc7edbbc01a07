"""Segmentations as ribbons of coloured, named boxes over a spectrogram."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection, QuadMesh
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from scipy.optimize import linear_sum_assignment

from bregman_seg.plot import style, timeline
from bregman_seg.plot.spectrogram import Sound, draw_spectrogram
from bregman_seg.segmentation import Segmentation

MAX_OUTLINED = 200  # with more boxes than this, white outlines would hide their colours
RIBBON_HEIGHT = 0.1  # of the axes
MAX_LINES = 100  # more lines than this would hide the spectrogram
MAX_LEGEND = 42


class SegmentArtists(NamedTuple):
    """What `plot_segments` drew; a part that was left out is None.

    Attributes
    ----------
    spectrogram : matplotlib.collections.QuadMesh or None
        In dB below the loudest point.
    segments, reference : matplotlib.collections.PolyCollection or None
        The coloured ribbons.
    boundaries : matplotlib.collections.LineCollection or None
        The lines across the spectrogram.
    legend : matplotlib.legend.Legend or None
        The labels' colours.
    """

    spectrogram: QuadMesh | None
    segments: PolyCollection
    reference: PolyCollection | None
    boundaries: LineCollection | None
    legend: Legend | None


def plot_segments(
    segmentation: Segmentation,
    audio: Any = None,
    *,
    sr: float | None = None,
    channel: int | None = None,
    reference: Segmentation | None = None,
    span: tuple[float, float] | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> SegmentArtists:
    """Draw segments as a coloured ribbon over a spectrogram, each named where its name fits.

    Up to 100 boundaries are ruled across the spectrogram. Where segments are too many to tell apart, choose a `span`
    or see `plot_lanes`.

    Parameters
    ----------
    segmentation : Segmentation
        What to draw.
    audio : path or array, optional
        The recording. Without it, the ribbons fill the axes.
    sr, channel, span, ax
        As in `plot_spectrogram`.
    reference : Segmentation, optional
        Drawn as a second ribbon. Each of its labels takes the colour of the found label that matches it best, so the
        two ribbons differ where the result is wrong.
    legend : bool, default=True
        Whether to list the colours beside the axes, for up to 42 labels.

    Returns
    -------
    SegmentArtists

    Examples
    --------
    >>> from bregman_seg.datasets import make_ostinato
    >>> samples, sr, segmentation, _ = make_ostinato()
    >>> len(plot_segments(segmentation, samples, sr=sr).segments.get_paths())
    17
    """
    sound = None if audio is None else Sound(audio, sr, channel)
    whole = timeline.extent([segmentation, reference], sound.duration if sound else None)
    start, end = timeline.check_span(span, *whole)
    ax = style.get_axes(ax, (10, 4 if sound else 1.8))
    n_ribbons = 1 if reference is None else 2
    height = RIBBON_HEIGHT if sound else 1 / n_ribbons
    bottom = 1 - n_ribbons * height
    mesh = lines = key = second = None
    if sound:
        mesh = draw_spectrogram(sound, start, end, ax, bottom)
        times = np.unique(segmentation.intervals)
        times = times[(start < times) & (times < end)]
        if len(times) <= MAX_LINES:
            lines = ax.vlines(times, 0, bottom, "white", linewidths=0.6, alpha=0.7, transform=ax.get_xaxis_transform())
    else:
        ax.set_yticks([])
        timeline.time_axis(ax, start, end, segmentation.origin)
    names, rows = np.unique(segmentation.labels, return_inverse=True)
    numbers = style.color_numbers(names)
    first = _draw_ribbon(ax, segmentation, numbers[rows], bottom, height, "" if reference is None else "found")
    if reference is not None:
        matched = _matching_numbers(reference, segmentation)
        second = _draw_ribbon(ax, reference, matched, 1 - height, height, "reference")
        ax.add_line(Line2D([0, 1], [1 - height] * 2, transform=ax.transAxes, color="white", linewidth=1))
    shown = np.unique(rows[_visible_rows(segmentation, start, end)])
    if legend and 0 < len(shown) <= MAX_LEGEND:
        patches = [Patch(color=color) for color in style.colors(numbers[shown])]
        key = style.add_legend(ax, patches, names[shown].tolist(), rows=14 if sound else 7)
    return SegmentArtists(mesh, first, second, lines, key)


def _matching_numbers(reference: Segmentation, found: Segmentation) -> np.ndarray:
    """Give each reference segment the colour number of the found label that its own label matches, or a new one."""
    names, rows = np.unique(reference.labels, return_inverse=True)
    found_names, found_rows = np.unique(found.labels, return_inverse=True)
    if not (0 < len(names) <= 1000 and 0 < len(found_names) <= 1000):
        return style.color_numbers(names)[rows]
    taken = style.color_numbers(found_names)
    edges = np.union1d(reference.intervals, found.intervals)
    middles = (edges[1:] + edges[:-1]) / 2
    shared = np.zeros((len(names) + 1, len(found_names) + 1))  # the last row and column take the gaps
    pairs = (Segmentation(reference.intervals, rows), Segmentation(found.intervals, found_rows))
    np.add.at(shared, tuple(each.labels_at(middles) for each in pairs), np.diff(edges))
    shared = shared[:-1, :-1]
    if names.dtype.kind == "U":  # equal names always match, but equal numbers may be a coincidence
        shared[names[:, None] == found_names.astype(str)] = 2 * np.ptp(edges)
    numbers = np.setdiff1d(np.arange(len(names) + len(taken)), taken)[: len(names)]
    for row, column in zip(*linear_sum_assignment(shared, maximize=True), strict=True):
        if shared[row, column]:
            numbers[row] = taken[column]
    return numbers[rows]


def _visible_rows(segmentation: Segmentation, start: float, end: float) -> np.ndarray:
    return np.flatnonzero((segmentation.intervals[:, 1] > start) & (segmentation.intervals[:, 0] < end))


def _draw_ribbon(
    ax: Axes, segmentation: Segmentation, color_numbers: np.ndarray, bottom: float, height: float, name: str
) -> PolyCollection:
    """Draw the visible segments, with `name` to their left. `bottom` and `height` are fractions of the axes."""
    start, end = ax.get_xlim()
    rows = _visible_rows(segmentation, start, end)
    boxes = segmentation.intervals[rows]
    if len(rows) > style.N_COLUMNS:
        # Boxes thinner than a pixel would blend into one colour, so each column shows the segment at its middle.
        edges = np.linspace(start, end, style.N_COLUMNS + 1)
        under = Segmentation(boxes, rows).labels_at((edges[1:] + edges[:-1]) / 2)
        runs = Segmentation.from_frames(under, edges[:-1], duration=end).drop(-1)
        rows, boxes = runs.labels, runs.intervals
    colors = style.colors(color_numbers[rows])
    bars = [(left, right - left) for left, right in boxes]
    ribbon = ax.broken_barh(bars, (bottom, height), transform=ax.get_xaxis_transform())
    ribbon.set(facecolor=colors, edgecolor="white", linewidth=0.5 if len(rows) <= MAX_OUTLINED else 0)
    middle = bottom + height / 2
    ax.add_artist(_BoxNames(boxes, segmentation.labels[rows], colors, middle))
    ax.annotate(
        name, (0, middle), (-4, 0), "axes fraction", "offset points", ha="right", va="center", fontsize=style.SMALL
    )
    return ribbon


class _BoxNames(Artist):
    """Writes each name that fits its box. That is decided at each drawing, since layout and zooming change it."""

    zorder = 3

    def __init__(self, boxes: np.ndarray, labels: np.ndarray, colors: np.ndarray, height: float) -> None:
        super().__init__()
        self._boxes, self._labels, self._colors, self._height = boxes, labels, colors, height
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        ax = self.axes
        if not (isinstance(ax, Axes) and self.get_visible()):
            return
        boxes = self._boxes.clip(min(ax.get_xlim()), max(ax.get_xlim()))
        widths = np.ptp(boxes, axis=1) * ax.bbox.width / abs(ax.viewLim.width)
        text = Text(y=self._height, ha="center", va="center_baseline", fontsize=style.SMALL, **style.PLAIN)
        text.set(figure=self.figure, transform=ax.get_xaxis_transform())
        margin = renderer.points_to_pixels(2)
        for row in np.flatnonzero(widths > 3 * margin):
            text.set(x=boxes[row].mean(), text=style.shorten(self._labels[row]), color=style.ink_on(self._colors[row]))
            if text.get_window_extent(renderer).width + margin < widths[row]:
                text.draw(renderer)
