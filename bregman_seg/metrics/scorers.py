"""Scorers for ``GridSearchCV`` and ``cross_val_score`` on lists of recordings."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from bregman_seg.io import load_audio, read_labels, read_onsets
from bregman_seg.metrics.scores import ami, boundary_f_measure, matched_accuracy, onset_f_measure
from bregman_seg.parameters import check_flag, check_integer, check_number
from bregman_seg.samples import is_path, is_recording_list
from bregman_seg.segmentation import Segmentation


class Scorer:
    """A metric as the ``scoring`` of scikit-learn's model selection: its mean over the recordings of a fold.

    ``X`` is a list of recordings (paths, samples or frames, as the estimator takes them). ``y`` has a reference for
    each: a `Segmentation`, a label file, a label for each frame, or onset times. Where the estimator labels frames and
    the reference is in seconds, the frames' times come from the pipeline's `STFT`, which needs its ``sr``; from
    `hop_seconds`; or from the time index of a DataFrame.

    The usual ones are ready made: ``ami_scorer``, ``accuracy_scorer``, ``boundary_scorer``, ``onset_scorer`` and
    ``live_scorer``, which is ``Scorer(ami, live=True)``.

    Parameters
    ----------
    metric : callable, default=ami
        ``metric(reference, estimate, **metric_params)``, greater where better.
    live : bool, default=False
        Score the labels that a stream gives while it learns, instead of those of ``predict``. Each recording goes
        through its own copy of the fitted estimator.
    cold_start : bool, default=False
        With `live`, start each recording from an unfitted clone.
    lag : int, default=0
        With `live`, the ``lag`` of the stream, in frames.
    hop_seconds : float, optional
        The step between frames, where nothing else gives it.
    **metric_params
        Passed to `metric`, such as ``window``.

    Examples
    --------
    >>> from sklearn.cluster import KMeans
    >>> frames = np.repeat([[0.0], [5.0]], 10, axis=0)
    >>> truth = Segmentation([[0, 1], [1, 2]], ["low", "high"])
    >>> Scorer(boundary_f_measure, hop_seconds=0.1, window=0.05)(KMeans(2).fit(frames), [frames], [truth])
    1.0
    """

    def __init__(
        self,
        metric: Callable[..., float] = ami,
        *,
        live: bool = False,
        cold_start: bool = False,
        lag: int = 0,
        hop_seconds: float | None = None,
        **metric_params: Any,
    ) -> None:
        if not callable(metric):
            raise TypeError(f"metric must be a function such as bregman_seg.metrics.ami, got {metric!r}.")
        self.metric, self.metric_params = metric, metric_params
        self.live, self.cold_start = check_flag(live, "live"), check_flag(cold_start, "cold_start")
        self.lag = check_integer(lag, "lag", 0)
        if (cold_start or lag) and not live:
            raise ValueError("cold_start and lag describe a stream: pass live=True with them.")
        self.hop_seconds = None if hop_seconds is None else check_number(hop_seconds, "hop_seconds", above=True)

    def __call__(self, estimator: Any, X: Any, y: Any = None) -> float:
        """Return the mean score of the fitted `estimator` on the recordings `X`, against their references `y`."""
        if y is None:
            raise ValueError("This scorer needs references: pass one for each recording as y.")
        is_list = is_recording_list(X) or (isinstance(X, list | tuple) and len(X) > 0 and np.ndim(X[0]) == 2)
        recordings, references = (X, y) if is_list else ([X], [y])
        if isinstance(references, Segmentation) or is_path(references) or len(references) != len(recordings):
            raise ValueError(f"y must be a list with one reference for each of the {len(recordings)} recordings.")
        return float(np.mean([self._score(estimator, *pair) for pair in zip(recordings, references, strict=True)]))

    def _score(self, estimator: Any, recording: Any, reference: Any) -> float:
        estimate = self._label_live(estimator, recording) if self.live else estimator.predict(recording)
        if is_path(reference):
            reference = (read_onsets if self.metric is onset_f_measure else read_labels)(reference)
        if isinstance(reference, Segmentation) and not isinstance(estimate, Segmentation):
            estimate = self._with_times(estimate, estimator, recording)
        elif isinstance(estimate, Segmentation) and self.metric is onset_f_measure:
            estimate = estimate.intervals[:, 0]
        elif isinstance(estimate, Segmentation) and not isinstance(reference, Segmentation):
            reference = self._with_times(reference, estimator, recording)
        return self.metric(reference, estimate, **self.metric_params)

    def _with_times(self, labels: Any, estimator: Any, recording: Any) -> Segmentation:
        if self.hop_seconds is not None:
            return Segmentation.from_frames(labels, hop_seconds=self.hop_seconds)
        if (framer := _framer(estimator)) is not None:
            times = framer.frame_times(len(labels))
            return Segmentation.from_frames(labels, times, duration=len(recording) / framer.sr, centered=True)
        if hasattr(recording, "index") and np.asarray(recording.index).dtype.kind in "mMO":
            return Segmentation.from_frames(labels, recording.index)
        raise ValueError(
            "Frame labels have no times to compare with seconds: start the pipeline with STFT(sr=...), pass "
            "Scorer(hop_seconds=...), or give the estimate and the reference in the same frames."
        )

    def _label_live(self, estimator: Any, recording: Any) -> Any:
        from sklearn.base import clone
        from sklearn.pipeline import Pipeline

        from bregman_seg.pipeline import StreamingPipeline

        estimator = clone(estimator) if self.cold_start else deepcopy(estimator)
        if isinstance(estimator, Pipeline):
            estimator = StreamingPipeline(estimator.steps)
        if not hasattr(estimator, "stream"):
            raise TypeError(f"A live score needs an estimator with stream(), got {type(estimator).__name__}.")
        if is_path(recording) and hasattr(estimator, "sr"):
            recording, sr = load_audio(recording)
            estimator.set_params(sr=sr)
        elif is_path(recording):
            recording = np.load(recording, mmap_mode="r")
        stream = estimator.stream(learn=True, lag=self.lag)
        pushed, flushed = stream.push(recording), stream.flush()
        if not isinstance(pushed, list):  # a model gives frame labels, where an audio estimator gives events
            return np.concatenate([part for part in (pushed, flushed) if len(part)])
        if self.metric is onset_f_measure:
            return np.array([event.time for event in pushed + flushed if event.kind != "end"])
        return Segmentation.from_events(pushed + flushed)

    def __repr__(self) -> str:
        options = {"live": self.live, "cold_start": self.cold_start, "lag": self.lag, "hop_seconds": self.hop_seconds}
        given = {name: value for name, value in options.items() if value} | self.metric_params
        words = [getattr(self.metric, "__name__", repr(self.metric)), *(f"{k}={v!r}" for k, v in given.items())]
        return f"Scorer({', '.join(words)})"


def _framer(estimator: Any) -> Any:
    """Return the step, however deep in pipelines, that cuts audio into frames and so knows their times."""
    if hasattr(estimator, "frame_times"):
        return estimator
    steps = (_framer(step) for _, step in getattr(estimator, "steps", ()))
    return next((step for step in steps if step is not None), None)


ami_scorer = Scorer(ami)
accuracy_scorer = Scorer(matched_accuracy)
boundary_scorer = Scorer(boundary_f_measure)
onset_scorer = Scorer(onset_f_measure)
live_scorer = Scorer(ami, live=True)
