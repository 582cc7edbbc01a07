"""How a fitted model's states follow each other, and how long they last."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import PowerNorm
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from bregman_seg.parameters import check_number
from bregman_seg.plot import style
from bregman_seg.plot.fitted import label_names, learned, owners_of, rows_of, steps_of
from bregman_seg.segmentation import Segmentation

MAX_NUMBERED = 10  # with more states than this, the cells are too small for numbers
N_DURATION_BINS = 48
MAX_LAW_FRAMES = 1 << 16


class DurationArtists(NamedTuple):
    """What `plot_durations` drew.

    Attributes
    ----------
    laws : list of matplotlib.lines.Line2D
        One for each state.
    histograms : list of matplotlib.collections.PolyCollection
        One for each state; none if no states were given.
    """

    laws: list[Line2D]
    histograms: list[PolyCollection]


def plot_transitions(model: Any, *, labels: Sequence[Any] | None = None, ax: Axes | None = None) -> AxesImage:
    """Draw the transition matrix, with its numbers for up to 10 states.

    The colour scale ends at the likeliest change of state. Self-transitions above that are grey: they are often a
    hundred times likelier, and would leave the other cells blank.

    Parameters
    ----------
    model : estimator
        A fitted model with ``transmat_``, or a `~bregman_seg.Segmenter` or pipeline with one.
    labels : sequence, optional
        A name for each label. By default, those that ``known_states`` gave, or numbers.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.image.AxesImage

    Examples
    --------
    >>> from bregman_seg import BregmanHMM
    >>> model = BregmanHMM.from_parameters(startprob=[1, 0], transmat=[[0.9, 0.1], [0.2, 0.8]], means=[[0], [1]])
    >>> [text.get_text() for text in plot_transitions(model).axes.texts]
    ['.90', '.10', '.20', '.80']
    """
    matrix = np.asarray(learned(model, "transmat_"), dtype=float)
    names = rows_of(model, labels, len(matrix))[0]
    side = max(4.2, style.rows_height(len(matrix)))
    ax = style.get_axes(ax, (side + 1.1, side))
    top = (matrix - np.diag(matrix.diagonal())).max() or 1
    shades = colormaps["Blues"].with_extremes(over="0.6", bad="white")
    image = ax.imshow(np.ma.masked_equal(matrix, 0), shades, PowerNorm(0.5, 0, top), origin="upper", aspect="auto")
    if len(matrix) <= MAX_NUMBERED:
        for row, column in np.argwhere(matrix >= min(0.005, top / 20)):
            value = matrix[row, column]
            number = "1" if value == 1 else f"{value:.{2 if 0.0095 <= value < 0.995 else 3}f}".lstrip("0")
            ink = style.ink_on(shades(image.norm(value)))
            ax.text(column, row, number, ha="center", va="center", color=ink, fontsize=style.SMALL)
    extend = "max" if matrix.max() > top else "neither"
    ax.figure.colorbar(image, ax=ax, extend=extend, label="probability")
    style.name_rows(ax, names)
    crowded = len(names) * max(len(str(name)) for name in names) > 30
    style.name_ticks(ax.xaxis, names, rotation=90 if crowded else 0)
    ax.set(xlabel="to", ylabel="from")
    return image


def plot_durations(
    model: Any,
    states: Any = None,
    *,
    hop_seconds: float | None = None,
    labels: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> DurationArtists:
    """Draw each state's duration law as a line, over a histogram of how long it really lasted.

    The axis is logarithmic, so notes and long silences can share it; heights are probability for each unit of that
    axis, scaled row by row. A plain Markov chain shows the geometric laws that its diagonal implies. A label
    with sub-states has one row, with the law of their sum.

    Parameters
    ----------
    model : estimator
        A fitted model with ``durations_`` or ``transmat_``, or a `~bregman_seg.Segmenter` or pipeline with one.
    states : array of shape (n_frames,), or a list of them, optional
        Each frame's label, from the model's ``predict``. A sequence's last run was cut short, and is left out.
    hop_seconds : float, optional
        The step between frames. By default the axis counts frames.
    labels, ax
        As in `plot_transitions`.

    Returns
    -------
    DurationArtists

    Examples
    --------
    >>> from bregman_seg import BregmanHMM
    >>> model = BregmanHMM.from_parameters(startprob=[1, 0], transmat=[[0.9, 0.1], [0.2, 0.8]], means=[[0], [1]])
    >>> laws, histograms = plot_durations(model, model.sample(500)[1])
    >>> len(laws), len(histograms)
    (2, 2)
    """
    stays = np.diagonal(learned(model, "transmat_"))
    owners = owners_of(model, len(stays))
    names = label_names(model, labels, n_labels := owners[-1] + 1)
    unit = 1 if hop_seconds is None else check_number(hop_seconds, "hop_seconds", above=True)
    run_states, run_frames = _runs(states, label_names(model, None, n_labels))
    laws = getattr(steps_of(model)[-1], "durations_", None)
    frames = np.arange(1, max(MAX_LAW_FRAMES, run_frames.max(initial=0)) + 1)

    def pmf(state: int) -> np.ndarray:
        chances = (1 - stays[state]) * stays[state] ** (frames - 1) if laws is None else laws[state].pmf(frames)
        return np.append(0, chances)

    def cumulative(label: int) -> np.ndarray:
        return np.cumsum(reduce(_law_of_sum, map(pmf, np.flatnonzero(owners == label).tolist())))

    edges = _duration_bins([np.searchsorted(cumulative(k), [0.005, 0.995]) for k in range(n_labels)], run_frames)
    x = (edges + 0.5) * unit  # bin i holds edges[i] + 1 to edges[i + 1] frames
    widths = np.diff(np.log(x))
    ax = style.get_row_axes(ax, names, "state")
    artists = DurationArtists([], [])
    for state, color in enumerate(style.colors(np.arange(n_labels))):
        law = np.diff(cumulative(state)[edges]) / widths
        seen = run_frames[run_states == state]
        observed = np.histogram(seen, edges + 0.5)[0] / max(len(seen), 1) / widths
        base, scale = state + 0.45, 0.9 / (max(law.max(), observed.max()) or 1)
        if states is not None:
            tops = base - scale * np.append(observed, 0)
            artists.histograms.append(ax.fill_between(x, base, tops, step="post", color=color, linewidth=0))
        artists.laws.extend(ax.plot(np.sqrt(x[1:] * x[:-1]), base - scale * law, color=style.INK, linewidth=0.9))
    ax.set(xscale="log", xlim=(x[0], x[-1]), xlabel=f"duration ({'frames' if hop_seconds is None else 's'})")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if x[-1] / x[0] < 2000 else (1,)))
    ax.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    return artists


def _law_of_sum(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The probabilities of 0, 1, 2 ... for the sum of two durations, as far as the tables go."""
    size = 1 << (2 * len(first)).bit_length()
    return np.fft.irfft(np.fft.rfft(first, size) * np.fft.rfft(second, size))[: len(first)].clip(0)


