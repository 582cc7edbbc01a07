"""Spectrograms, and segments over them."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection, QuadMesh
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, NullLocator
from scipy.optimize import linear_sum_assignment

from bregman_seg.plot import style, timeline
from bregman_seg.plot.ribbon import draw_ribbon, visible_rows
from bregman_seg.plot.sound import KNEE_HZ, RANGE_DB, Sound, band_edges, summarise
from bregman_seg.segmentation import Segmentation

N_BANDS = 200
COLORMAP = "magma"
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


def plot_spectrogram(
    audio: Any,
    *,
    sr: float | None = None,
    channel: int | None = None,
    span: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> QuadMesh:
    """Draw a spectrogram of a recording of any length, with seconds along x and Hz along y.

    The audio is read in blocks and averaged to 1,200 columns, so memory does not depend on its length.

    Parameters
    ----------
    audio : path or array of shape (n_samples,) or (n_samples, n_channels)
        The recording.
    sr : float, optional
        Sample rate in Hz; needed for samples.
    channel : int, optional
        The one channel to draw. By default, the mean power of all.
    span : (float, float), optional
        Start and end, in seconds, of a stretch to draw in full detail. By default, all.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.collections.QuadMesh
        In dB, from -70 to 0 at the loudest point.

    Examples
    --------
    >>> from bregman_seg.datasets import make_scene
    >>> samples, sr, _, _ = make_scene(n_repeats=1)
    >>> plot_spectrogram(samples, sr=sr, span=(1, 4)).axes.get_ylabel()
    'frequency (Hz)'
    """
    sound = Sound(audio, sr, channel)
    return _draw_spectrogram(sound, *timeline.check_span(span, 0, sound.duration), ax)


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
    sr, channel, span
        As in `plot_spectrogram`.
    reference : Segmentation, optional
        Drawn as a second ribbon. Each of its labels takes the colour of the found label that matches it best, so the
        two ribbons differ where the result is wrong.
    legend : bool, default=True
        Whether to list the colours beside the axes, for up to 42 labels.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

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
    start, end = timeline.check_span(
        span, *timeline.extent([segmentation, reference], sound.duration if sound else None)
    )
    ax = style.get_axes(ax, (10, 4 if sound else 1.8))
    n_ribbons = 1 if reference is None else 2
    height = RIBBON_HEIGHT if sound else 1 / n_ribbons
    bottom = 1 - n_ribbons * height
    mesh = lines = key = second = None
    if sound:
        mesh = _draw_spectrogram(sound, start, end, ax, bottom)
        lines = rule_times(ax, np.unique(segmentation.intervals), start, end, bottom)
    else:
        ax.set_yticks([])
        timeline.time_axis(ax, start, end, segmentation.origin)
    names, rows = np.unique(segmentation.labels, return_inverse=True)
    numbers = style.color_numbers(names)
    first = draw_ribbon(
        ax, segmentation, numbers[rows], (bottom, bottom + height), "" if reference is None else "found"
    )
    if reference is not None:
        second = draw_ribbon(ax, reference, _matching_numbers(reference, segmentation), (1 - height, 1), "reference")
        ax.plot(
            [0, 1], [1 - height] * 2, transform=ax.transAxes, color="white", linewidth=1, scalex=False, scaley=False
        )
    shown = np.unique(rows[visible_rows(segmentation, start, end)])
    if legend and 0 < len(shown) <= MAX_LEGEND:
        patches: list[Artist] = [Patch(color=color) for color in style.colors(numbers[shown])]
        key = style.add_legend(ax, patches, names[shown].tolist(), rows=14 if sound else 7)
    return SegmentArtists(mesh, first, second, lines, key)


def rule_times(ax: Axes, times: np.ndarray, start: float, end: float, top: float = 1) -> LineCollection | None:
    """Rule the `times` between `start` and `end` up to the fraction `top` of a spectrogram, if they are few."""
    times = times[(start < times) & (times < end)]
    if len(times) > MAX_LINES:
        return None
    lines = LineCollection([[(time, 0), (time, top)] for time in times], colors="white", linewidths=0.6, alpha=0.7)
    lines.set_transform(ax.get_xaxis_transform())
    ax.add_collection(lines, autolim=False)
    return lines


def frequency_axis(axis: Any, low: float, high: float, top: float = 1) -> None:
    """Scale an x or y axis like the ear, with `low` to `high` Hz filling the fraction `top` of it."""
    knee = min(KNEE_HZ, high / 4)
    warped = np.arcsinh(np.array([low, high]) / knee)
    ticks = np.outer(10.0 ** np.arange(-3, 7), [1, 2, 5]).ravel()
    getattr(axis.axes, f"set_{axis.axis_name}scale")("asinh", linear_width=knee)
    axis.set_ticks(ticks[(ticks >= max(low, 0.35 * knee)) & (ticks <= high * (1 if top == 1 else 0.95))])
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda hz, _: f"{hz / 1000:g}k" if hz >= 1000 else f"{hz:g}"))
    axis.set_label_text("frequency (Hz)")
    getattr(axis.axes, f"set_{axis.axis_name}lim")(low, knee * np.sinh(warped[0] + np.ptp(warped) / top))


def _draw_spectrogram(sound: Sound, start: float, end: float, ax: Axes | None, top: float = 1) -> QuadMesh:
    n_columns = int(np.clip((end - start) * sound.sr, 1, style.N_COLUMNS))
    decibels = summarise(sound, start, end, (N_BANDS, n_columns)).astype(np.float32)
    ax = style.get_axes(ax, (10, 4))
    times, bands = np.linspace(start, end, n_columns + 1), band_edges(sound.sr, N_BANDS)
    mesh = ax.pcolormesh(times, bands, decibels, cmap=COLORMAP, vmin=-RANGE_DB, vmax=0, rasterized=True)
    frequency_axis(ax.yaxis, 0, sound.sr / 2, top)
    timeline.time_axis(ax, start, end)
    return mesh


def _matching_numbers(reference: Segmentation, found: Segmentation) -> np.ndarray:
    """A colour number for each reference segment: that of its label's partner among the found labels, or a new one."""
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
    if names.dtype.kind == "U":  # a name means the same on both sides, where a number need not
        shared[names[:, None] == found_names.astype(str)] = 2 * np.ptp(edges)
    numbers = np.setdiff1d(np.arange(len(names) + len(taken)), taken)[: len(names)]
    for row, column in zip(*linear_sum_assignment(shared, maximize=True), strict=True):
        if shared[row, column]:
            numbers[row] = taken[column]
    return numbers[rows]
