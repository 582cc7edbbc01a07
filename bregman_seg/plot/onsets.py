"""Onsets, the surprise signal, and the clusters of its embedding."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from bregman_seg.parameters import check_flag, check_integer
from bregman_seg.plot import style, timeline

FOUND_COLOR, REFERENCE_COLOR = "#d62728", "#2ca02c"
MAX_MARKS = 300  # more marks than this run together
MAX_POINTS = 20_000
N_RATE_BINS = 120
PEAK_SECONDS = 0.025


class SurpriseArtists(NamedTuple):
    """What `plot_surprise` drew; a part that was left out is None.

    Attributes
    ----------
    surprise : matplotlib.lines.Line2D
        The signal.
    onsets : matplotlib.collections.PathCollection or None
        A dot for each onset.
    reference : matplotlib.collections.LineCollection or None
        A line for each true onset.
    """

    surprise: Line2D
    onsets: PathCollection | None
    reference: LineCollection | None


def plot_surprise(
    surprise: ArrayLike,
    times: ArrayLike,
    *,
    onsets: ArrayLike | None = None,
    reference: ArrayLike | None = None,
    span: tuple[float, float] | None = None,
    log: bool = False,
    ax: Axes | None = None,
) -> SurpriseArtists:
    """Draw a surprise signal, with a dot at each onset found and a line at each true one.

    A long signal is drawn as the least and greatest value under each pixel, so no peak is lost.

    Parameters
    ----------
    surprise : array of shape (n_frames,) or (n_frames, 1)
        From ``transform`` of `~bregman_seg.ICASurpriseOnset` or `~bregman_seg.ICASurprise`.
    times : array of shape (n_frames,)
        The frames' rising times in seconds, from ``frame_times``.
    onsets, reference : array, optional
        Onsets found, and true ones, in seconds.
    log : bool, default=False
        Whether the y axis is logarithmic, as suits the ``"energy"`` and ``"pca"`` variants.
    span, ax
        As in `plot_spectrogram`.

    Returns
    -------
    SurpriseArtists

    Examples
    --------
    >>> artists = plot_surprise([0, 5, 1, 0], [0.0, 0.1, 0.2, 0.3], onsets=[0.1])
    >>> artists.onsets.get_offsets().tolist()
    [[0.1, 5.0]]
    """
    values = style.check_series(surprise, "surprise")
    seconds = style.check_series(times, "times", len(values))
    if not len(values) or (np.diff(seconds) <= 0).any():
        raise ValueError(f"times must rise, and hold at least one frame; got {seconds!r}.")
    start, end = timeline.check_span(span, min(seconds[0], 0), seconds[-1])
    marked, true = _within(onsets, "onsets", start, end), _within(reference, "reference", start, end)
    scale = "log" if check_flag(log, "log") else "linear"
    ax = style.get_axes(ax, (10, 2.8))
    low, high = np.searchsorted(seconds, [start, end])
    shown = slice(max(low - 1, 0), high + 1)
    (line,) = ax.plot(*_envelope(seconds[shown], values[shown]), color="#33506b", linewidth=0.7)
    dots = lines = None
    if marked is not None:
        crowded = len(marked) > MAX_MARKS
        heights = _peaks_near(marked, seconds, values)
        dots = ax.scatter(marked, heights, 2 if crowded else 18, FOUND_COLOR, lw=0, zorder=3, rasterized=crowded)
    if true is not None:
        top, alpha = (1, 0.6) if len(true) <= MAX_MARKS else (0.04, max(0.02, MAX_MARKS / len(true)))
        lines = LineCollection([[(t, 0), (t, top)] for t in true], colors=REFERENCE_COLOR, linewidths=0.8, zorder=1)
        lines.set(transform=ax.get_xaxis_transform(), alpha=alpha)
        ax.add_collection(lines, autolim=False)
        if dots is not None:
            handles = [Line2D([], [], color=FOUND_COLOR, marker=".", ls=""), Line2D([], [], color=REFERENCE_COLOR)]
            style.add_legend(ax, handles, ["found", "reference"])
    ax.set(yscale=scale, ylabel="surprise")
    timeline.time_axis(ax, start, end)
    return SurpriseArtists(line, dots, lines)


def plot_onsets(
    onsets: ArrayLike,
    *,
    reference: ArrayLike | None = None,
    span: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> list[Artist]:
    """Draw a tick at each onset; past 300, which would run together, draw how many there are in a second.

    Parameters
    ----------
    onsets : array of shape (n_onsets,)
        In seconds.
    reference : array, optional
        True onsets, in seconds.
    span : (float, float), optional
        Start and end of the stretch to draw, in seconds. By default, from 0 to the last onset.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    list of matplotlib.artist.Artist
        The ticks or the curve of `onsets`, then those of `reference`.

    Examples
    --------
    >>> len(plot_onsets([0.5, 1.0], reference=[0.5, 1.0, 1.5]))
    2
    """
    given = {"onsets": onsets} if reference is None else {"onsets": onsets, "reference": reference}
    last = max(style.check_series(times, name).max(initial=0) for name, times in given.items())
    start, end = timeline.check_span(span, 0, 1.02 * last)
    rows: list[Any] = [_within(times, name, start, end) for name, times in given.items()]
    names = ["onsets"] if reference is None else ["found", "reference"]
    ax = style.get_axes(ax, (10, 1.8))
    colors = (FOUND_COLOR, REFERENCE_COLOR)
    artists: list[Artist]
    if max(map(len, rows)) <= MAX_MARKS:
        artists = [ax.vlines(times, k - 0.4, k + 0.4, colors[k], linewidth=1) for k, times in enumerate(rows)]
        style.name_rows(ax, names)
    else:
        edges = np.linspace(start, end, N_RATE_BINS + 1)
        rates = [np.histogram(times, edges)[0] / np.diff(edges) for times in rows]
        artists = [ax.stairs(rate, edges, color=colors[k], baseline=None) for k, rate in enumerate(rates)]
        ax.set(ylabel="onsets / s", ylim=(0, 1.1 * np.max(rates)))
        if reference is not None:
            style.add_legend(ax, artists, names)
    timeline.time_axis(ax, start, end)
    return artists


def plot_embedding(
    embedding: ArrayLike,
    states: ArrayLike | None = None,
    *,
    dimensions: Sequence[int] = (1, 0),
    ax: Axes | None = None,
) -> list[PathCollection]:
    """Draw two columns of an embedding, or of any features, with each state's cluster in its colour and named.

    Past 20,000 frames, large clusters are thinned evenly and small ones, such as onsets, are kept whole.

    Parameters
    ----------
    embedding : array of shape (n_frames, n_dimensions)
        From `~bregman_seg.DelayEmbedding`.
    states : array of shape (n_frames,), optional
        Each frame's state, by number or name.
    dimensions : (int, int), default=(1, 0)
        The columns along x and y. The default sets a frame against the one before, so rises lie above the diagonal.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    list of matplotlib.collections.PathCollection
        One for each state, in sorted order.

    Examples
    --------
    >>> len(plot_embedding([[0, 0], [5, 0], [1, 5]], [0, 1, 2]))
    3
    """
    table = np.asarray(embedding)
    if table.ndim != 2 or not len(table) or table.shape[1] < 2:
        raise ValueError(f"embedding must have shape (n_frames, n_dimensions >= 2), got {table.shape}.")
    if np.shape(dimensions) != (2,):
        raise ValueError(f"dimensions must be two column numbers, got {dimensions!r}.")
    x, y = (check_integer(column, "dimensions", 0, table.shape[1] - 1) for column in dimensions)
    labels = np.zeros(len(table), int) if states is None else np.asarray(states)
    if labels.shape != (len(table),):
        raise ValueError(f"states must have shape ({len(table)},), one for each frame, got {labels.shape}.")
    names, rows, counts = np.unique(labels, return_inverse=True, return_counts=True)
    check_integer(len(names), "The number of distinct states", 1, style.MAX_STATES)
    quota = len(table) if len(table) <= MAX_POINTS else MAX_POINTS // len(names)
    size = float(np.clip(12_000 / len(table), 3, 20))
    ax = style.get_axes(ax, (5.5, 5))
    clusters = []
    for row, color in enumerate(style.colors(style.color_numbers(names))):
        kept = np.flatnonzero(rows == row)[:: -(-counts[row] // quota)]
        xs, ys = (style.check_series(table[kept, column], "embedding") for column in (x, y))
        # Small clusters lie on top of large ones.
        order = 2 - counts[row] / len(table)
        clusters.append(ax.scatter(xs, ys, size, [color], linewidths=0, alpha=0.7, zorder=order, rasterized=True))
        if states is not None and len(names) <= style.MAX_ROWS:
            name = ax.annotate(style.shorten(names[row]), (np.median(xs), np.median(ys)), ha="center", va="center")
            box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": color, "alpha": 0.85}
            name.set(bbox=box, fontsize=style.SMALL, **style.PLAIN)
    ax.set(xlabel=f"dimension {x}", ylabel=f"dimension {y}")
    return clusters


def _within(times: ArrayLike | None, name: str, start: float, end: float) -> np.ndarray | None:
    if times is None:
        return None
    seconds = style.check_series(times, name)
    return seconds[(start <= seconds) & (seconds <= end)]


def _peaks_near(onsets: np.ndarray, times: np.ndarray, values: np.ndarray) -> list[float]:
    """Return the highest value near each onset, whose time may differ a little from that of its peak."""
    bounds = np.searchsorted(times, onsets[:, None] + [-PEAK_SECONDS, PEAK_SECONDS])
    levels = np.interp(onsets, times, values)
    return [values[low:high].max(initial=level) for (low, high), level in zip(bounds, levels, strict=True)]


def _envelope(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Reduce a long signal to the least and greatest value in each column of pixels."""
    if len(values) <= 4 * style.N_COLUMNS:
        return times, values
    starts = style.column_starts(len(values))
    extremes = np.column_stack([np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)])
    return np.repeat(times[starts], 2), extremes.ravel()
