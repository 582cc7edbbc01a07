"""The one path from samples to onsets, for live sources and for files."""

from array import array
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from bregman_seg.audio.onset.frames import FRAME_RATE, on_grid
from bregman_seg.audio.onset.novelty import SURPRISE
from bregman_seg.audio.onset.picker import Picked, Picker
from bregman_seg.audio.onset.states import StateDecoder
from bregman_seg.audio.onset.surprise import SurpriseStream
from bregman_seg.stream import Event, Stream

REVIEW_INTERVAL = FRAME_RATE  # while the hidden Markov model learns, its event states are found anew this often


class Detection(NamedTuple):
    """The onsets and the surprise signal of one recording.

    Attributes
    ----------
    times : ndarray of shape (n_onsets,)
        Onsets, in seconds, ascending.
    strengths : ndarray of shape (n_onsets,)
        How far the surprise rose at each, in nats.
    surprise : ndarray of shape (n_frames,)
        The surprise signal, in nats.
    surprise_times : ndarray of shape (n_frames,)
        The time of each of its frames, in seconds.

    Examples
    --------
    >>> import numpy as np
    >>> from bregman_seg import ICASurpriseOnset
    >>> found = ICASurpriseOnset.fast(8000).detect(np.r_[np.zeros(4000), np.sin(np.arange(4000) / 2)])
    >>> found.times.round(1).tolist(), found.surprise.shape
    ([0.5], (100,))
    """

    times: np.ndarray
    strengths: np.ndarray
    surprise: np.ndarray
    surprise_times: np.ndarray


class OnsetStream(Stream):
    """Takes samples, and returns onset events: `picker` chooses them from the `surprise` and its `states`.

    When a learning stream gets its first samples, it calls ``share_model(model, n_channels, sr)`` for the model of the
    audio that all of the detector's streams share.
    """

    def __init__(self, surprise: SurpriseStream, states: StateDecoder, picker: Picker, share_model: Callable) -> None:
        self.surprise, self.states, self.picker, self.share_model = surprise, states, picker, share_model
        self.framing = surprise.novelty.framing
        self.n_frames = 0
        self.wait = surprise.novelty.lookahead + picker.reach
        self.hop = self.framing.hop
        self.latency = (self.wait + 0.5 + picker.rule.backtrack) * self.hop / self.framing.sr + self.framing.delay

    def detect(self, blocks: Iterable[np.ndarray], keep_surprise: bool) -> Detection:
        """Return what is found in the checked `blocks` of a whole recording; the surprise only if it is to be kept."""
        picked, surprise = [], array("d")  # it grows in place, whereas a list of blocks would have to be copied
        for rows in self.surprise.rows_of(blocks):
            picked += self._pick(rows)
            if keep_surprise:
                surprise.frombytes(rows[:, SURPRISE].tobytes())
        _, positions, strengths = map(np.concatenate, zip(*picked, self._pick_rest(), strict=True))
        frame_times = self.framing.times(np.arange(len(surprise), dtype=np.int32))
        return Detection(self._times(positions), strengths, np.asarray(surprise), frame_times)

    def _push(self, chunk: Any) -> list[Event]:
        samples = self.surprise.check(chunk)
        if self.surprise.learn and len(samples) and not self.surprise.framer.n_samples:
            self.surprise.model = self.share_model(self.surprise.model, samples.shape[1], self.framing.sr)
        return self._events(self._pick(self.surprise.advance(samples)))

    def _flush(self) -> list[Event]:
        return self._events([*self._pick(self.surprise.finish()), self._pick_rest()])

    def _pick(self, rows: np.ndarray) -> list[Picked]:
        if not self.states.learn:
            return [self.picker.push(rows, self.states.push(rows), self.states.events)] if len(rows) else []
        picked = []
        for piece in on_grid(rows, self.n_frames, REVIEW_INTERVAL):
            picked.append(self.picker.push(piece, self.states.push(piece), self.states.events))
            self.n_frames += len(piece)
            if not self.n_frames % REVIEW_INTERVAL:
                self.states.review()
        return picked

    def _pick_rest(self) -> Picked:
        return self.picker.flush(self.states.flush(), self.states.events)

    def _seconds(self) -> float:
        return self.surprise.framer.n_samples / self.framing.sr

    def _times(self, positions: np.ndarray) -> np.ndarray:
        return np.minimum(self.framing.times(positions), self._seconds())

    def _events(self, picked: list[Picked]) -> list[Event]:
        events = []
        for frames, positions, strengths in picked:
            if len(frames):
                emitted = np.minimum(self.framing.ends(frames + self.wait), self._seconds())
                rows = zip(self._times(positions).tolist(), emitted.tolist(), strengths.tolist(), strict=True)
                events += [Event("onset", time, at, None, strength) for time, at, strength in rows]
        return events
