"""`Segmenter`, which cuts recordings into labelled segments."""

import warnings
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from bregman_seg.audio.batch import RecordingSet
from bregman_seg.audio.design import design_pipeline
from bregman_seg.audio.live import SegmentStream, replay
from bregman_seg.audio.recordings import AudioInput, as_list, one_or_list
from bregman_seg.features import STFT
from bregman_seg.features.normalizer import SpectrumNormalizer, activity_columns
from bregman_seg.io.audio.pcm import BLOCK_SAMPLES
from bregman_seg.io.audio.reader import MAX_SR
from bregman_seg.models import BregmanHSMM, OnlineHSMM
from bregman_seg.models.settings import check_n_jobs
from bregman_seg.parameters import check_flag, check_number
from bregman_seg.pipeline import StreamingPipeline
from bregman_seg.rollback import all_or_nothing, partial_fit
from bregman_seg.samples import check_samples, is_path, is_recording_list
from bregman_seg.segmentation import Segmentation
from bregman_seg.segmenting.marks import Names, label_names, read_marks
from bregman_seg.segmenting.progress import Progress
from bregman_seg.state import Fields, State, attributes, require

QUIET = 0.3  # a label can be the background if it stands above the noise for less than this share of its time
FULL_RATE = 16_000  # Hz; this sample rate holds enough to tell most sounds apart


