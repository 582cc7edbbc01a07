"""`partial_fit` for estimators of audio, which also take whole recordings by their paths."""

from copy import deepcopy
from typing import Any, Self

import numpy as np

from ..io.audio import BLOCK_SAMPLES
from ..parameters import all_or_nothing
from ..pipeline.rows import OwnStreamMixin
from ..samples import is_path, is_recording_list
from ..stream import Stream
from .reading import Source, as_list


class AudioFeedMixin(OwnStreamMixin):
    """For an estimator with ``_source()`` and ``_learning_stream(sr)``."""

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
            vars(self).update(deepcopy(learned, {id(self): self}))
            if not whole:
                return super().partial_fit(X)
            for audio in as_list(X):
                with self._source().open(audio, "Learning") as (sr, blocks):
                    stream = self._learning_stream(sr)
                    for block in blocks:
                        stream.push(block)
                    stream.flush()
        return self

    def _is_list(self, X: Any) -> bool:
        return is_recording_list(X)

    def _source(self) -> Source:
        raise NotImplementedError

    def _learning_stream(self, sr: float) -> Stream:
        """Open a learning stream for blocks whose channel is already chosen."""
        raise NotImplementedError
