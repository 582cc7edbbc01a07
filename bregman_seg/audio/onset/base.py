"""The base of transformers that turn audio, in arrays or files, into a surprise signal."""

from copy import deepcopy
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from bregman_seg.audio.onset.reading import Source, as_list
from bregman_seg.io.audio.pcm import BLOCK_SAMPLES
from bregman_seg.pipeline import SequenceTransformer
from bregman_seg.rollback import all_or_nothing
from bregman_seg.samples import is_path, is_recording_list
from bregman_seg.stream import Stream


class SurpriseTransformer(SequenceTransformer):
    """A `SequenceTransformer` whose sequences are recordings, and whose one output column is the surprise."""

    # With routing on, Pipeline.score always passes sample_weight=None, and fails unless its last step knows the name.
    __metadata_request__score: ClassVar = {"sample_weight": None}
    sr: Any

    def set_params(self, **params: Any) -> Self:
        """Set parameters. After a change of `sr`, the next `partial_fit` starts a new recording."""
        if not np.array_equal(params.get("sr", self.sr), self.sr):
            self.reset_stream()
        return super().set_params(**params)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the next chunk of the current recording, or from whole, separate recordings.

        Parameters
        ----------
        X : array of shape (n_samples,) or (n_samples, n_channels), path, or list of them
            An array continues the recording until `reset_stream`. A path, and each item of a list, is a whole one.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        whole = is_path(X) or is_recording_list(X)
        if not whole and np.size(X) <= BLOCK_SAMPLES:
            return super().partial_fit(X)
        with all_or_nothing(self):
            # Long work may be interrupted or meet a bad file, so it is done on copies of what a stream changes.
            learned = {name: value for name, value in vars(self).items() if "_" in (name[0], name[-1])}
            self.__dict__.update(deepcopy(learned, {id(self): self}))
            if not whole:
                return super().partial_fit(X)
            for audio in as_list(X):
                with self._source().open(audio, "Learning") as (sr, blocks):
                    stream = self._learning_stream(sr)
                    for block in blocks:
                        stream.push(block)
                    stream.flush()
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the name of the one column of `transform`, ``surprise``."""
        return np.array(["surprise"], dtype=object)

    def _is_list(self, X: Any) -> bool:
        return is_recording_list(X)

    def _unindexed(self, X: Any) -> Any:
        return X.to_numpy() if hasattr(X, "to_numpy") else X

    def _learns(self) -> bool:
        raise NotImplementedError

    def _source(self) -> Source:
        raise NotImplementedError

    def _learning_stream(self, sr: float) -> Stream:
        """Open a learning stream for blocks whose channel is already chosen."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self._learns()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
