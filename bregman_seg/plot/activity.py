"""One row for each label against time: the view that stays legible with many states or a long recording."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from numpy.typing import ArrayLike

from bregman_seg.plot import style, timeline
from bregman_seg.segmentation import Segmentation


def plot_lanes(
    segmentation: Segmentation, *, span: tuple[float, float] | None = None, ax: Axes | None = None
) -> AxesImage:
    """Draw when each label is active, one row for each, like a piano roll.

    Where segments are narrower than a pixel, the colour is stronger the more of that time the label fills.
    Past 60 labels, those that fill the least time share the last row.

    Parameters
    ----------
    segmentation : Segmentation
        What to draw.
    span, ax
        As in `plot_spectrogram`.

    Returns
    -------
    matplotlib.image.AxesImage

    Examples
    --------
    >>> from bregman_seg.datasets import make_drum_loop
    >>> image = plot_lanes(make_drum_loop().segmentation)
    >>> [text.get_text() for text in image.axes.get_yticklabels()]
    ['hat', 'kick', 'silence', 'snare']
    """
    start, end = timeline.check_span(span, *timeline.extent([segmentation]))
    intervals = segmentation.intervals
    labels, rows = np.unique(segmentation.labels, return_inverse=True)
    names, colors = labels.tolist(), style.colors(style.color_numbers(labels))
    if len(names) > style.MAX_ROWS:
        seconds = np.bincount(rows, segmentation.durations)
        kept = np.sort(np.argsort(-seconds, kind="stable")[: style.MAX_ROWS - 1])
        new_rows = np.full(len(names), len(kept))
        new_rows[kept] = np.arange(len(kept))
        names = [*labels[kept].tolist(), f"{len(names) - len(kept)} others"]
        rows, colors = new_rows[rows], np.vstack([colors[kept], [0.4, 0.4, 0.4]])
    edges = np.linspace(start, end, style.N_COLUMNS + 1)
    shares = np.array([_share_of_columns(intervals[rows == row], edges) for row in range(len(names))])
    ax = style.get_row_axes(ax, names, "label", width=10, each=0.14)
    image = _draw_rows(ax, shares, shares > 1e-6, colors, start, end)
    timeline.time_axis(ax, start, end, segmentation.origin)
    return image


def plot_posteriors(
    probabilities: ArrayLike,
    times: ArrayLike | None = None,
    *,
    labels: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> AxesImage:
    """Draw each state's probability against time, from blank at 0 to the state's full colour at 1.

    Frames that share a pixel show halfway between their mean and their greatest, so a brief state stays visible.

    Parameters
    ----------
    probabilities : array of shape (n_frames, n_states)
        From a model's ``predict_proba`` or ``filter_proba``.
    times : array of shape (n_frames,), optional
        Each frame's centre in seconds, evenly spaced. By default the axis counts frames.
    labels : sequence, optional
        A name for each state.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.image.AxesImage

    Examples
    --------
    >>> plot_posteriors([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]]).axes.get_xlabel()
    'frame'
    """
    table = np.asarray(probabilities)
    if table.ndim != 2 or not table.size:
        raise ValueError(f"probabilities must have shape (n_frames, n_states), got {table.shape}.")
    if not -1e-6 <= table.min() <= table.max() <= 1 + 1e-6:
        raise ValueError(f"probabilities must lie from 0 to 1, got values from {table.min()} to {table.max()}.")
    n_frames, n_states = table.shape
    names = style.state_names(labels, n_states)
    first, last = (0, n_frames - 1) if times is None else style.check_series(times, "times", n_frames)[[0, -1]]
    margin = (last - first) / (n_frames - 1) / 2 if last > first else 0.5
    starts = style.column_starts(n_frames)
    means = np.add.reduceat(table, starts).T / np.diff(starts, append=n_frames)
    ax = style.get_row_axes(ax, names, "state", width=10, each=0.14)
    peaks, colors = np.maximum.reduceat(table, starts).T, style.colors(np.arange(n_states))
    image = _draw_rows(ax, means, peaks, colors, first - margin, last + margin)
    if times is None:
        ax.set_xlabel("frame")
    else:
        timeline.time_axis(ax, max(first - margin, min(first, 0)), last + margin)
    return image


def _share_of_columns(intervals: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The share of each column between `edges` that these intervals, in order and not overlapping, cover."""
    covered = np.concatenate([[0], np.cumsum(intervals[:, 1] - intervals[:, 0])])
    return np.diff(np.interp(edges, intervals.ravel(), np.repeat(covered, 2)[1:-1])) / np.diff(edges)


def _draw_rows(
    ax: Axes, means: np.ndarray, peaks: np.ndarray, colors: np.ndarray, start: float, end: float
) -> AxesImage:
    """Paint row k in colour k over a faint stripe, from each column's mean and peak activity between 0 and 1."""
    # A brief event in an hour fills a hundredth of its column, so the mean alone would not show it.
    strengths = (means + peaks) / 2
    n_rows = max(len(colors), 1)
    # Several pixels to a row keep its edges sharp when the image is smoothed to fit narrow axes.
    height = max(1, min(8, 480 // n_rows))
    pixels = np.zeros((n_rows, strengths.shape[-1] or 1, 4), np.float32)
    if len(colors):
        paper = np.where(np.arange(n_rows) % 2, 0.965, 1.0)[:, None, None]
        pixels[..., :3] = (paper + strengths[..., None] * (colors[:, None] - paper)).clip(0, 1)
        pixels[..., 3] = 1
    pixels = pixels.repeat(height, axis=0).repeat(max(1, style.N_COLUMNS // pixels.shape[1]), axis=1)
    return ax.imshow(pixels, aspect="auto", origin="upper", extent=(start, end, n_rows - 0.5, -0.5))
