"""The base of transformers that turn audio, in arrays or files, into a surprise signal."""

from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from bregman_seg.audio.onset.frames import FRAME_RATE
from bregman_seg.audio.recordings import AudioInput, OpenAudio, as_list
from bregman_seg.io.audio.pcm import BLOCK_SAMPLES
from bregman_seg.io.audio.reader import MAX_SR
from bregman_seg.parameters import check_number
from bregman_seg.pipeline import SequenceTransformer
from bregman_seg.rollback import partial_fit
from bregman_seg.samples import is_path, is_recording_list
from bregman_seg.segmenting.progress import Report

LOUDEST = 1e30  # spectra are summed in float32


def check_rate(sr: Any, name: str = "sr") -> float:
    """Return `sr` if it puts at least one sample in a hop."""
    return check_number(sr, name, FRAME_RATE, MAX_SR)


def check_loudness(samples: np.ndarray, name: str = "") -> np.ndarray:
    """Return `samples` if their spectra cannot overflow."""
    if (peak := max(samples.max(), -samples.min())) > LOUDEST:
        raise ValueError(f"{name}Audio reaches {peak:g}, past the limit of {LOUDEST:g}: scale it down.")
    return samples


class SurpriseTransformer(SequenceTransformer):
    """A `SequenceTransformer` whose sequences are recordings, and whose one output column is the surprise.

    A subclass supplies ``_learns()``, whether it needs a fit; ``_rate()``, the sample rate of arrays; and
    ``_learning_stream(sr)``, a stream for blocks whose channel is already chosen.
    """

    # With routing on, Pipeline.score always passes sample_weight=None, and fails unless its last step knows the name.
    __metadata_request__score: ClassVar = {"sample_weight": None}
    sr: Any
    channel: Any

    def set_params(self, **params: Any) -> Self:
        """Set parameters. After a change of `sr`, the next `partial_fit` starts a new recording."""
        if not np.array_equal(params.get("sr", self.sr), self.sr):
            self.reset_stream()
        return super().set_params(**params)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the next chunk of the current recording, or from whole, separate recordings. `y` is ignored.

        An array continues the recording until `reset_stream`. A path, and each item of a list, is a whole recording.
        """
        if is_path(X) or is_recording_list(X):
            partial_fit(self, X, self._learn_recordings)
        else:  # the samples of all channels count towards a long chunk
            partial_fit(self, X, long_chunk=0 if np.size(X) > BLOCK_SAMPLES else BLOCK_SAMPLES)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of the one column of `transform`, ``surprise``."""
        return np.array(["surprise"], dtype=object)

    def _read(self, recordings: list[Any], sr: float | None, report: Report | None = None) -> Iterator[OpenAudio]:
        """Open each recording in turn, and check it against the limits of onset detection."""
        for audio in recordings:
            name = f"{audio}: " if is_path(audio) else ""
            with AudioInput(audio, sr, self.channel).open(report) as (rate, n_channels, blocks):
                checked = map(partial(check_loudness, name=name), blocks)
                yield OpenAudio(check_rate(rate, f"{name}sr"), n_channels, checked)

    def _learn_recordings(self, X: Any) -> None:
        for sr, _, blocks in self._read(as_list(X), self._rate()):
            stream = self._learning_stream(sr)
            for block in blocks:
                stream.push(block)
            stream.flush()

    def _is_list(self, X: Any) -> bool:
        return is_recording_list(X)

    def _unindexed(self, X: Any) -> Any:
        return X.to_numpy() if hasattr(X, "to_numpy") else X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self._learns()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
