"""Whole figures, made and saved without pyplot or a display."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from bregman_seg.io import atomic_write
from bregman_seg.parameters import check_option
from bregman_seg.plot import style
from bregman_seg.plot.activity import plot_lanes
from bregman_seg.plot.onsets import plot_onsets, plot_surprise
from bregman_seg.plot.segments import plot_segments
from bregman_seg.plot.spectrogram import plot_spectrogram
from bregman_seg.samples import is_path
from bregman_seg.segmentation import Segmentation


def result_figure(
    audio: Any,
    *,
    sr: float | None = None,
    channel: int | None = None,
    segmentation: Segmentation | None = None,
    reference: Segmentation | None = None,
    onsets: ArrayLike | None = None,
    surprise: ArrayLike | None = None,
    surprise_times: ArrayLike | None = None,
    span: tuple[float, float] | None = None,
    title: str | None = None,
) -> Figure:
    """Draw a recording's spectrogram and, under it on one time axis, whichever results are given.

    Parameters
    ----------
    audio, sr, channel, span
        As in `plot_spectrogram`.
    segmentation, reference : Segmentation, optional
        As in `plot_segments`. `segmentation` also gets a row for each label.
    onsets : array of shape (n_onsets,), optional
        In seconds.
    surprise, surprise_times : array of shape (n_frames,), optional
        The surprise signal, and its frames' times in seconds.
    title : str, optional
        By default, the recording's file name.

    Returns
    -------
    matplotlib.figure.Figure
        It does not belong to pyplot; write it with `save_figure`.

    Examples
    --------
    >>> from bregman_seg.datasets import make_drum_loop
    >>> samples, sr, segmentation, onsets = make_drum_loop(n_repeats=1)
    >>> len(result_figure(samples, sr=sr, segmentation=segmentation, onsets=onsets).axes)
    3
    """
    if (surprise is None) != (surprise_times is None):
        raise ValueError("surprise and surprise_times go together: give both or neither.")
    if segmentation is None and reference is not None:
        raise ValueError("reference is drawn beside a segmentation: give one too, or pass it as segmentation.")
    top: Callable[..., Any] = plot_spectrogram
    panels: list[tuple[float, Callable[..., Any]]] = []  # height in inches, and what draws it
    if segmentation is not None:
        top = partial(plot_segments, segmentation, reference=reference, legend=False)
        height = style.rows_height(len(np.unique(getattr(segmentation, "labels", [])))) - 1
        panels.append((height, partial(plot_lanes, segmentation)))
    if surprise is not None and surprise_times is not None:
        panels.append((1.6, partial(plot_surprise, surprise, surprise_times, onsets=onsets)))
    if onsets is not None:
        panels.append((0.7, partial(plot_onsets, onsets)))
    heights = [3.2, *(height for height, _ in panels)]
    figure = Figure(figsize=(12, sum(heights) + 0.9), dpi=120, layout="constrained")
    axes = figure.subplots(len(heights), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    top(audio, sr=sr, channel=channel, span=span, ax=axes[0])
    for ax, (_, draw) in zip(axes[1:], panels, strict=True):
        draw(span=axes[0].get_xlim(), ax=ax)
    for ax in axes:
        ax.label_outer()
    if title is None:
        title = Path(audio).name if is_path(audio) else ""
    axes[0].set_title(style.shorten(title, 90), **style.PLAIN)
    return figure


def save_figure(figure: Figure, path: Any, *, overwrite: bool = False) -> None:
    """Write a figure whole or not at all.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        What to write.
    path : path
        Its extension chooses the format: PNG, SVG, PDF or any other of matplotlib's.
    overwrite : bool, default=False
        Whether an existing file may be replaced.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     save_figure(Figure(), path := Path(folder, "blank.pdf"))
    ...     path.read_bytes()[:4]
    b'%PDF'
    """
    formats = figure.canvas.get_supported_filetypes()
    format = check_option(Path(path).suffix[1:].lower(), f"The extension of {path}", formats)
    with atomic_write(path, overwrite=overwrite) as file:
        figure.savefig(file, format=format)
