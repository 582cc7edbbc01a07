"""Labelled stretches of time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from bregman_seg.parameters import check_flag
from bregman_seg.stream import Event
from bregman_seg.timeline import ROUNDING_SECONDS, dates_at, frame_edges, has_time_index, seconds_since


class Segment(NamedTuple):
    """One row of a `Segmentation`; times are in seconds."""

    start: float
    end: float
    label: int | str


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    """Labelled stretches of a recording, in time order. Gaps and equal neighbours are allowed; overlaps are not.

    ``len`` counts the segments, and iterating gives ``(start, end, label)``.

    Parameters
    ----------
    intervals : array-like of shape (n_segments, 2)
        Start and end of each segment, in seconds.
    labels : array-like of shape (n_segments,)
        Integers or names. A mixture of the two becomes names.
    confidences : array-like of shape (n_segments,), optional
        How sure each label is, from 0 to 1.
    origin : pandas.Timestamp, optional
        The date of time 0, for a series with a time index.
    overlaps : array-like of bool of shape (n_segments,), optional
        Which segments stand for several labels at once, as `read_labels` gives them where rows overlap. Such
        segments are ignored in ``known_states``. These flags are not compared by ``==``.

    Examples
    --------
    >>> song = Segmentation([[0, 1.5], [1.5, 2], [2, 4]], ["a", "rest", "a"])
    >>> song.durations
    array([1.5, 0.5, 2. ])
    >>> list(song.drop("rest"))
    [Segment(start=0.0, end=1.5, label='a'), Segment(start=2.0, end=4.0, label='a')]
    """

    intervals: np.ndarray
    labels: np.ndarray
    confidences: np.ndarray | None = None
    origin: Any = None
    overlaps: np.ndarray | None = field(default=None, init=False)

    def __init__(
        self, intervals: Any, labels: Any, confidences: Any = None, origin: Any = None, *, overlaps: Any = None
    ) -> None:
        intervals, labels = _check_intervals(intervals), _check_labels(labels)
        if len(labels) != len(intervals):
            raise ValueError(f"Got {len(intervals)} intervals but {len(labels)} labels; give one label for each.")
        confidences = _check_confidences(confidences, len(labels))
        if overlaps is not None and (overlaps := np.array(overlaps, dtype=bool)).shape != labels.shape:
            raise ValueError(f"overlaps must have shape {labels.shape}, one for each label, got {overlaps.shape}.")
        vars(self).update(intervals=intervals, labels=labels, confidences=confidences, origin=origin, overlaps=overlaps)

    @classmethod
    def from_frames(
        cls,
        labels: Any,
        times: Any = None,
        *,
        hop_seconds: float | None = None,
        duration: float | None = None,
        confidences: Any = None,
        centered: bool = False,
    ) -> Self:
        """Join each run of equally labelled frames into a segment.

        Parameters
        ----------
        labels : array-like of shape (n_frames,)
            A label for each frame. The time index of a pandas Series serves as `times`.
        times : array-like of shape (n_frames,), optional
            When each frame starts, in seconds; or dates, or a DataFrame with a time index, which give dated stretches.
        hop_seconds : float, optional
            The step between frames. Without `times`, the first frame is at 0.
        duration : float, optional
            Where the last segment ends, in seconds; by default, where the last frame does.
        confidences : array-like of shape (n_frames,), optional
            How sure each frame's label is. A segment gets the mean over its frames.
        centered : bool, default=False
            Whether `times` are the middles of the frames, as those of `STFT.frame_times` are. The segments then
            start at 0 and change halfway between two frames.

        Examples
        --------
        >>> Segmentation.from_frames([0, 0, 1], hop_seconds=0.5).intervals.tolist()
        [[0.0, 1.0], [1.0, 1.5]]
        >>> import pandas as pd
        >>> days = pd.date_range("2024-03-01", periods=4)
        >>> Segmentation.from_frames(["dry", "dry", "dry", "wet"], days).to_frame()
               start        end label
        0 2024-03-01 2024-03-04   dry
        1 2024-03-04 2024-03-05   wet
        """
        if times is None and hop_seconds is None and has_time_index(labels):
            times = labels.index
        labels = _check_labels(labels)
        confidences = _check_confidences(confidences, len(labels))
        edges, origin = frame_edges(times, len(labels), hop_seconds, duration, check_flag(centered, "centered"))
        n_frames = len(edges) - 1
        if not n_frames:
            return cls([], labels[:0], None if confidences is None else [], origin)
        bounds = np.concatenate([[0], 1 + np.flatnonzero(labels[1:n_frames] != labels[: n_frames - 1]), [n_frames]])
        if confidences is not None:
            confidences = np.add.reduceat(confidences[:n_frames], bounds[:-1]) / np.diff(bounds)
        return cls(np.column_stack([edges[bounds[:-1]], edges[bounds[1:]]]), labels[bounds[:-1]], confidences, origin)

    @classmethod
    def from_events(cls, events: Iterable[Event]) -> Self:
        """Collect the segments that a stream has ended. Onsets, and a segment still open, are left out.

        Examples
        --------
        >>> list(Segmentation.from_events([Event("start", 0.0, 0.3, 4), Event("end", 1.0, 1.3, 4)]))
        [Segment(start=0.0, end=1.0, label=4)]
        """
        start, ended = None, []
        for event in events:
            if event.kind == "start":
                start = event
            elif event.kind == "end" and start is not None:
                ended.append(((start.time, event.time), start.label, event.strength))
        intervals, labels, confidences = zip(*ended, strict=True) if ended else ((), (), (None,))
        return cls(intervals, labels, None if None in confidences else confidences)

    @property
    def durations(self) -> np.ndarray:
        """The length of each segment, in seconds."""
        return self.intervals[:, 1] - self.intervals[:, 0]

    def labels_at(self, times: Any, *, fill: Any = None) -> np.ndarray:
        """Return the labels at `times`, in their shape. A segment includes its start; the last one, its end too.

        Parameters
        ----------
        times : array-like
            Seconds, or dates if the segmentation is dated.
        fill : int or str, optional
            What a time outside every segment gets; by default -1 among integers and None among names, which is how
            ``known_states`` marks the unknown.

        Examples
        --------
        >>> Segmentation([[0, 1], [2, 3]], [7, 8]).labels_at([0.5, 1.5, 2.0])
        array([ 7, -1,  8])
        """
        seconds = self._seconds(times)
        row = np.searchsorted(self.intervals[:, 0], seconds, side="right") - 1
        ends = np.append(self.intervals[:, 1], -np.inf)[row]
        inside = (seconds < ends) | ((seconds == ends) & (row == len(self) - 1))
        if len(self) and inside.all():
            return self.labels[row]
        if fill is None and self.labels.dtype.kind == "i":
            fill = -1
        alike = np.asarray(fill).dtype.kind == self.labels.dtype.kind
        return np.append(self.labels if alike else self.labels.astype(object), fill)[np.where(inside, row, -1)]

    def drop(self, *labels: Any) -> Self:
        """Return a copy with gaps where `labels` (given one by one, or as a list) were.

        Examples
        --------
        >>> Segmentation([[0, 1], [1, 2]], [0, 1]).drop(0).intervals
        array([[1., 2.]])
        """
        unwanted = [str(label) for group in labels for label in (group if isinstance(group, set) else np.ravel(group))]
        keep = ~np.isin(self.labels.astype(str), unwanted)
        confidences, overlaps = (None if each is None else each[keep] for each in (self.confidences, self.overlaps))
        return type(self)(self.intervals[keep], self.labels[keep], confidences, self.origin, overlaps=overlaps)

    def transition_counts(self) -> np.ndarray:
        """Count how often each label (row) is followed by each label (column), in the order of ``np.unique(labels)``.

        Examples
        --------
        >>> Segmentation.from_frames(list("abab"), hop_seconds=1).transition_counts()
        array([[0, 2],
               [1, 0]])
        """
        names, codes = np.unique(self.labels, return_inverse=True)
        counts = np.zeros((len(names), len(names)), dtype=np.intp)
        np.add.at(counts, (codes[:-1], codes[1:]), 1)
        return counts

    def to_frame(self) -> Any:
        """Return a DataFrame of start, end (seconds, or dates if dated), label and, where known, confidence.

        Examples
        --------
        >>> Segmentation([[0, 1.5]], ["a"], [0.9]).to_frame()
           start  end label  confidence
        0    0.0  1.5     a         0.9
        """
        import pandas as pd

        starts, ends = self.intervals.T
        if self.origin is not None:
            starts, ends = dates_at(self.origin, self.intervals)
        columns = {"start": starts, "end": ends, "label": self.labels, "confidence": self.confidences}
        return pd.DataFrame({name: column for name, column in columns.items() if column is not None})

    def _seconds(self, times: Any) -> np.ndarray:
        if np.asarray(times).dtype.kind in "fiu":
            return np.asarray(times, dtype=float)
        if self.origin is None:
            raise TypeError(f"times must be seconds, as this segmentation has no dates; got {times!r}.")
        return seconds_since(self.origin, times)

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Segment]:
        return map(Segment, *self.intervals.T.tolist(), self.labels.tolist())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Segmentation):
            return NotImplemented
        names = "intervals", "labels", "confidences", "origin"
        return all(np.array_equal(getattr(self, name), getattr(other, name)) for name in names)

    def __repr__(self) -> str:
        span = f", {self.intervals[0, 0]:g} to {self.intervals[-1, 1]:g} s" if len(self) else ""
        dated = "" if self.origin is None else f" from {self.origin}"
        return f"<Segmentation: {len(self)} segments, {len(np.unique(self.labels))} labels{span}{dated}>"


def check_onsets(onsets: Any) -> np.ndarray:
    """Return `onsets` as a 1-D array of finite seconds."""
    times = np.asarray(onsets)
    if times.ndim != 1 or times.dtype.kind not in "fiu" or not np.isfinite(times).all():
        raise ValueError(f"Onsets must be a 1-D sequence of finite times in seconds, got {onsets!r}.")
    return times.astype(float)


def _check_intervals(intervals: Any) -> np.ndarray:
    if np.asarray(intervals).dtype.kind not in "fiu":
        raise TypeError(f"intervals must be numbers of seconds, got dtype {np.asarray(intervals).dtype}.")
    times = np.array(intervals, dtype=float).reshape(np.shape(intervals) if np.size(intervals) else (0, 2))
    if times.ndim != 2 or times.shape[1] != 2:
        raise ValueError(f"intervals must have shape (n_segments, 2), got {times.shape}.")
    faults = {
        "is not finite": ~np.isfinite(times).all(axis=1),
        "does not end after it starts": times[:, 1] <= times[:, 0],
        "starts before the one before it ends": np.append(False, times[1:, 0] < times[:-1, 1] - ROUNDING_SECONDS),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise ValueError(f"intervals[{rows.argmax()}] = {times[rows.argmax()].tolist()} {fault}.")
    return times


def _check_labels(labels: Any) -> np.ndarray:
    values = np.asarray(labels)
    if values.ndim != 1:
        raise ValueError(f"labels must be a 1-D sequence, got shape {values.shape}.")
    if values.dtype.kind in "OT" and all(isinstance(label, str | Integral) for label in values):
        values = np.array(values.tolist())
    if values.dtype.kind == "U":
        return values.copy()
    if values.dtype.kind in "biuf" and np.isfinite(values).all() and (values == values.astype(np.int64)).all():
        return values.astype(np.int64)
    raise TypeError(f"labels must be integers or names, got {values!r}.")


def _check_confidences(confidences: Any, n_labels: int) -> np.ndarray | None:
    if confidences is None:
        return None
    values = np.asarray(confidences, dtype=float)
    if values.shape != (n_labels,):
        raise ValueError(f"confidences must have shape ({n_labels},), one for each label, got {values.shape}.")
    if (outside := ~((values >= 0) & (values <= 1 + 1e-5))).any():  # a sum of float32 posteriors may pass 1
        raise ValueError(f"confidences must lie from 0 to 1, got {values[outside][0]}.")
    return np.minimum(values, 1)
