"""A segmentation as a band of coloured, named boxes."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.text import Text

from bregman_seg.plot import style
from bregman_seg.segmentation import Segmentation

MAX_OUTLINED = 200  # narrower boxes would be all outline


def visible_rows(segmentation: Segmentation, start: float, end: float) -> np.ndarray:
    """The indices of the segments that reach between `start` and `end`."""
    return np.flatnonzero((segmentation.intervals[:, 1] > start) & (segmentation.intervals[:, 0] < end))


def draw_ribbon(
    ax: Axes, segmentation: Segmentation, color_numbers: np.ndarray, heights: tuple[float, float], name: str
) -> PolyCollection:
    """Draw the segments within the limits of `ax`, between two fractions of its height, with `name` to the left."""
    start, end = ax.get_xlim()
    rows = visible_rows(segmentation, start, end)
    boxes = segmentation.intervals[rows]
    if len(rows) > style.N_COLUMNS:
        # Boxes thinner than a pixel blend to mud, so each column shows the segment at its middle.
        edges = np.linspace(start, end, style.N_COLUMNS + 1)
        under = Segmentation(boxes, rows).labels_at((edges[1:] + edges[:-1]) / 2)
        runs = Segmentation.from_frames(under, edges[:-1], duration=end).drop(-1)
        rows, boxes = runs.labels, runs.intervals
    colors = style.colors(color_numbers[rows])
    corners = np.stack(np.broadcast_arrays(boxes[:, [0, 0, 1, 1]], np.array(heights)[[0, 1, 1, 0]]), axis=-1)
    outline = 0.5 if len(rows) <= MAX_OUTLINED else 0
    ribbon = PolyCollection(list(corners), facecolors=colors, edgecolors="white", linewidths=outline)
    ribbon.set_transform(ax.get_xaxis_transform())
    ax.add_collection(ribbon, autolim=False)
    middle = sum(heights) / 2
    ax.add_artist(_Names(boxes, segmentation.labels[rows], colors, middle))
    ax.annotate(
        name, (0, middle), (-4, 0), "axes fraction", "offset points", ha="right", va="center", fontsize=style.SMALL
    )
    return ribbon


class _Names(Artist):
    """The names that fit their boxes, which is only known when they are drawn, after layout or zooming."""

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
