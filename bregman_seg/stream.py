"""What every live source shares: the `Stream` protocol and the events that audio streams return."""

from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple


class Event(NamedTuple):
    """Something that a live audio stream has decided for good.

    Attributes
    ----------
    kind : {"start", "end", "onset"}
        A segment begins, a segment ends, or an onset occurs.
    time : float
        When it happened, in seconds from the first sample.
    emitted_at : float
        Seconds of audio that the decision needed, however the audio was cut into chunks.
    label : int, str or None
        The segment's label; None for an onset.
    strength : float or None
        An onset's strength, or a segment's confidence.

    Examples
    --------
    >>> Event("onset", 1.25, 1.29, strength=3.0).kind
    'onset'
    """

    kind: Literal["start", "end", "onset"]
    time: float
    emitted_at: float
    label: int | str | None = None
    strength: float | None = None


class Stream(ABC):
    """One live source, opened by an estimator's ``stream()``.

    How the input is cut into chunks never changes the output. An empty or refused chunk changes nothing, and a
    pickled stream resumes where it was.

    Attributes
    ----------
    latency : float
        The whole delay: in input rows (frames or samples) where rows or labels come out, in seconds where events do.
    hop : int
        Input rows for each output row.

    Examples
    --------
    >>> from bregman_seg import OnlineHMM
    >>> stream = OnlineHMM(2).stream(lag=2)
    >>> len(stream.push([[0.0], [0.1], [0.0]])), len(stream.flush())
    (1, 2)
    """

    latency: float = 0
    hop: int = 1
    _ended = False

    def push(self, chunk: Any) -> Any:
        """Take the next chunk, and return what became final. The chunk's buffer is free for reuse afterwards."""
        self._check_open()
        return self._push(chunk)

    def flush(self) -> Any:
        """Return all that is still held back, and end the stream."""
        self._check_open()
        rest = self._flush()
        self._ended = True
        return rest

    def _check_open(self) -> None:
        if self._ended:
            raise ValueError("This stream was ended by flush(); open a new one with stream().")

    @abstractmethod
    def _push(self, chunk: Any) -> Any:
        """Check the whole chunk before changing anything, and keep no reference to it."""

    @abstractmethod
    def _flush(self) -> Any: ...
