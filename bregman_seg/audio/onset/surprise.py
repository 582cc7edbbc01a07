"""`ICASurprise`, which turns audio into a surprise signal."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from bregman_seg.audio.onset.bands import peak_frequencies
from bregman_seg.audio.onset.base import SurpriseTransformer, check_loudness, check_rate
from bregman_seg.audio.onset.densities import METHODS, UPDATE_INTERVAL, Density, fit_density, untrained, update_density
from bregman_seg.audio.onset.excerpts import AudioExcerpt, draw_from_excerpts, sample_excerpts, whole_stretches
from bregman_seg.audio.onset.frames import (
    CONTEXT,
    FRAME_RATE,
    MODEL_HOP,
    MODEL_RATE,
    OnsetFramer,
    make_resampler,
    on_grid,
)
from bregman_seg.audio.onset.novelty import NO_ROWS, SURPRISE, ConditionalNovelty, PaperNovelty, log_densities
from bregman_seg.audio.recordings import as_list
from bregman_seg.io.audio.pcm import BLOCK_SAMPLES
from bregman_seg.io.audio.source import ArrayReader
from bregman_seg.parameters import check_integer, check_number, check_option
from bregman_seg.pipeline.rows import join
from bregman_seg.rollback import all_or_nothing
from bregman_seg.samples import is_path
from bregman_seg.sequences import is_empty
from bregman_seg.state import Fields, State, attributes, require
from bregman_seg.stream import Stream

MAX_FRAME_LENGTH = 1024
MAX_LOOKAHEAD = 10.0
BLOCK_FRAMES = 1024  # at most, over all channels


class SurpriseStream(Stream):
    """Turns samples into surprise. `advance` and `finish` take checked samples, and return all novelty columns."""

    def __init__(self, model: "ICASurprise", sr: float, channel: int | None, lookahead: float, learn: bool) -> None:
        self.model, self.sr, self.channel, self.learn = model, sr, channel, learn
        self.novelty = model._novelty(sr, round(lookahead * FRAME_RATE))
        self.framer = OnsetFramer(self.novelty.framing)
        self.hop = self.novelty.framing.hop
        self.latency = (self.novelty.lookahead + 1) * self.hop
        self.adapts = learn and model._learns()
        self.unlearned: tuple[np.ndarray, ...] = ()

    def check(self, chunk: Any) -> np.ndarray:
        """Return the chosen channels of `chunk`, of shape (n_samples, n_channels)."""
        if is_empty(chunk):
            return np.empty((0, 1))
        samples = ArrayReader(chunk, self.sr, self.channel).samples
        if self.framer.n_samples and samples.shape[1] != (n_channels := len(self.framer.held)):
            raise ValueError(f"This chunk has {samples.shape[1]} channel(s), but the stream began with {n_channels}.")
        return check_loudness(samples)

    def advance(self, samples: np.ndarray) -> np.ndarray:
        """Return the rows that `samples` make final."""
        if self.learn and len(samples) and not hasattr(self.model, "n_features_in_"):
            self.model._begin(samples.shape[1], self.model.sr or (None if self.sr == MODEL_RATE else self.sr))
        n_frames = min(BLOCK_FRAMES, 2 * BLOCK_SAMPLES // self.hop) // samples.shape[1]
        interval = self.hop * (UPDATE_INTERVAL if self.adapts else max(n_frames, 1))
        rows = [NO_ROWS]
        for piece in on_grid(samples, self.framer.n_samples if self.adapts else 0, interval):
            if (signal := self.framer.push(piece)) is not None:
                rows.append(self.novelty.push(signal))
                if self.adapts:
                    self._learn(signal, step=not self.framer.n_samples % interval)
        return join(rows)

    def finish(self) -> np.ndarray:
        """Return the rows that are still held back."""
        signal = self.framer.flush()
        return join([NO_ROWS if signal is None else self.novelty.push(signal), self.novelty.flush()])

    def rows_of(self, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield the rows of a whole recording, block by block."""
        yield from map(self.advance, blocks)
        yield self.finish()

    def run(self, blocks: Iterable[np.ndarray]) -> np.ndarray:
        """Return the rows of a whole recording."""
        return join(list(self.rows_of(blocks)))

    def _learn(self, signal: np.ndarray, step: bool) -> None:
        resampler = make_resampler(self.sr, self.model.frame_length)
        self.unlearned = (*self.unlearned, resampler(signal)[CONTEXT:])
        if step:
            density = update_density(self.model._density(), np.concatenate(self.unlearned))
            self.model._set_density(density)
            self.novelty.adopt(density)
            self.unlearned = ()

    def _push(self, chunk: Any) -> np.ndarray:
        # A pipeline undoes a push by putting this object's attributes back, so the old values must not change.
        self.framer, self.novelty = copy(self.framer), copy(self.novelty)
        return self.advance(self.check(chunk))[:, [SURPRISE]]

    def _flush(self) -> np.ndarray:
        return self.finish()[:, [SURPRISE]]


