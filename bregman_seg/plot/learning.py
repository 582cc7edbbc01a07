"""Learning curves: an objective or a score against iterations."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bregman_seg.plot import style
from bregman_seg.plot.fitted import learned

_DASHES = ("-", "--", ":", "-.")


def plot_learning_curves(curves: Any, *, ax: Axes | None = None) -> list[Line2D]:
    """Draw the objective of one or more models against their iterations, or any scores against any steps.

    Only models with the same features, divergence and concentration have objectives that can be compared.

    Parameters
    ----------
    curves : curve, or dict of name to curve
        A curve is a fitted model, whose ``lower_bounds_`` are drawn; or a sequence of values; or a pair
        ``(steps, values)``, such as the held-out score of an online model after so many frames.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    list of matplotlib.lines.Line2D
        One for each curve.

    Examples
    --------
    >>> lines = plot_learning_curves({"batch": ([500, 1000], [-3, -2]), "online": ([10, 100, 1000], [-5, -3, -2])})
    >>> lines[1].get_xdata().tolist()
    [10.0, 100.0, 1000.0]
    """
    named = curves if isinstance(curves, Mapping) else {"curves": curves}
    if not named:
        raise ValueError("curves is empty: give at least one fitted model or sequence of values.")
    points = [_points(curve, str(name)) for name, curve in named.items()]
    ax = style.get_axes(ax, (7, 4))
    lines = []
    for number, (steps, values) in enumerate(points):
        x = np.arange(1, len(values) + 1) if steps is None else steps
        # Ten strong colours in four dashes are easier to tell apart, as thin lines, than forty tints.
        look: dict[str, Any] = {"color": style.colors(number % 10), "linestyle": _DASHES[number // 10 % len(_DASHES)]}
        lines += ax.plot(x, values, marker="." if len(values) <= 30 and len(points) <= 10 else "", **look)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    ax.set_xlabel("iteration" if all(steps is None for steps, _ in points) else "step")
    ax.set_ylabel("objective per frame" if any(hasattr(curve, "fit") for curve in named.values()) else "score")
    ax.grid(alpha=0.3)
    if isinstance(curves, Mapping):
        style.add_legend(ax, lines, list(named), rows=20)
    return lines


def _points(curve: Any, name: str) -> tuple[np.ndarray | None, np.ndarray]:
    """The steps, if the curve has its own, and the values."""
    if hasattr(curve, "fit"):
        return None, np.asarray(learned(curve, "lower_bounds_"), dtype=float)
    if isinstance(curve, tuple) and len(curve) == 2 and np.ndim(curve[0]):
        steps = style.check_series(curve[0], f"The steps of {name}")
        return steps, style.check_series(curve[1], f"The values of {name}", len(steps))
    return None, style.check_series(curve, f"The values of {name}")
