"""`ICASurpriseOnset`, which finds the times of onsets in audio."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from bregman_seg.audio.onset.base import SurpriseTransformer
from bregman_seg.audio.onset.excerpts import sample_excerpts
from bregman_seg.audio.onset.live import Detection, OnsetStream
from bregman_seg.audio.onset.novelty import SURPRISE
from bregman_seg.audio.onset.peaks import OFFLINE, ONLINE
from bregman_seg.audio.onset.picker import Picker
from bregman_seg.audio.onset.states import HMMSettings, StateDecoder, find_event_states
from bregman_seg.audio.onset.surprise import ICASurprise, SurpriseStream
from bregman_seg.audio.recordings import as_list, one_or_list
from bregman_seg.models import BregmanHMM
from bregman_seg.parameters import check_flag, check_integer, check_number, check_option
from bregman_seg.rollback import all_or_nothing
from bregman_seg.samples import is_recording_list
from bregman_seg.segmenting.progress import Progress, reporter
from bregman_seg.state import Fields, State, attributes, require
from bregman_seg.stream import Stream

OFFLINE_LOOKAHEAD = 1.0  # seconds
OFFLINE_LAG = 10  # frames of smoothing, which the peak rule waits for anyway
MAX_STATES = 64
MAX_DELAYS = 32
MAX_LAG = 1000


@dataclass(eq=False, repr=False)
class ICASurpriseOnset(SurpriseTransformer):
    """Find onsets as moments of surprise, with no labels.

    By default it learns an ICA model of the audio and a hidden Markov model of the shapes in its surprise, whose
    states fall into events and non-events. `fast` is the setting that :func:`detect_onsets` uses, and `from_paper` is
    Abdallah and Plumbley's method as they give it. Each method takes a path, samples of shape (n_samples,) or
    (n_samples, n_channels), or a list of them, which gives a list back. Paths are read in blocks. `transform` gives the
    surprise signal in nats, of shape (n_frames, 1), with a frame every 10 ms.

    Parameters
    ----------
    sr : float, optional
        Sample rate of arrays, in Hz; a file has its own. A fitted detector reads any rate.
    basis : {"ica", "fourier"}, default="ica"
        The sources whose surprise is measured: learned, or sinusoids.
    picker : {"hmm", "peaks"}, default="hmm"
        Whether the states of a learned model take part in the decision, or peaks of surprise are judged alone.
    sensitivity : float, default=1.0
        Higher finds more onsets: 2 halves the evidence that one needs. With a `trigger_state`, which has no
        threshold, values below 1 drop weak onsets and those above add none.
    online : bool, default=False
        Decide on each onset within 50 ms of audio after it, not 1.25 s, at a small cost in accuracy.
    method : {"conditional", "ica", "pca", "energy"}, default="conditional"
        The model of :class:`ICASurprise`.
    frame_length : int, default=256
        Samples at 8,000 Hz in a learned model's frame.
    max_iter : int, default=10
        Iterations of ICA in `fit`.
    n_states : int, default=8
        States of the hidden Markov model.
    n_delays : int, default=5
        Frames of surprise in each of its observations.
    trigger_state : int, "auto" or None, default=None
        Report an onset at each entry into this one state, as the paper does; ``"auto"`` chooses the state with the
        steepest rise. A number may be changed after `fit`. With None, all the event states weigh the peaks.
    channel : int, optional
        The one channel to use, counted from 0. By default channels combine as power.
    random_state : int, RandomState instance or None, default=None
        Draws the frames to learn from, and starts the hidden Markov model.

    Attributes
    ----------
    surprise_ : ICASurprise
        The model of the audio.
    hmm_ : BregmanHMM or None
        The model of the surprise. None for ``picker="peaks"``, and where the audio was too short (about 2 s) or too
        steady to learn from; peaks are then judged alone.
    event_states_ : ndarray of int
        The states that mark an onset.
    sr_ : float
        Sample rate of the first recording.
    n_iter_ : int
        Iterations of ICA that `fit` ran; 1 if it needed none.
    n_features_in_ : int
        Channels of the first recording. Later recordings may have any number.

    Examples
    --------
    >>> from bregman_seg import ICASurpriseOnset, datasets
    >>> music = datasets.make_ostinato()
    >>> detector = ICASurpriseOnset(music.sr, random_state=0).fit(music.samples)
    >>> len(detector.predict(music.samples)), detector.score(music.samples, music.onsets)
    (14, 1.0)
    """

    sr: float | None = None
    _: KW_ONLY
    basis: str = "ica"
    picker: str = "hmm"
    sensitivity: float = 1.0
    online: bool = False
    method: str = "conditional"
    frame_length: int = 256
    max_iter: int = 10
    n_states: int = 8
    n_delays: int = 5
    trigger_state: int | str | None = None
    channel: int | None = None
    random_state: Any = None
    surprise_: ICASurprise = field(init=False)
    hmm_: BregmanHMM | None = field(init=False)

    @classmethod
    def fast(cls, sr: float | None = None, online: bool = False, **params: Any) -> Self:
        """Return the detector of :func:`detect_onsets`: sinusoids and peaks, which need no `fit`."""
        return cls(sr, online=online, **{"basis": "fourier", "picker": "peaks", "random_state": 0, **params})

    @classmethod
    def from_paper(cls, sr: float | None = None, **params: Any) -> Self:
        """Return the paper's detector: two ICA models, 5 delays, 6 states, Viterbi and one trigger state."""
        return cls(sr, **{"method": "ica", "n_states": 6, "trigger_state": "auto", **params})

    def fit(self, X: Any, y: Any = None, *, progress: Progress = None) -> Self:
        """Learn from up to two minutes drawn from the recordings `X`; `y` is ignored.

        ``progress(description, fraction)`` is called as the work goes on, here and wherever it is accepted.
        """
        model, rng = self._new_model(), check_random_state(self.random_state)
        recordings = self._read(as_list(X), self.sr, reporter(progress, "Reading"))
        excerpts = sample_excerpts(recordings, rng, first_only=not self._learns())
        report = reporter(progress, "Learning")
        report(0.0)
        model._fit_excerpts(excerpts, excerpts[0].sr, rng)
        hmm, settings = None, self._hmm_settings()
        if self.picker == "hmm":
            rows = (self._surprise_stream(model, sr).run([samples]) for samples, sr in excerpts)
            hmm = settings.fit(list(map(settings.embed, rows)), rng)
        report(1.0)
        with all_or_nothing(self):
            self.reset_stream()._adopt(model, hmm)
        return self

    def predict(self, X: Any, *, progress: Progress = None) -> Any:
        """Return the onset times of `X` in seconds, ascending."""
        return one_or_list(X, [found.times for found in self._detect(X, progress)])

    def fit_predict(self, X: Any, y: Any = None, *, progress: Progress = None) -> Any:
        """Learn from `X`, and return its onset times in seconds."""
        return self.fit(X, progress=progress).predict(X, progress=progress)

    def predict_strength(self, X: Any) -> Any:
        """Return the strength, in nats, of each onset that `predict` finds."""
        return one_or_list(X, [found.strengths for found in self._detect(X, None)])

    def detect(self, X: Any, *, progress: Progress = None) -> Detection | list[Detection]:
        """Return the onset times, their strengths and the surprise signal, from one pass over `X`."""
        return one_or_list(X, self._detect(X, progress, keep_surprise=True))

    def embed(self, X: Any) -> Any:
        """Return what `hmm_` observes of `X`, of shape (n_frames, n_delays), newest first in each row."""
        return one_or_list(X, [self._hmm_settings().embed(rows) for rows in self._novelty_rows(as_list(X))])

    def score(self, X: Any, y: Any) -> float:
        """Return the F-measure within 50 ms against the onset times `y`; its mean, for lists of both."""
        from bregman_seg.metrics import onset_f_measure

        references = y if is_recording_list(X) else [y]
        if y is None or len(references) != len(as_list(X)):
            raise ValueError("y must hold the onset times, in seconds, of each recording in X.")
        pairs = zip(references, self._detect(X, None), strict=True)
        return float(np.mean([onset_f_measure(reference, found.times) for reference, found in pairs]))

    def stream(self, learn: bool = True, lag: int = 0) -> Stream:
        """Open an independent stream, whose `push` takes samples and returns onset `Event` objects.

        With `learn` it updates this detector, and needs no `fit`: peaks are judged alone until the hidden Markov model
        has had a second of audio for each state. `lag` gives that model more frames of 10 ms to decide in.
        """
        model = self._model(needs_fit=not check_flag(learn, "learn"))
        if (sr := self.sr or getattr(self, "sr_", None)) is None:
            raise ValueError("A stream needs the sample rate: pass sr, in Hz.")
        surprise = self._surprise_stream(model, sr, self.channel, learn)
        return self._onset_stream(surprise, check_integer(lag, "lag", 0, MAX_LAG))

    def frame_times(self, n_frames: int, sr: float | None = None) -> np.ndarray:
        """Return the times, in seconds, of the first `n_frames` rows of `transform`, for audio at `sr` if given."""
        return self._model(needs_fit=False).frame_times(n_frames, sr or self.sr)

    @property
    def event_states_(self) -> np.ndarray:
        if self.hmm_ is None:
            return np.empty(0, np.intp)
        return np.flatnonzero(find_event_states(self.hmm_.means_, self._hmm_settings()).is_event)

    def _hmm_settings(self) -> HMMSettings:
        n_states = check_integer(self.n_states, "n_states", 2, MAX_STATES)
        n_delays = check_integer(self.n_delays, "n_delays", 2, MAX_DELAYS)
        if self.trigger_state is None or isinstance(self.trigger_state, str):
            check_option(self.trigger_state, "trigger_state", (None, "auto"))
        else:
            check_integer(self.trigger_state, "trigger_state", 0, n_states - 1)
        return HMMSettings(n_states, n_delays, self.trigger_state)

    def _lookahead(self) -> float:
        return 0.0 if check_flag(self.online, "online") else OFFLINE_LOOKAHEAD

    def _new_model(self) -> ICASurprise:
        """Check every parameter, and return an unfitted model of the audio."""
        check_option(self.picker, "picker", ("hmm", "peaks"))
        check_number(self.sensitivity, "sensitivity", above=True)
        self._hmm_settings()
        shared = ("sr", "method", "basis", "frame_length", "max_iter", "channel", "random_state")
        model = ICASurprise(lookahead_seconds=self._lookahead(), **{name: getattr(self, name) for name in shared})
        model._check_parameters()
        return model

    def _model(self, needs_fit: bool) -> ICASurprise:
        new = self._new_model()
        if needs_fit:
            check_is_fitted(self)
        if not hasattr(self, "surprise_"):
            return new
        for name, value in self._structure().items():
            if self._fitted_as.get(name) != value:
                raise ValueError(f"{name}={getattr(self, name)!r} does not suit what was fitted: call fit again.")
        return self.surprise_

    def _structure(self) -> dict[str, Any]:
        """Return the parameters that cannot change without making what was learned meaningless."""
        structure: dict[str, Any] = {"method": self.method, "basis": self.basis, "frame_length": self.frame_length}
        if self.picker == "hmm":
            structure |= {"picker": self.picker, "n_states": self.n_states, "n_delays": self.n_delays}
            if self.method != "conditional":  # with a trigger state, the model observes another signal
                structure["trigger_state"] = self.trigger_state is None
        return structure

    def _learns(self) -> bool:
        return self.basis != "fourier" or self.picker != "peaks"

    def _rate(self) -> float | None:
        return self.sr

    def _surprise_stream(self, model: Any, sr: float, channel: Any = None, learn: bool = False) -> SurpriseStream:
        return SurpriseStream(model, sr, channel, self._lookahead(), learn)

    def _onset_stream(self, surprise: SurpriseStream, lag: int = 0, *, whole: bool = False) -> OnsetStream:
        """Open a stream on top of `surprise`. One for a `whole` recording may wait for the end before it decides."""
        settings, uses_states = self._hmm_settings(), self.picker == "hmm"
        rule, lag = (ONLINE, lag) if self.online else (OFFLINE, lag + OFFLINE_LAG)
        has_trigger = settings.trigger is not None
        states = StateDecoder(settings, self._share_hmm, surprise.learn and uses_states, lag, whole and has_trigger)
        picker = Picker(rule, self.sensitivity, lag + settings.reach if uses_states else 0, has_trigger)
        return OnsetStream(surprise, states, picker, self._share_model)

    def _learning_stream(self, sr: float) -> Stream:
        return self._onset_stream(self._surprise_stream(self._model(needs_fit=False), sr, learn=True))

    def _share_model(self, new: ICASurprise, n_channels: int, sr: float) -> ICASurprise:
        """Return the model of the audio. If there is none yet, the unfitted model `new` becomes it."""
        if not hasattr(self, "surprise_"):
            new._begin(n_channels, sr)
            self._adopt(new, None)
        return self.surprise_

    def _share_hmm(self, settings: HMMSettings, observations: list[np.ndarray]) -> BregmanHMM | None:
        """Return the hidden Markov model, if one is in use. If there is none yet, try to fit it to `observations`."""
        if observations and self.hmm_ is None:
            self.hmm_ = settings.fit([np.concatenate(observations)], self.random_state)
        return getattr(self, "hmm_", None) if self.picker == "hmm" else None

    def _adopt(self, model: ICASurprise, hmm: BregmanHMM | None) -> None:
        self.surprise_, self.hmm_, self._fitted_as = model, hmm, self._structure()
        self.sr_, self.n_iter_, self.n_features_in_ = model.sr_, model.n_iter_, model.n_features_in_

    def _detect(self, X: Any, progress: Progress, *, keep_surprise: bool = False) -> list[Detection]:
        model, found = self._model(needs_fit=True), []
        for sr, _, blocks in self._read(as_list(X), self.sr, reporter(progress, "Finding onsets")):
            found.append(self._onset_stream(self._surprise_stream(model, sr), whole=True).detect(blocks, keep_surprise))
        return found

    def _novelty_rows(self, recordings: list[Any]) -> Iterator[np.ndarray]:
        model = self._model(needs_fit=True)
        return (self._surprise_stream(model, sr).run(blocks) for sr, _, blocks in self._read(recordings, self.sr))

    def _transform_one(self, X: Any) -> np.ndarray:
        (rows,) = self._novelty_rows([X])
        return rows[:, [SURPRISE]]

    def _to_state(self) -> State:
        fitted = attributes(self, "surprise", "hmm", "sr", "n_iter")
        return State(fitted, {"fitted_as": self._fitted_as} if fitted else {})

    def _from_state(self, fitted: Fields, resume: Fields) -> None:
        self.surprise_, self._fitted_as = fitted.instance("surprise", ICASurprise), resume.instance("fitted_as", dict)
        self.sr_ = None if fitted["sr"] is None else fitted.number("sr", 1, 1e9)
        self.n_iter_ = fitted.count("n_iter")
        self.hmm_ = None if fitted["hmm"] is None else fitted.instance("hmm", BregmanHMM)
        if self.hmm_ is not None:
            shape = self._fitted_as["n_states"], self._fitted_as["n_delays"]
            require(self.hmm_.means_.shape == shape, "hmm is not the model that was fitted")
