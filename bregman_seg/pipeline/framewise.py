"""Lets any scikit-learn estimator take lists of sequences, and streams."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, check_array, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..parameters import all_or_nothing, check_flag, check_integer
from ..sequences import is_empty, is_sequence_list
from ..stream import Stream
from .rows import FLOATS, OwnStreamMixin, join

UPDATE_INTERVAL = 32


def _is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True


def _stack(X: Any) -> Any:
    """Return the rows of a list of sequences as one, a DataFrame if they are."""
    if hasattr(X[0], "iloc"):
        import pandas

        return pandas.concat(X)
    return np.concatenate(X)


class FramewiseStream(Stream):
    """Rows through a scikit-learn estimator, which learns from them on a fixed grid of the row count."""

    def __init__(self, estimator: Any, learn: bool, update_interval: int = UPDATE_INTERVAL) -> None:
        supervised = is_classifier(estimator) or is_regressor(estimator)
        self.estimator = estimator if learn else deepcopy(estimator)  # other streams may go on learning
        self.learn = learn and hasattr(estimator, "partial_fit") and not supervised
        self.update_interval = update_interval
        self.ready = _is_fitted(estimator)
        if not (self.ready or self.learn):
            raise NotFittedError(f"{estimator!r} cannot learn from this stream: fit it first.")
        # Decompositions and clusterers refuse a first batch with fewer rows than they have components.
        sizes = [getattr(estimator, name, None) for name in ("n_components", "n_clusters")]
        self.first = max([1, *(size for size in sizes if isinstance(size, int))])
        if hasattr(estimator, "n_components") and sizes[0] is None:
            self.first = update_interval
        self.batch = max(self.first, update_interval) if self.ready else self.first
        self.latency = 0 if self.ready else self.first - 1
        self.pending = np.empty((0, 0))

    def _push(self, chunk: Any) -> np.ndarray:
        if is_empty(chunk):
            return self._nothing()
        rows = check_array(chunk, dtype=FLOATS, input_name="X", ensure_all_finite=self._finite())
        expected = getattr(self.estimator, "n_features_in_", self.pending.shape[1] or rows.shape[1])
        if rows.shape[1] != expected:
            raise ValueError(
                f"X has {rows.shape[1]} features, but Framewise is expecting {expected} features as input."
            )
        if not self.learn:
            return self._apply(rows)
        outputs = []
        while len(rows):
            part, rows = np.split(rows, [self.batch - len(self.pending)])
            if self.ready:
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
        vars(self.estimator).update(vars(deepcopy(self.estimator).partial_fit(self._named(self.pending))))
        held = self._nothing() if self.ready else self._apply(self.pending)
        self.ready, self.pending = True, self.pending[:0]
        self.batch = max(self.first, min(2 * self.batch, self.update_interval))
        return held

    def _apply(self, rows: np.ndarray) -> np.ndarray:
        method = self.estimator.transform if hasattr(self.estimator, "transform") else self.estimator.predict
        return np.array(method(self._named(rows)))

    def _named(self, rows: np.ndarray) -> Any:
        if not hasattr(self.estimator, "feature_names_in_"):
            return rows
        import pandas

        return pandas.DataFrame(rows, columns=self.estimator.feature_names_in_)

    def _finite(self) -> bool | str:
        return "allow-nan" if get_tags(self.estimator).input_tags.allow_nan else True

    def _nothing(self) -> np.ndarray:
        return np.empty((0, 0) if hasattr(self.estimator, "transform") else 0)


def _wraps(method: str) -> Any:
    return available_if(lambda self: hasattr(self.estimator, method))


class Framewise(OwnStreamMixin, MetaEstimatorMixin, BaseEstimator):
    """Apply a scikit-learn estimator to every frame of a sequence, a list of sequences, or a stream.

    Parameters
    ----------
    estimator : estimator
        A scaler, decomposition, classifier or any other estimator that treats rows one by one. It is cloned.
    update_interval : int, default=32
        Frames between the updates of an estimator that learns from a stream. A cold stream updates sooner at first.
        An estimator that has no ``partial_fit``, or needs targets, stays as it was fitted.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.preprocessing import StandardScaler
    >>> from bregman_seg import Framewise
    >>> Framewise(StandardScaler()).fit_transform([np.zeros((1, 1)), np.ones((1, 1))])
    [array([[-1.]]), array([[1.]])]
    """

    def __init__(self, estimator: Any, *, update_interval: int = UPDATE_INTERVAL) -> None:
        self.estimator = estimator
        self.update_interval = update_interval

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit a clone of the estimator to all frames.

        Parameters
        ----------
        X : array-like of shape (n_frames, n_features), or a list of them
            The sequences.
        y : array-like of shape (n_frames,), or a list of them, optional
            A target for each frame, if the estimator needs one.
        **params
            Passed to the estimator's ``fit``.

        Returns
        -------
        self
        """
        check_integer(self.update_interval, "update_interval", 1)
        self.estimator_ = clone(self.estimator).fit(*self._frames(X, y), **params)
        return self.reset_stream()

    @_wraps("partial_fit")
    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
        """Learn from the next chunk, or from a list of whole sequences.

        Parameters
        ----------
        X : array-like of shape (n_frames, n_features), or a list of them
            The chunk, or the sequences.
        y : array-like of shape (n_frames,), or a list of them, optional
            A target for each frame, if the estimator needs one; it then learns from the chunk as one batch.
        classes : array-like, optional
            All the classes, for a classifier's first call.

        Returns
        -------
        self
        """
        if not (is_classifier(self.estimator) or is_regressor(self.estimator)):
            return super().partial_fit(X)
        with all_or_nothing(self):
            self._start()
            self.estimator_.partial_fit(*self._frames(X, y), **({} if classes is None else {"classes": classes}))
        return self

    def stream(self, learn: bool = True, lag: int = 0) -> Stream:
        """Open an independent stream, whose `push` returns transformed rows, or else predictions.

        Parameters
        ----------
        learn : bool, default=True
            Whether the stream updates the estimator.
        lag : int, default=0
            Frames of delay that the caller can afford. None is needed.

        Returns
        -------
        Stream
        """
        check_integer(lag, "lag", 0)
        interval = check_integer(self.update_interval, "update_interval", 1)
        with all_or_nothing(self):
            self._start()
            return FramewiseStream(self.estimator_, check_flag(learn, "learn"), interval)

    @_wraps("transform")
    def transform(self, X: Any) -> Any:
        """Transform the frames of one sequence or a list of them."""
        return self._map("transform", X)

    @_wraps("transform")
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit to one sequence or a list of them, and transform it."""
        return self.fit(X, y, **params).transform(X)

    @_wraps("inverse_transform")
    def inverse_transform(self, X: Any) -> Any:
        """Undo `transform` for one sequence or a list of them."""
        return self._map("inverse_transform", X)

    @_wraps("predict")
    def predict(self, X: Any) -> Any:
        """Predict for each frame of one sequence or a list of them."""
        return self._map("predict", X)

    @_wraps("predict_proba")
    def predict_proba(self, X: Any) -> Any:
        """Give class probabilities for each frame of one sequence or a list of them."""
        return self._map("predict_proba", X)

    @_wraps("decision_function")
    def decision_function(self, X: Any) -> Any:
        """Give the decision function for each frame of one sequence or a list of them."""
        return self._map("decision_function", X)

    @_wraps("score")
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the estimator's score over all frames; `sample_weight` has a weight for each of those."""
        check_is_fitted(self)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self.estimator_.score(*self._frames(X, y), **weights)

    @_wraps("get_feature_names_out")
    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the estimator's names for its output columns."""
        check_is_fitted(self)
        return self.estimator_.get_feature_names_out(input_features)

    @_wraps("set_output")
    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container that the estimator returns for each sequence."""
        for estimator in (self.estimator, getattr(self, "estimator_", self.estimator)):
            estimator.set_output(transform=transform)
        return self

    @property
    def n_features_in_(self) -> int:
        """Columns seen in fitting."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """Their names, if they had any."""
        return self.estimator_.feature_names_in_

    @property
    def classes_(self) -> np.ndarray:
        """The classes of a wrapped classifier."""
        return self.estimator_.classes_

    def _start(self) -> None:
        if not hasattr(self, "estimator_"):
            self.estimator_ = clone(self.estimator)

    def _frames(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Stack lists of sequences, and their targets if the estimator needs any."""
        if not is_sequence_list(X):
            return X, y
        if y is None or not get_tags(self.estimator).target_tags.required:
            return _stack(X), None
        if [np.shape(part)[:1] for part in y] != [(len(part),) for part in X]:
            raise ValueError("y must be a list that holds, for each sequence of X, one target for each frame.")
        return _stack(X), np.concatenate(y)

    def _map(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        apply = getattr(self.estimator_, method)
        return [apply(sequence) for sequence in X] if is_sequence_list(X) else apply(X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_") and _is_fitted(self.estimator_)

    def __sklearn_tags__(self) -> Tags:
        tags = deepcopy(get_tags(self.estimator))
        tags.array_api_support = False
        tags.requires_fit = True
        return tags