def _runs(states: Any, names: list[Any]) -> np.ndarray:
    """Return the state and the length in frames of each run that ended, with shape (2, n_runs)."""
    several = isinstance(states, list | tuple) and len(states) > 0 and np.ndim(states[0]) > 0
    runs = [np.empty((2, 0), np.intp)]
    for sequence in [] if states is None else states if several else [states]:
        segmentation = Segmentation.from_frames(sequence, hop_seconds=1)
        if strays := set(segmentation.labels.tolist()) - set(names):
            raise ValueError(f"states must give each frame one of the model's labels, {names}; got {sorted(strays)}.")
        numbers = [names.index(label) for label in segmentation.labels.tolist()]
        runs.append(np.array([numbers, segmentation.durations], np.intp)[:, :-1])
    return np.hstack(runs)


def _duration_bins(quantiles: list[np.ndarray], run_frames: np.ndarray) -> np.ndarray:
    """Whole-frame bin edges, evenly spaced in logarithm, that hold the runs and the bulk of each law."""
    bounds = np.concatenate(quantiles)
    # A state that is never left has no quantiles, so it does not affect the axis.
    frames = np.concatenate([bounds[bounds <= MAX_LAW_FRAMES], run_frames])
    low, high = (frames.min(), frames.max()) if len(frames) else (1, 1)
    high = max(high, min(2 * low + 3, MAX_LAW_FRAMES))
    return np.unique(np.rint(np.geomspace(max(1, low / 2), high + 1, N_DURATION_BINS + 1))).astype(np.intp) - 1
