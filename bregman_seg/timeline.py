"""Where frames start and end, from their times in seconds or their dates."""

import sys
from typing import Any

import numpy as np

from bregman_seg.parameters import check_number

ROUNDING_SECONDS = 1e-9  # times closer than this differ by rounding alone
_FINE_SECONDS = 1e6  # up to here, float64 seconds are exact to the nanosecond


def has_time_index(table: Any) -> bool:
    """Whether `table` is a pandas object whose rows are dated or timed."""
    pd = sys.modules.get("pandas")
    return pd is not None and isinstance(
        getattr(table, "index", None), pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex
    )


def seconds_since(origin: Any, dates: Any) -> np.ndarray:
    """Return the seconds from the timestamp `origin` to one date or many."""
    import pandas as pd

    index = pd.DatetimeIndex(dates if np.ndim(dates) else [dates])
    # Nanoseconds are subtracted separately, because a count of them overflows after 292 years.
    coarse = (index.as_unit("us") - origin.as_unit("us")).to_numpy() / np.timedelta64(1, "s")
    return np.reshape(coarse + (index.nanosecond.to_numpy() - origin.nanosecond) / 1e9, np.shape(dates))


def dates_at(origin: Any, intervals: np.ndarray) -> tuple[Any, Any]:
    """Return the starts and ends of `intervals`, in seconds since the timestamp `origin`, as dates.

    The dates are in nanoseconds if possible: float64 seconds are that exact for about ten days, and pandas has such
    dates only from 1677 to 2262. Otherwise they are in microseconds, to which float64 seconds are exact for a century.
    """
    import pandas as pd

    is_fine = pd.Timestamp.min.year < origin.year < pd.Timestamp.max.year and np.all(np.abs(intervals) < _FINE_SECONDS)
    unit, per_second = ("ns", 1e9) if is_fine else ("us", 1e6)
    starts, ends = np.rint(intervals.T * per_second).astype(np.int64).astype(f"timedelta64[{unit}]")
    return origin.as_unit(unit) + pd.TimedeltaIndex(starts), origin.as_unit(unit) + pd.TimedeltaIndex(ends)


def _seconds_and_origin(times: Any) -> tuple[np.ndarray, float | None, Any]:
    """Return `times` as seconds, the end of the last one where a calendar gives it, and the date of time 0."""
    if np.ndim(times) == 2 and has_time_index(times):
        times = times.index
    if np.ndim(times) != 1:
        raise ValueError(f"times must be 1-D, or a DataFrame with a time index; got shape {np.shape(times)}.")
    if np.asarray(times).dtype.kind in "fiu" or not len(times):
        return np.asarray(times, dtype=float), None, None
    import pandas as pd

    index = pd.Index(times)
    if isinstance(index, pd.TimedeltaIndex):
        return index.total_seconds().to_numpy(), None, None
    if isinstance(index, pd.PeriodIndex):
        index, after = index.to_timestamp(), (index[-1] + 1).to_timestamp()
    elif index.inferred_type in ("datetime64", "datetime", "date"):
        index = pd.DatetimeIndex(index)
        after = None if index.freq is None else index[-1] + index.freq
    else:
        raise TypeError(f"times must be seconds or dates, got {times[:1]!r}; convert text with pandas.to_datetime.")
    return seconds_since(index[0], index), None if after is None else float(seconds_since(index[0], after)), index[0]


def frame_edges(
    times: Any, n_frames: int, hop_seconds: float | None, duration: float | None, centered: bool
) -> tuple[np.ndarray, Any]:
    """Return the n + 1 edges, in seconds, of the n frames that start before `duration`, and the date of time 0."""
    if hop_seconds is not None:
        hop_seconds = check_number(hop_seconds, "hop_seconds", above=True)
        times = np.arange(n_frames) * hop_seconds if times is None else times
    if times is None:
        raise ValueError("Frames have no times of their own: pass times, or hop_seconds (1 counts in frames).")
    seconds, end, origin = _seconds_and_origin(times)
    if len(seconds) != n_frames:
        raise ValueError(f"Got {n_frames} labels but {len(seconds)} times; give one time for each frame.")
    if not n_frames:
        return np.zeros(1), origin
    steps = np.diff(seconds)
    if not (np.isfinite(seconds).all() and (steps > 0).all()):
        raise ValueError("times must be finite and strictly increasing; sort them, and remove repeats.")
    starts = np.append(min(0, seconds[0]), seconds[1:] - steps / 2) if centered else seconds
    if duration is not None:
        end = check_number(duration, "duration", starts[0], above=True)
    elif hop_seconds is not None or end is None:
        if hop_seconds is None and n_frames == 1:
            raise ValueError("One time does not say how long its frame lasts: pass hop_seconds or duration.")
        end = seconds[-1] + (hop_seconds or float(np.median(steps))) / (2 if centered else 1)
    return np.append(starts[: max(1, int(np.searchsorted(starts, end - ROUNDING_SECONDS)))], end), origin
