"""The one path from samples to onsets, for live sources and for files."""

from array import array
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bregman_seg.audio.onset.frames import FRAME_RATE, on_grid
from bregman_seg.audio.onset.listeners import SURPRISE
from bregman_seg.audio.onset.peaks import OFFLINE, ONLINE
from bregman_seg.audio.onset.picker import UNKNOWN, Picked, Picker
from bregman_seg.audio.onset.states import FRAMES_PER_STATE, Meaning, ViterbiStream, interpret
from bregman_seg.audio.onset.surprise import SurpriseStream
from bregman_seg.stream import Event, Stream

if TYPE_CHECKING:
    from bregman_seg.audio.onset.detector import ICASurpriseOnset

OFFLINE_LAG = 10  # frames of smoothing, which the peak rule waits for anyway
REVIEW_INTERVAL = FRAME_RATE  # frames between looks at a model that is learning
WARM_UP = 4 * FRAMES_PER_STATE  # frames for each state that a stream collects before it fits a model


class Detection(NamedTuple):
    """All that one pass over a recording finds.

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


class Labeller:
    """A listener's rows in, the states of the detector's model out; `UNKNOWN` until it has one."""

    def __init__(self, detector: "ICASurpriseOnset", learn: bool, lag: int, whole: bool) -> None:
        self.detector, self.chain, self.learn, self.lag = detector, detector._chain(), learn, lag
        self.embedder = self.chain.embedder()
        self.hmm = getattr(detector, "hmm_", None)
        self.decoder: Stream | None = None
        self.meaning: Meaning | None = None
        self.collected: list[np.ndarray] = []
        self.whole = whole and self.chain.trigger is not None
        self._follow()

    def push(self, rows: np.ndarray) -> np.ndarray:
        if self.decoder is not None:
            return self.decoder.push(self.embedder.push(self.chain.series(rows)))
        if self.learn:
            self.collected.append(self.embedder.push(self.chain.series(rows)))
        return np.full(len(rows), UNKNOWN)

    def flush(self) -> np.ndarray:
        if self.decoder is not None:
            return self.decoder.flush()
        if self.collected:
            self._fit()
        return np.empty(0, np.intp)

    def review(self) -> None:
        """Fit a model if there is none and enough was collected, and see what the states mean now."""
        if self.hmm is None and sum(map(len, self.collected)) >= WARM_UP * self.chain.n_states:
            self._fit()
        self.hmm = self.hmm or self.detector.hmm_
        self._follow()

    def _fit(self) -> None:
        if self.detector.hmm_ is None:
            self.detector.hmm_ = self.chain.fit([np.concatenate(self.collected)], self.detector.random_state)
        self.collected = []

    def _follow(self) -> None:
        if self.hmm is None:
            return
        if self.decoder is None:
            self.decoder = ViterbiStream(self.hmm) if self.whole else self.hmm.stream(learn=self.learn, lag=self.lag)
            self.collected = []
        self.meaning = interpret(self.hmm.means_, self.chain)


class OnsetStream(Stream):
    """Samples in, onset events out."""

    def __init__(
        self, detector: "ICASurpriseOnset", surprise: SurpriseStream, lag: int = 0, *, whole: bool = False
    ) -> None:
        self.detector, self.surprise, self.learn = detector, surprise, surprise.learn
        self.framing = self.surprise.listener.framing
        rule, reach, trigger = ONLINE if detector.online else OFFLINE, 0, False
        self.labeller = None
        if detector.picker == "hmm":
            self.labeller = Labeller(detector, self.learn, lag + (0 if detector.online else OFFLINE_LAG), whole)
            reach, trigger = self.labeller.lag + self.labeller.chain.reach, detector.trigger_state is not None
        self.picker = Picker(rule, detector.sensitivity, reach, trigger)
        self.n_frames = 0
        self.wait = self.surprise.listener.lookahead + self.picker.reach
        self.hop = self.framing.hop
        self.latency = (self.wait + 0.5 + rule.backtrack) * self.hop / self.framing.sr + self.framing.delay

    def detect(self, blocks: Iterable[np.ndarray], keep_surprise: bool) -> Detection:
        """Return what is found in the checked `blocks` of a whole recording; the surprise only if it is to be kept."""
        picked, surprise = [], array("d")  # grows in place, where a list of blocks would be copied
        for block in blocks:
            rows = self.surprise.advance(block)
            picked += self._pick(rows)
            if keep_surprise:
                surprise.frombytes(rows[:, SURPRISE].tobytes())
        rows = self.surprise.finish()
        _, positions, strengths = map(np.concatenate, zip(*picked, *self._pick_last(rows), strict=True))
        if keep_surprise:
            surprise.frombytes(rows[:, SURPRISE].tobytes())
        frame_times = self.framing.times(np.arange(len(surprise), dtype=np.int32))
        return Detection(self._times(positions), strengths, np.asarray(surprise), frame_times)

    def _push(self, chunk: Any) -> list[Event]:
        samples = self.surprise.check(chunk)
        if self.learn and len(samples) and not self.surprise.framer.n_samples:
            if not hasattr(self.detector, "surprise_"):
                self.surprise.model._begin(samples.shape[1], self.framing.sr)
                self.detector._adopt(self.surprise.model, None)
            self.surprise.model = self.detector.surprise_  # another stream may have begun it
        return self._events(self._pick(self.surprise.advance(samples)))

    def _flush(self) -> list[Event]:
        return self._events(self._pick_last(self.surprise.finish()))

    def _pick(self, rows: np.ndarray) -> list[Picked]:
        if self.labeller is None:
            return [self.picker.push(rows, np.full(len(rows), UNKNOWN), None)] if len(rows) else []
        picked = []
        for piece in on_grid(rows, self.n_frames, REVIEW_INTERVAL if self.learn else self.n_frames + len(rows) + 1):
            picked.append(self.picker.push(piece, self.labeller.push(piece), self.labeller.meaning))
            self.n_frames += len(piece)
            if self.learn and not self.n_frames % REVIEW_INTERVAL:
                self.labeller.review()
        return picked

    def _pick_last(self, rows: np.ndarray) -> list[Picked]:
        picked = self._pick(rows)
        if self.labeller is None:
            return [*picked, self.picker.flush(np.empty(0, np.intp), None)]
        return [*picked, self.picker.flush(self.labeller.flush(), self.labeller.meaning)]

    def _heard(self) -> float:
        return self.surprise.framer.n_samples / self.framing.sr

    def _times(self, positions: np.ndarray) -> np.ndarray:
        return np.minimum(self.framing.times(positions), self._heard())

    def _events(self, picked: list[Picked]) -> list[Event]:
        events = []
        for frames, positions, strengths in picked:
            if len(frames):
                emitted = np.minimum(self.framing.ends(frames + self.wait), self._heard())
                rows = zip(self._times(positions).tolist(), emitted.tolist(), strengths.tolist(), strict=True)
                events += [Event("onset", time, at, None, strength) for time, at, strength in rows]
        return events
