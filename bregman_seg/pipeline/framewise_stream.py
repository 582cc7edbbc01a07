"""A stream of rows through any scikit-learn estimator."""

from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import check_is_fitted

from bregman_seg.pipeline.rows import FLOATS, join, named
from bregman_seg.sequences import is_empty
from bregman_seg.stream import Stream

UPDATE_INTERVAL = 32


def is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


class FramewiseStream(Stream):
    """Passes rows through a scikit-learn estimator, which learns from them in batches that ignore the chunks.

    An unfitted estimator gets the smallest batch that it accepts, and later batches double up to `update_interval`.
    """

    def __init__(self, estimator: Any, learn: bool, update_interval: int = UPDATE_INTERVAL) -> None:
        supervised = is_classifier(estimator) or is_regressor(estimator)
        self.estimator = estimator if learn else deepcopy(estimator)  # other streams may go on learning
        self.learn = learn and hasattr(estimator, "partial_fit") and not supervised
        self.update_interval = update_interval
        self.is_fitted = is_fitted(estimator)
        if not (self.is_fitted or self.learn):
            raise NotFittedError(f"{estimator!r} cannot learn from this stream: fit it first.")
        # Decompositions and clusterers refuse a first batch with fewer rows than they have components.
        sizes = [getattr(estimator, name, None) for name in ("n_components", "n_clusters")]
        self.least_batch = max([1, *(size for size in sizes if isinstance(size, int))])
        if hasattr(estimator, "n_components") and sizes[0] is None:
            self.least_batch = update_interval
        self.batch = max(self.least_batch, update_interval) if self.is_fitted else self.least_batch
        self.latency = 0 if self.is_fitted else self.least_batch - 1
        self.pending = np.empty((0, 0))
        self.names: Any = getattr(estimator, "feature_names_in_", None)
        self.output_names: Any = None  # those of the latest output, if the estimator gives DataFrames

    def _push(self, chunk: Any) -> np.ndarray:
        if is_empty(chunk):
            return self._nothing()
        finite = "allow-nan" if get_tags(self.estimator).input_tags.allow_nan else True
        rows = check_array(chunk, dtype=FLOATS, input_name="X", ensure_all_finite=finite)
        expected = getattr(self.estimator, "n_features_in_", self.pending.shape[1] or rows.shape[1])
        if rows.shape[1] != expected:
            raise ValueError(
                f"X has {rows.shape[1]} features, but Framewise is expecting {expected} features as input."
            )
        self._check_names(chunk)
        if not self.learn:
            return self._apply(rows)
        outputs = []
        while len(rows):
            part, rows = np.split(rows, [self.batch - len(self.pending)])
            if self.is_fitted:
                outputs.append(self._apply(part))
            self.pending = join([self.pending, part.copy()])
            if len(self.pending) == self.batch:
                outputs.append(self._update())
        return join([self._nothing(), *outputs])

    def _flush(self) -> np.ndarray:
        return self._update() if len(self.pending) else self._nothing()

    def _update(self) -> np.ndarray:
        """Learn from the pending rows; return their outputs if they had to wait for a first model."""
        # The copy leaves the old arrays as they were, so that a pipeline can undo the push.
        vars(self.estimator).update(vars(deepcopy(self.estimator).partial_fit(named(self.pending, self.names))))
        held = self._nothing() if self.is_fitted else self._apply(self.pending)
        self.is_fitted, self.pending = True, self.pending[:0]
        self.batch = max(self.least_batch, min(2 * self.batch, self.update_interval))
        return held

    def _apply(self, rows: np.ndarray) -> np.ndarray:
        method = self.estimator.transform if hasattr(self.estimator, "transform") else self.estimator.predict
        output = method(named(rows, self.names))
        self.output_names = getattr(output, "columns", None)
        return np.array(output)

    def _check_names(self, chunk: Any) -> None:
        """Refuse columns other than those that were learned from. A cold estimator learns the first chunk's names."""
        if (columns := getattr(chunk, "columns", None)) is None or not all(isinstance(name, str) for name in columns):
            return
        if self.names is None and not self.is_fitted:
            self.names = list(columns)
        if self.names is not None and list(columns) != list(self.names):
            raise ValueError(f"X has the columns {list(columns)}, but Framewise is expecting {list(self.names)}.")

    def _nothing(self) -> np.ndarray:
        return np.empty((0, 0) if hasattr(self.estimator, "transform") else 0)
