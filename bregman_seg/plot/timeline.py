"""The time axis: seconds, a clock or dates, and which stretch of it to draw."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import AutoLocator, MultipleLocator

from bregman_seg.segmentation import Segmentation

DAY = 86400
_CLOCK_STEPS = (15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200, DAY)


def extent(segmentations: Iterable[Segmentation | None], duration: float | None = None) -> tuple[float, float]:
    """The stretch of time that holds these segmentations, and a recording of this `duration`."""
    times = [0, duration] if duration else []
    for segmentation in segmentations:
        if not isinstance(segmentation, Segmentation | None):
            raise TypeError(
                f"Expected a Segmentation, got {type(segmentation).__name__}: make one with Segmentation.from_frames "
                "or read_labels."
            )
        if segmentation:
            times += [segmentation.intervals[0, 0], segmentation.intervals[-1, 1]]
    first, last = min(times, default=0), max(times, default=1)
    # Start at 0, unless the data begin far from it, as years or seconds since 1970 do.
    return (0 if 0 < first < last / 2 else first), last


def check_span(span: Any, first: float, last: float) -> tuple[float, float]:
    """Return the (start, end) to draw, in seconds: `span`, or `first` to `last`."""
    if span is None:
        return first, last if last > first else first + 1
    limits = np.asarray(span, dtype=float)
    if limits.shape != (2,) or not -np.inf < limits[0] < limits[1] < np.inf:
        raise ValueError(f"span must be (start, end) in seconds, with start before end, got {span!r}.")
    return float(limits[0]), float(limits[1])


def clock(seconds: float) -> str:
    """Write a time as m:ss or h:mm:ss, with up to three decimals where it has them."""
    minutes, milliseconds = divmod(round(abs(seconds) * 1000), 60_000)
    hours, minutes = divmod(minutes, 60)
    tail = f"{milliseconds / 1000:06.3f}".rstrip("0").rstrip(".")
    return "-" * int(seconds < 0) + (f"{hours}:{minutes:02}:{tail}" if hours else f"{minutes}:{tail}")


class _ClockLocator(AutoLocator):
    """Ticks on round minutes and hours."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        step = next((step for step in _CLOCK_STEPS if 7 * step >= vmax - vmin), None)
        if step is None or vmax - vmin < 60:
            return super().tick_values(vmin, vmax)
        return MultipleLocator(step).tick_values(vmin, vmax)


def time_axis(ax: Axes, start: float, end: float, origin: Any = None) -> None:
    """Make the x axis run from `start` to `end` seconds: dates after an `origin`, or a clock past two minutes."""
    if origin is not None:
        _write_dates(ax, start, end, origin)
    elif 120 < end < 10 * DAY:
        ax.xaxis.set_major_locator(_ClockLocator())
        ax.xaxis.set_major_formatter(lambda seconds, _: clock(seconds))
        ax.set_xlabel("time (h:mm:ss)" if end >= 3600 else "time (m:ss)")
    else:
        ax.set_xlabel("time (s)")
    ax.set_xlim(start, end)


def _write_dates(ax: Axes, start: float, end: float, origin: Any) -> None:
    locator = AutoDateLocator(tz=origin.tzinfo)
    days = locator.tick_values(*(origin.to_pydatetime(warn=False) + timedelta(seconds=t) for t in (start, end)))
    formatter = ConciseDateFormatter(locator, tz=origin.tzinfo)
    ax.set_xticks((days - date2num(origin)) * DAY, formatter.format_ticks(days))
    ax.set_xlabel(formatter.get_offset() or "date")