@dataclass(eq=False, repr=False)
class ICASurprise(SurpriseTransformer):
    """How surprising each 10 ms of audio is, in nats, given the audio just before it.

    Learned models work at 8,000 Hz, so one that was fitted at any sample rate reads any other. `fit` learns by maximum
    likelihood from up to two minutes drawn from the recordings; `partial_fit` takes a step of Cardoso and Laheld's
    equivariant rule every half second. Channels combine as power, or as their mean surprise in the paper's methods.
    Each method takes a path, samples of shape (n_samples,) or (n_samples, n_channels), or a list of them.

    Parameters
    ----------
    sr : float, optional
        Sample rate of arrays, in Hz; a file has its own. Without it, samples go to the model as they are, with 80 in
        a hop, and frames have no times.
    method : {"conditional", "ica", "pca", "energy"}, default="conditional"
        ``"ica"`` is the paper's ``log P(x1) - log P(x)``, where ``x`` is a frame and ``x1`` all but its last hop,
        ``x2``. ``"pca"`` and ``"energy"`` are ``-log P(x2)`` under a full and a spherical Gaussian. ``"conditional"``
        predicts the scale of each band of sources from the frames before, and returns the surprise beyond the
        ordinary: zero for a steady sound, whatever its level.
    basis : {"ica", "fourier"}, default="ica"
        The sources of the conditional model: learned, or sinusoids, which need no `fit` and are much faster.
    frame_length : int, default=256
        Samples at 8,000 Hz in a learned model's frame, from 96 to 1,024.
    lookahead_seconds : float, default=0
        The conditional model ignores very quiet sounds from this long before a loud one. It adds as much latency.
    max_iter : int, default=10
        Quasi-Newton iterations of ICA in `fit`.
    channel : int, optional
        The one channel to use, counted from 0.
    random_state : int, RandomState instance or None, default=None
        Draws the frames that `fit` learns from.

    Attributes
    ----------
    components_ : ndarray of shape (n_sources, n_sources)
        The filters that give the sources of a frame (of its last hop, for the Gaussian methods), one a row. Cosines
        where nothing is learned, or where there was under half a second of sound to learn from.
    past_components_ : ndarray or None
        The filters of ``x1``, for ``method="ica"``.
    mixing_ : ndarray of shape (n_sources, n_sources)
        The waveform of each source, one a column.
    frequencies_ : ndarray of shape (n_sources,)
        Where each source carries the largest share of the signal, in Hz.
    sr_ : float or None
        Sample rate of the first recording.
    n_iter_ : int
        Iterations that `fit` ran; 1 if it needed none.
    n_updates_ : int
        Online steps taken, where `fit` counts as one for every 400 frames. The more there were, the smaller the next.
    n_features_in_ : int
        Channels of the first recording. Later recordings may have any number.

    Examples
    --------
    >>> import numpy as np
    >>> from bregman_seg import ICASurprise
    >>> audio = 0.01 * np.random.default_rng(0).standard_normal(16000)
    >>> audio[8000:] += np.sin(np.arange(8000) / 2)
    >>> model = ICASurprise(8000, method="pca", random_state=0).fit(audio[:8000])
    >>> surprise = model.transform(audio)
    >>> surprise.shape, float(model.frame_times(200)[np.argmax(surprise > 1000)].round(2))
    ((200, 1), 1.0)
    """

    sr: float | None = None
    _: KW_ONLY
    method: str = "conditional"
    basis: str = "ica"
    frame_length: int = 256
    lookahead_seconds: float = 0.0
    max_iter: int = 10
    channel: int | None = None
    random_state: Any = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the recordings `X`, forgetting all that came before. `y` is ignored."""
        self._check_parameters()
        recordings, rng = as_list(X), check_random_state(self.random_state)
        excerpts = sample_excerpts(self._read(recordings, self.sr or MODEL_RATE), rng, first_only=not self._learns())
        return self._fit_excerpts(excerpts, excerpts[0].sr if is_path(recordings[0]) else self.sr, rng)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean log-density of a sample of `X` at 8,000 Hz, in nats: higher is a better model of the audio.

        Scores of one recording can be compared across methods, bases and training data. From more than two minutes of
        audio, the same two minutes are always drawn. `y` is ignored.
        """
        check_is_fitted(self)
        self._check_parameters()
        excerpts = sample_excerpts(self._read(as_list(X), self._rate()), np.random.RandomState(0))
        return float(np.concatenate([self._log_densities(excerpt) for excerpt in excerpts]).mean())

    def frame_times(self, n_frames: int, sr: float | None = None) -> np.ndarray:
        """Return the times, in seconds, of the first `n_frames` frames of audio at `sr`, by default the model's own."""
        self._check_parameters()
        if (sr := sr or self.sr or getattr(self, "sr_", None)) is None:
            raise ValueError("frame_times needs the sample rate: pass sr.")
        return self._novelty(check_rate(sr), 0).framing.times(np.arange(check_integer(n_frames, "n_frames", 0)))

    @property
    def mixing_(self) -> np.ndarray:
        return np.linalg.inv(self.components_)

    @property
    def frequencies_(self) -> np.ndarray:
        return peak_frequencies(self.components_)

    def _check_parameters(self) -> None:
        check_option(self.method, "method", METHODS)
        if check_option(self.basis, "basis", ("ica", "fourier")) == "fourier" and self.method != "conditional":
            raise ValueError(f"basis='fourier' goes with method='conditional' only, got method={self.method!r}.")
        check_integer(self.frame_length, "frame_length", MODEL_HOP + 16, MAX_FRAME_LENGTH)
        check_number(self.lookahead_seconds, "lookahead_seconds", 0, MAX_LOOKAHEAD)
        check_integer(self.max_iter, "max_iter", 1)
        if self.sr is not None:
            check_rate(self.sr)
        if self.channel is not None:
            check_integer(self.channel, "channel", 0)

    def _learns(self) -> bool:
        return self.basis != "fourier"

    def _rate(self) -> float:
        return self.sr or getattr(self, "sr_", None) or MODEL_RATE

    def _begin(self, n_channels: int, sr: float | None) -> None:
        self.n_features_in_, self.sr_, self.n_iter_ = n_channels, sr, 1
        self._set_density(untrained(self.method, self.frame_length))

    def _fit_excerpts(self, excerpts: list[AudioExcerpt], sr: float | None, rng: np.random.RandomState) -> Self:
        with all_or_nothing(self):
            self.reset_stream()
            self._begin(excerpts[0].samples.shape[1], sr)
            if self._learns():
                frames = draw_from_excerpts(excerpts, self.frame_length, rng)
                density, self.n_iter_ = fit_density(self.method, frames, self.max_iter, rng)
                self._set_density(density)
        return self

    def _log_densities(self, excerpt: AudioExcerpt) -> np.ndarray:
        if self.method == "conditional":
            return log_densities(self._density(), whole_stretches(excerpt, self.frame_length))
        rows = SurpriseStream(self, excerpt.sr, None, 0, learn=False).run([excerpt.samples])
        return -rows[min(self.frame_length // MODEL_HOP + 1, len(rows) - 1) :, SURPRISE] / MODEL_HOP

    def _density(self) -> Density:
        if not hasattr(self, "components_"):
            return untrained(self.method, self.frame_length)
        past = () if self.past_components_ is None else (self.past_components_,)
        return Density(self.method, (self.components_, *past), self.n_updates_)

    def _set_density(self, density: Density) -> None:
        self.components_, *past = density.components
        self.past_components_ = past[0] if past else None
        self.n_updates_ = density.n_updates

    def _novelty(self, sr: float, lookahead: int) -> ConditionalNovelty | PaperNovelty:
        if self.method == "conditional":
            return ConditionalNovelty(sr, self._density() if self._learns() else None, lookahead)
        return PaperNovelty(sr, self._density(), self.frame_length)

    def _open(self, learn: bool) -> Stream:
        self._check_parameters()
        return SurpriseStream(self, self._rate(), self.channel, self.lookahead_seconds, learn)

    def _learning_stream(self, sr: float) -> Stream:
        self._check_parameters()
        return SurpriseStream(self, sr, None, self.lookahead_seconds, learn=True)

    def _transform_one(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        self._check_parameters()
        for sr, _, blocks in self._read([X], self._rate()):
            rows = SurpriseStream(self, sr, None, self.lookahead_seconds, learn=False).run(blocks)
        return rows[:, [SURPRISE]]

    def _to_state(self) -> State:
        return State(attributes(self, "sr", "n_iter", "components", "past_components", "n_updates"), {})

    def _from_state(self, fitted: Fields, resume: Fields) -> None:
        self._check_parameters()
        self.sr_ = None if fitted["sr"] is None else fitted.number("sr", 1, 1e9)
        self.n_iter_ = fitted.count("n_iter")
        blanks = zip(("components", "past_components"), self._density().components, strict=False)
        components = tuple(fitted.array(name, blank.shape, low=-1e100, high=1e100) for name, blank in blanks)
        require(all(np.linalg.slogdet(matrix)[0] for matrix in components), "the components are singular")
        require(len(components) > 1 or fitted["past_components"] is None, "past_components does not fit the method")
        self._set_density(Density(self.method, components, fitted.count("n_updates", 0, 2**32 - 1)))
