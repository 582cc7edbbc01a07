"""A pipeline that learns from a stream."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, Self

from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from bregman_seg.parameters import check_flag, check_integer
from bregman_seg.pipeline.framewise import Framewise
from bregman_seg.pipeline.framewise_stream import FramewiseStream
from bregman_seg.pipeline.rows import learn_sequences, named, run_to_end
from bregman_seg.pipeline.transformer import SequenceTransformer
from bregman_seg.rollback import LONG_CHUNK, all_or_nothing, partial_fit
from bregman_seg.samples import is_recording_list
from bregman_seg.sequences import is_sequence_list
from bregman_seg.state import Fields, State
from bregman_seg.stream import Stream

LONG_SAMPLES = 2**16  # of audio, which are about as much work as a long chunk of frames


class ProbabilityStream(Stream):
    """Wraps the stream of a model that is not the last step, to pass on probabilities as `transform` does."""

    def __init__(self, labels: Any, model: Any) -> None:
        if not hasattr(labels, "probabilities"):
            raise TypeError(f"{type(model).__name__} streams only labels, so it must be the last step.")
        self.labels, self.latency = labels, labels.latency

    def _push(self, chunk: Any) -> Any:
        self.labels.push(chunk)
        return self.labels.probabilities

    def _flush(self) -> Any:
        self.labels.flush()
        return self.labels.probabilities


class ChainedStream(Stream):
    """The streams of a pipeline's steps, each feeding the next."""

    def __init__(self, steps: Sequence[Any], learn: bool, lag: int) -> None:
        self._steps = steps
        self.streams: list[Any] = []
        for index, step in enumerate(steps, 1):
            is_last = index == len(steps)
            if hasattr(step, "stream"):
                stream = step.stream(learn=learn, lag=lag if is_last else 0)
            else:
                stream = FramewiseStream(step, learn)
            if hasattr(stream, "confidences") and not is_last:
                stream = ProbabilityStream(stream, step)
            self.streams.append(stream)
            self.latency += self.hop * stream.latency
            self.hop *= stream.hop
        # A push changes these objects before a later step has had the chance to refuse the chunk.
        wrapped = [step.estimator_ for step in steps[:-1] if isinstance(step, Framewise)]
        self._upstream = [*steps[:-1], *wrapped, *self.streams[:-1]]

    def _push(self, chunk: Any) -> Any:
        with ExitStack() as undo:
            for part in self._upstream:
                undo.enter_context(all_or_nothing(part))
            chunk = self.streams[0].push(chunk)
            for index, stream in enumerate(self.streams[1:], 1):
                chunk = stream.push(self._input_of(index, chunk))
        return chunk

    def _flush(self) -> Any:
        rest = self.streams[0].flush()
        for index, stream in enumerate(self.streams[1:], 1):
            rest = run_to_end(stream, self._input_of(index, rest)) if len(rest) else stream.flush()
        return rest

    def _input_of(self, index: int, rows: Any) -> Any:
        """Return `rows` as a DataFrame if step `index` gets one in ``fit``. Streams themselves give arrays."""
        names = getattr(self.streams[index - 1], "output_names", None)
        return named(rows, getattr(self._steps[index], "feature_names_in_", None) if names is None else names)


class StreamingPipeline(Pipeline):
    """A :class:`sklearn.pipeline.Pipeline` that also has `partial_fit` and `stream`.

    Chunks of any size go in, and how they are cut never changes the result. A step with no ``stream`` of its own is
    run as if it were in `Framewise`.

    Parameters
    ----------
    steps : list of (str, estimator)
        The named steps, in order.
    transform_input, memory, verbose
        As in :class:`sklearn.pipeline.Pipeline`.

    Attributes
    ----------
    labels_ : ndarray of shape (n_frames,)
        After `partial_fit`, the labels that its chunk made final; after `fit`, those of the last step.

    Examples
    --------
    >>> import numpy as np
    >>> from bregman_seg import STFT, SpectrumNormalizer, StreamingPipeline
    >>> pipeline = StreamingPipeline([("stft", STFT(256, 128)), ("unit", SpectrumNormalizer())])
    >>> stream = pipeline.stream()
    >>> stream.push(np.ones(1000)).shape, stream.flush().shape, stream.latency
    ((7, 129), (1, 129), 128)
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit every step in turn, as :meth:`sklearn.pipeline.Pipeline.fit` does, and end the current stream."""
        super().fit(X, y, **params)
        return self.reset_stream()

    @available_if(lambda self: hasattr(Pipeline(self.steps), "fit_predict"))
    def fit_predict(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, end the current stream, and return the last step's labels."""
        labels = super().fit_predict(X, y, **params)
        self.reset_stream()
        return labels

    @available_if(lambda self: hasattr(Pipeline(self.steps), "fit_transform"))
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit, end the current stream, and return what the last step makes of `X`."""
        rows = super().fit_transform(X, y, **params)
        self.reset_stream()
        return rows

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the next chunk of the current sequence, or from a list of whole sequences. `y` is ignored."""
        long_chunk = LONG_SAMPLES if hasattr(self._active_steps()[0], "sr") else LONG_CHUNK
        output = partial_fit(self, X, partial(learn_sequences, self) if self._is_list(X) else None, long_chunk)
        if hasattr(self.steps[-1][1], "predict"):
            self._labels = output
        return self

    def stream(self, learn: bool = True, lag: int = 0) -> Stream:
        """Open an independent `Stream` through all the steps, whose `push` returns what the last step's does.

        With `learn`, the stream updates the steps. `lag` is the delay, in frames, with which the last step may smooth
        its labels. The stream's `latency` is in rows of the input.
        """
        return ChainedStream(self._active_steps(), check_flag(learn, "learn"), check_integer(lag, "lag", 0))

    def reset_stream(self) -> Self:
        """Make the next `partial_fit` start a new sequence, and keep all that was learned."""
        for name in ("_stream", "_labels"):
            self.__dict__.pop(name, None)
        return self

    @property
    def labels_(self) -> Any:
        return self._labels if hasattr(self, "_labels") else self.steps[-1][1].labels_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        with suppress(AttributeError, TypeError, ValueError):  # bad steps are reported by fit
            tags.input_tags.positive_only = get_tags(self._active_steps()[0]).input_tags.positive_only
        return tags

    def _active_steps(self) -> list[Any]:
        steps = [step for _, step in self.steps if step is not None and step != "passthrough"]
        if not steps:
            raise ValueError(f"steps must hold at least one estimator, got {self.steps!r}.")
        return steps

    def _is_list(self, X: Any) -> bool:
        first = self._active_steps()[0]
        if isinstance(first, SequenceTransformer | StreamingPipeline):
            return first._is_list(X)
        return is_sequence_list(X) or (hasattr(first, "sr") and is_recording_list(X))

    def _to_state(self) -> State:
        return State({"labels": self._labels} if hasattr(self, "_labels") else {}, {})

    def _from_state(self, fitted: Fields, resume: Fields) -> None:
        self._labels = fitted["labels"]
