"""What all the plots share: colours, users' text and rows of labels."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.legend import Legend

N_COLUMNS = 1200  # longer data are summarised to about a column for each pixel
MAX_ROWS = 60  # more rows than this cannot each carry a name
MAX_STATES = 5000  # for plots that draw each state by itself
SMALL = 8.0  # points
INK = "#222222"

# Users' text is never mathtext or TeX, whatever the rcParams say.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}

# Strong colours come first, then dark and muted ones. Pale ones come last, darkened so that thin marks are visible.
_TAB20, _TAB20B = (colormaps[name](np.arange(20))[:, :3] for name in ("tab20", "tab20b"))
_PALETTE = np.vstack(
    [_TAB20[::2], _TAB20B[::4], _TAB20B[2::4], 0.88 * _TAB20[1::2], _TAB20B[1::4], 0.9 * _TAB20B[3::4]]
)


def get_axes(ax: Axes | None, size: tuple[float, float]) -> Axes:
    """Return `ax`, or the axes of a new pyplot figure of this size in inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def get_row_axes(ax: Axes | None, names: Sequence[Any], ylabel: str, width: float = 7, each: float = 0.2) -> Axes:
    """Return `ax` or new axes, with a row for each name. A new figure is `width` inches wide and `each` for a row."""
    ax = get_axes(ax, (width, rows_height(len(names), each)))
    name_rows(ax, names)
    ax.set_ylabel(ylabel)
    return ax


def rows_height(n_rows: int, each: float = 0.14) -> float:
    """Return the height in inches that a figure needs for `n_rows` named rows."""
    return 1.6 + each * min(n_rows, MAX_ROWS)


def colors(numbers: Any) -> np.ndarray:
    """The RGB colours of these state numbers."""
    return _PALETTE[np.asarray(numbers) % len(_PALETTE)]


def color_numbers(names: np.ndarray) -> np.ndarray:
    """Number distinct labels for `colors`. Small integers keep their values, so a state's colour never changes."""
    # Larger numbers, such as MIDI notes, would share a colour while others went unused.
    are_states = names.dtype.kind in "iu" and ((names >= 0) & (names < len(_PALETTE))).all()
    return names if are_states else np.arange(len(names))


def ink_on(color: Any) -> str:
    """The colour of text that can be read on `color`."""
    return "black" if np.dot(to_rgb(color), (0.299, 0.587, 0.114)) > 0.52 else "white"


def printable(text: Any) -> str:
    """`text` on one line, without the characters that no font or XML file can hold."""
    return "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in " ".join(str(text).split()))


def shorten(text: Any, width: int = 24) -> str:
    """Cut printable `text` to `width` characters. The middle is removed, as names often differ only at the end."""
    line = printable(text)
    return line if len(line) <= width else f"{line[: (width - 1) // 2]}…{line[-(width // 2) :]}"


def state_names(labels: Iterable[Any] | None, n_states: int) -> list[Any]:
    """One name for each state: the user's `labels`, or the states' numbers."""
    names = list(range(n_states) if labels is None else labels)
    if len(names) != n_states:
        raise ValueError(f"labels must have one name for each of the {n_states} states, got {len(names)}.")
    return names


def name_ticks(axis: Any, names: Sequence[Any], **style: Any) -> None:
    """Write `names` at 0, 1, 2 ... of an axis: each of them, or evenly spaced ones if there are too many."""
    step = max(1, -(-len(names) // MAX_ROWS))
    if len(names) > 15:
        style.setdefault("fontsize", SMALL - 1)
    axis.set_ticks(range(0, len(names), step), [shorten(name) for name in names[::step]], **PLAIN, **style)
    axis.set_tick_params(length=0)


def name_rows(ax: Axes, names: Sequence[Any]) -> None:
    """Give `ax` one row for each name, the first on top; row k covers k - 0.5 to k + 0.5."""
    name_ticks(ax.yaxis, names)
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)


def add_legend(ax: Axes, handles: Sequence[Artist], names: Sequence[Any], rows: int = 14) -> Legend:
    """Put a legend to the right of `ax`, where it hides nothing."""
    # The names go in afterwards, as matplotlib reads a leading underscore as "leave me out".
    legend = ax.legend(
        handles,
        ["?"] * len(handles),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=-(-len(handles) // rows),
        fontsize=SMALL,
        frameon=False,
        handlelength=1.2,
        columnspacing=1,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=shorten(name, 32), **PLAIN)
    return legend


def check_series(values: Any, name: str, length: int | None = None) -> np.ndarray:
    """Return `values` as a finite 1-D array, with `length` entries if that is given."""
    series = np.asarray(values, dtype=float)
    if series.ndim == 2 and series.shape[1] == 1:
        series = series[:, 0]
    if series.ndim != 1 or (length is not None and len(series) != length):
        raise ValueError(f"{name} must have shape ({'n' if length is None else length},), got {series.shape}.")
    if not np.isfinite(series).all():
        raise ValueError(f"{name} must be finite, but holds NaN or infinity.")
    return series


def column_starts(n_frames: int) -> np.ndarray:
    """The first frame of each of at most `N_COLUMNS` nearly equal groups."""
    return np.linspace(0, n_frames, min(n_frames, N_COLUMNS), endpoint=False).astype(np.intp)