@dataclass(eq=False, repr=False)
class Segmenter(BaseEstimator):
    """Cut recordings into labelled segments, with no training data.

    A recording is a path or samples of shape (n_samples,) or (n_samples, n_channels). A list of them shares one model,
    so that a label means the same in all, and gives a list back. Files are read in blocks, at their own sample rate.

    Parameters
    ----------
    n_states : int or "auto", default="auto"
        The most labels to use, silence included. ``"auto"`` chooses from the audio.
    sr : float, optional
        The sample rate of arrays and streams, in Hz. It may change after fitting.
    typical_duration : float, default=0.5
        Roughly how long a sound lasts, in seconds. It scales the window, the hop and the expected durations.
    online : bool, default=False
        Whether `fit` is one causal pass from a cold start, and `fit_predict` what was said at the time.
    max_latency : float, optional
        Seconds within which a live label is final; by default `typical_duration`.
    fmin, fmax : float, optional
        The range of frequencies to listen to, in Hz.
    channel : int, optional
        The one channel to use, counted from 0. By default all combine as power.
    n_substates : int, default=1
        States that each label runs through in order, such as attack, body and decay.
    background : bool or "auto", default="auto"
        Whether one label, such as silence, stands between any two others.
    topology : str or bool array of shape (n_states, n_states), default="auto"
        ``"full"``, ``"cyclic"``, ``"left_to_right"``, or which label may follow which. ``"auto"`` chooses between the
        first two.
    n_init : int, default=4
        Restarts, for ``"left_to_right"`` and masks. The other topologies have a start that needs none.
    n_jobs : int, optional
        Threads, over recordings and restarts. The result does not depend on it.
    random_state : int or RandomState, optional
        Seeds the restarts.

    Attributes
    ----------
    pipeline_ : StreamingPipeline
        The fitted `STFT`, `SpectrumNormalizer` and `BregmanHSMM` or `OnlineHSMM`.
    sr_ : float
        The sample rate that the model was made at: the lowest of its recordings.
    marked_names_ : list
        The names in ``known_states``.
    events_ : list of Event
        What the latest chunk of `partial_fit` made final.
    labels_ : ndarray
        The same, as a label for each frame.

    Examples
    --------
    >>> import numpy as np
    >>> from bregman_seg import Segmenter
    >>> tones = np.sin(2 * np.pi * np.repeat([220, 330, 220, 440], 4000) * np.arange(16000) / 8000)
    >>> found = Segmenter(sr=8000).fit_predict(tones)
    >>> found.labels.tolist(), found.intervals[:, 1].round(1).tolist()
    ([0, 1, 0, 2], [0.5, 1.0, 1.5, 2.0])
    """

    # With routing on, Pipeline.score always passes sample_weight=None, and fails unless its last step knows the name.
    __metadata_request__score: ClassVar = {"sample_weight": None}

    n_states: int | str = "auto"
    _: KW_ONLY
    sr: float | None = None
    typical_duration: float = 0.5
    online: bool = False
    max_latency: float | None = None
    fmin: float | None = None
    fmax: float | None = None
    channel: int | None = None
    n_substates: int = 1
    background: bool | str = "auto"
    topology: Any = "auto"
    n_init: int = 4
    n_jobs: int | None = None
    random_state: Any = None
    pipeline_: StreamingPipeline = field(init=False)
    _stream: SegmentStream = field(init=False)

    def fit(self, X: Any, y: Any = None, *, known_states: Any = None, progress: Progress = None) -> Self:
        """Learn the sounds of one recording or several, forgetting all that came before.

        Parameters
        ----------
        X : path, array-like or a list of them
            The recordings. Unless `online`, the model learns from a bounded, even sample of long ones.
        y : None
            Ignored; known labels go in `known_states`.
        known_states : Segmentation, path of a label file, or a list with one of those or None for each recording
            A few marked examples, or all. Unmarked time is unknown, and its sounds get labels of their own.
        progress : callable, optional
            Called as ``progress(description, fraction)`` while the work goes on.
        """
        self._fit(X, known_states, progress, label=False)
        return self

    def fit_predict(self, X: Any, y: Any = None, *, known_states: Any = None, progress: Progress = None) -> Any:
        """Fit, and return the `Segmentation` of each recording. The arguments are those of `fit`."""
        return one_or_list(X, self._fit(X, known_states, progress, label=True))

    def predict(self, X: Any, *, progress: Progress = None) -> Any:
        """Label recordings with the fitted model, whatever their gain and sample rate. The arguments are as in `fit`.

        Each recording gives a `Segmentation` with confidences, whose segments tile it from 0 to its end.
        """
        check_is_fitted(self)
        recordings = RecordingSet(self._recordings(X), self.pipeline_, progress, self.n_jobs)
        return one_or_list(X, recordings.segments(self.classes_))

    def score(self, X: Any, y: Any = None) -> float:
        """Return the pseudo-log-likelihood of a frame of the recordings `X`; `y` is ignored.

        **It compares only models of the same frames**, such as two values of `n_states`. For `typical_duration`,
        `fmin` or `fmax`, use the scorers in :mod:`bregman_seg.metrics`.
        """
        check_is_fitted(self)
        return RecordingSet(self._recordings(X), self.pipeline_, None, None).score()

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the next chunk of samples, or from whole recordings if `X` is a path or a list; `y` is ignored."""
        if is_path(X) or is_recording_list(X):
            partial_fit(self, X, self._learn_recordings)
        elif hasattr(self, "_stream") and self.sr not in (None, self._stream.framer.sr):
            with all_or_nothing(self):  # a chunk at another sample rate starts a new recording
                self._stream = self.stream()
                self.partial_fit(X)
        else:
            self.events_ = partial_fit(self, X, long_chunk=BLOCK_SAMPLES)
            self.labels_ = self.classes_[self._stream.labels] if len(self._stream.labels) else self._stream.labels
        return self

    def reset_stream(self) -> Self:
        """Make the next `partial_fit` start a new recording, and keep all that was learned."""
        for name in ("_stream", "events_", "labels_"):
            self.__dict__.pop(name, None)
        return self

    def stream(self, learn: bool = True, lag: int = 0) -> SegmentStream:
        """Open an independent stream, whose ``push(samples)`` returns the `Event` of each start and end now final.

        With `learn`, the stream updates this segmenter, which need not be fitted. `lag` allows that many frames of
        delay on top of `max_latency`. The stream's ``latency`` is in seconds, and the ``strength`` of an ``"end"`` is
        the segment's confidence.
        """
        if not check_flag(learn, "learn"):
            check_is_fitted(self)
        if (sr := self._given_rate() or getattr(self, "sr_", None)) is None:
            raise ValueError("A stream of samples carries no sample rate: pass sr, in Hz, to Segmenter.")
        with all_or_nothing(self):
            if not self.__sklearn_is_fitted__():
                # Streams that are opened before any audio comes share one pipeline, unless a parameter has changed.
                wanted = design_pipeline(self, sr, cold=True)
                if not hasattr(self, "pipeline_") or _described(wanted) != _described(self.pipeline_):
                    self._design(sr, [], cold=True)
            return SegmentStream(self, sr, self.channel, learn, lag)

    @property
    def n_states_(self) -> int:
        """How many labels the model has so far."""
        return int(self.pipeline_[-1].n_states_)

    @property
    def classes_(self) -> np.ndarray:
        """What each of the model's labels is called: its number, unless ``known_states`` gave names."""
        return label_names(self.marked_names_, self.pipeline_[-1])

    @property
    def background_label_(self) -> int | str | None:
        """The label of silence or noise, or of the background that was asked for; None if there is none."""
        if not self.__sklearn_is_fitted__():
            return None
        normalizer, model = self.pipeline_[1], self.pipeline_[-1]
        in_use = model.state_labels_ < model.n_states_
        columns = activity_columns(normalizer, model.means_[in_use])
        active, inactive = (np.bincount(model.state_labels_[in_use], column) for column in columns)
        shares, label = active / (active + inactive), model.background_state_
        if label is None or (self.background is not True and shares[label] > 0.5):
            label = shares.argmin() if shares.min() < QUIET else None
        return None if label is None else self.classes_[label].item()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "pipeline_") and self.pipeline_[-1].__sklearn_is_fitted__()

    def _to_state(self) -> State:
        return State(attributes(self, "pipeline", "sr", "marked_names", "events", "labels"), {})

    def _from_state(self, fitted: Fields, resume: Fields) -> None:
        self.pipeline_, self.sr_ = fitted.instance("pipeline", StreamingPipeline), fitted.number("sr", 1)
        self.marked_names_ = names = fitted.instance("marked_names", list)
        fitted.restore(self, "events", "labels")
        stft, normalizer, model = (step for _, step in self.pipeline_.steps)
        is_audio = isinstance(stft, STFT) and isinstance(normalizer, SpectrumNormalizer)
        require(is_audio and isinstance(model, BregmanHSMM | OnlineHSMM), "the pipeline is not a Segmenter's")
        require(stft.sr == self.sr_, "sr is not the sample rate of the STFT")
        require(all(isinstance(name, int | str) for name in names), "marked_names is invalid")
        if self.__sklearn_is_fitted__():
            require(hasattr(normalizer, "level_") and len(names) <= model.n_states_, "the pipeline is partly fitted")

    def _given_rate(self) -> float | None:
        return None if self.sr is None else check_number(self.sr, "sr", 1, MAX_SR)

    def _recordings(self, X: Any) -> list[AudioInput]:
        check_n_jobs(self.n_jobs)
        sr = self._given_rate()
        return [AudioInput(audio if is_path(audio) else check_samples(audio), sr, self.channel) for audio in as_list(X)]

    def _design(self, sr: float, names: Names, *, cold: bool) -> None:
        self.pipeline_, self.sr_, self.marked_names_ = design_pipeline(self, sr, cold=cold), sr, names

    def _fit(self, X: Any, known_states: Any, progress: Progress, *, label: bool) -> list[Segmentation]:
        with all_or_nothing(self):
            recordings = self.reset_stream()._recordings(X)
            marks, names = read_marks(known_states, [recording.audio for recording in recordings])
            for recording, own in zip(recordings, marks, strict=True):
                recording.marks = own
            online = check_flag(self.online, "online")
            self._design(_shared_rate(recordings, self.fmax), names, cold=online and not names)
            self.n_features_in_ = 1 if is_path(recordings[0].audio) else recordings[0].audio.shape[1]
            if online:
                if marked := [recording for recording in recordings if recording.marks]:
                    RecordingSet(marked, self.pipeline_, progress, None).learn(names)
                return replay(self, recordings, progress)
            batch = RecordingSet(recordings, self.pipeline_, progress, self.n_jobs)
            batch.learn(names)
            return batch.segments(self.classes_) if label else []

    def _learn_recordings(self, X: Any) -> None:
        recordings = self.reset_stream()._recordings(X)
        if not self.__sklearn_is_fitted__():
            self._design(_shared_rate(recordings, self.fmax), [], cold=True)
        replay(self, recordings, None)


def _shared_rate(recordings: list[AudioInput], fmax: Any) -> float:
    """Return the lowest sample rate, since a label can mean the same in all recordings only in the band they share."""
    lowest, highest = (pick(recordings, key=lambda recording: recording.rate) for pick in (min, max))
    if fmax is None and lowest.rate < min(highest.rate / 2, FULL_RATE):
        name = lowest.audio if is_path(lowest.audio) else "One recording"
        warnings.warn(
            f"{name} has a sample rate of {lowest.rate:g} Hz, so nothing above {lowest.rate / 2:g} Hz is heard in any "
            "of the recordings. Segment it separately, or set fmax.",
            stacklevel=4,
        )
    return lowest.rate


def _described(pipeline: StreamingPipeline) -> list[str]:
    """Return every parameter of every step. The pipeline's own ``repr`` leaves some out when it grows long."""
    return [repr(step.get_params()) for _, step in pipeline.steps]
