"""Lay decoded frames on the timeline where their timestamps say."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import NamedTuple

import numpy as np

from bregman_seg.io.audio.pcm import BLOCK_SAMPLES

MAX_GAP_HOURS = 1
MAX_SILENCE_HOURS = 24  # of all gaps together; this bounds the work that a tiny file can cause
TOLERANCE_SECONDS = 0.005  # containers round their timestamps, mostly to a millisecond
_DRIFT_SECONDS = 0.005  # an error that passes the tolerance by less is drift; by more, a gap or an overlap
_RESTART_SECONDS = 0.25  # no codec's padding overlaps by more, so a clock that goes back further has restarted
_LOOKAHEAD_SECONDS, _LOOKAHEAD_STAMPS = 0.5, 8  # how long an error must last, at least, not to be jitter
_MAX_LOOKAHEAD_FRAMES = 1000
_MAX_STRETCH = 1 / 256  # of a frame's length; this changes the pitch by under 7 cents


class Frame(NamedTuple):
    """The samples that a codec decodes at once."""

    samples: np.ndarray  # of shape (n_samples, n_channels)
    start: int | None  # the timestamp, in samples
    position: int | None = None  # in the file: that of its packet or, in Ogg, its page


def place(frames: Iterable[Frame], origin: int, sr: int, tolerance: float = TOLERANCE_SECONDS) -> Iterator[np.ndarray]:
    """Yield the samples from the timestamp `origin` on, with each frame at its own. The first frame must have one.

    A frame follows the one before it sample for sample, unless the timestamps depart from that count by more than
    `tolerance` seconds and stay away. Then a gap becomes silence, an overlap is heard once, and slow drift between the
    two clocks is taken up by stretching frames a little. Where the clock starts anew, as in files that were joined,
    the sound simply goes on.
    """
    (upcoming,) = tee(frames, 1)  # a copy of it can look ahead; it does so only at an error, so a pipe is not held up
    position: int | None = None  # of the next sample on the timeline
    n_given, n_silent, clock_offset = 0, 0, -origin
    for samples, start, _ in upcoming:
        if position is None:
            clock_start = start or 0
            position = clock_start + clock_offset
        elif start is not None and abs(start + clock_offset - position) > tolerance * sr:
            ahead = islice(tee(upcoming)[1], _MAX_LOOKAHEAD_FRAMES)
            error = _lasting_error(chain([Frame(samples, start)], ahead), position - clock_offset, sr, tolerance)
            if error < -_RESTART_SECONDS * sr or (error < 0 and start <= clock_start + tolerance * sr):
                clock_offset, clock_start = clock_offset - error, start
            elif abs(error) > (tolerance + _DRIFT_SECONDS) * sr:
                position += error
            elif error:
                samples = _stretched(samples, error)
        if position > n_given:
            n_silent += position - n_given
            _check_gap((position - n_given) / sr, n_silent / sr, n_given / sr)
            yield from _silence(position - n_given, samples.shape[1])
            n_given = position
        yield samples[n_given - position :] if position < n_given else samples
        position += len(samples)
        n_given = max(n_given, position)


def _lasting_error(frames: Iterable[Frame], position: int, sr: int, tolerance: float) -> int:
    """Return how many samples after `position` the timestamps agree to put the first of `frames`; 0 if they do not.

    They agree if all err in one direction, and even the least error is more than they jitter. Further dropouts only
    add to an error, so the jitter is measured as the most that it falls back.
    """
    sign, least, most, jitter = 0, np.inf, 0, 0
    n_samples = n_stamps = 0
    for samples, start, _ in frames:
        if start is not None:
            error = start - position - n_samples
            sign = sign or (1 if error > 0 else -1)
            size = sign * error
            least, most, jitter = min(least, size), max(most, size), max(jitter, most - size)
            if least <= tolerance * sr + jitter:
                return 0
            n_stamps += 1
        n_samples += len(samples)
        if n_samples >= _LOOKAHEAD_SECONDS * sr and n_stamps >= _LOOKAHEAD_STAMPS:
            break
    return sign * int(least)


def _stretched(samples: np.ndarray, n_wanted: int) -> np.ndarray:
    """Return the frame longer by up to `n_wanted` samples. Its first and last samples stay, so that nothing clicks."""
    from scipy.ndimage import zoom

    limit = int(_MAX_STRETCH * len(samples))
    n_added = max(-limit, min(n_wanted, limit))
    return zoom(samples, (1 + n_added / len(samples), 1), order=5, mode="nearest") if n_added else samples


def _check_gap(seconds: float, total_seconds: float, time: float) -> None:
    if seconds > 3600 * MAX_GAP_HOURS:
        raise ValueError(
            f"its timestamps leave {seconds:,.0f} s without sound at {time:.3f} s; the limit is {MAX_GAP_HOURS} hour"
        )
    if total_seconds > 3600 * MAX_SILENCE_HOURS:
        raise ValueError(f"the gaps in its timestamps are together past the limit of {MAX_SILENCE_HOURS} hours")


def _silence(n_samples: int, n_channels: int) -> Iterator[np.ndarray]:
    step = max(1, BLOCK_SAMPLES // n_channels)
    for start in range(0, n_samples, step):
        yield np.zeros((min(step, n_samples - start), n_channels), np.float32)
