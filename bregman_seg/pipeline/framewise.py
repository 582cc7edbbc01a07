"""Lets any scikit-learn estimator take lists of sequences, and streams."""

from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from functools import partial
from operator import length_hint
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone, is_classifier, is_regressor
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from bregman_seg.parameters import check_flag, check_integer
from bregman_seg.pipeline.framewise_stream import UPDATE_INTERVAL, FramewiseStream, is_fitted
from bregman_seg.pipeline.rows import learn_sequences
from bregman_seg.rollback import LONG_CHUNK, all_or_nothing, partial_fit, rollback
from bregman_seg.sequences import is_sequence_list
from bregman_seg.state import Fields, State, attributes
from bregman_seg.stream import Stream

_PASSED_ON = (
    "fit", "partial_fit", "transform", "inverse_transform", "predict", "predict_proba", "decision_function", "score"
)  # fmt: skip


def _stack(X: Any) -> Any:
    """Stack a list of sequences in one array, or in one DataFrame if they are DataFrames."""
    if hasattr(X[0], "iloc"):
        import pandas

        return pandas.concat(X)
    return np.concatenate(X)


def _is_per_sequence(value: Any, X: Any) -> bool:
    """Whether `value` holds, for each sequence in the list `X`, one entry for each frame."""
    is_list = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)
    return is_list and len(value) == len(X) and all(np.shape(a)[:1] == (len(b),) for a, b in zip(value, X, strict=True))


def _stacked(params: dict[str, Any], X: Any) -> dict[str, Any]:
    """Return `params`, in which each value that has an array for each sequence of `X` is stacked."""
    if not is_sequence_list(X):
        return params
    return {name: np.concatenate(value) if _is_per_sequence(value, X) else value for name, value in params.items()}


def _wraps(method: str) -> Any:
    return available_if(lambda self: hasattr(self.estimator, method))


@dataclass(eq=False, repr=False)
class Framewise(MetaEstimatorMixin, BaseEstimator):
    """Apply a scikit-learn estimator to every frame of a sequence, a list of sequences, or a stream.

    In each method, `X` has the shape (n_frames, n_features), and `y` has a target for each frame if the estimator needs
    one. Other arguments, such as ``sample_weight``, are passed to the estimator. With scikit-learn's metadata routing
    switched on, the estimator must ask for them, as in ``Framewise(scaler.set_fit_request(sample_weight=True))``.
    If `X` is a list of sequences, any argument with a value for each frame may be a list of arrays too.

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
    n_features_in_, feature_names_in_, classes_
        Those of `estimator_`, where it has them.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.preprocessing import StandardScaler
    >>> from bregman_seg import Framewise
    >>> Framewise(StandardScaler()).fit_transform([np.zeros((1, 1)), np.ones((1, 1))])
    [array([[-1.]]), array([[1.]])]
    """

    # The wrapped estimator decides whether it wants these two. Pipeline.score, however, may pass sample_weight=None,
    # and fails unless its last step knows the name.
    __metadata_request__partial_fit: ClassVar = {"classes": UNUSED}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    estimator: Any
    _: KW_ONLY
    update_interval: int = UPDATE_INTERVAL

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Fit a clone of the estimator to all frames of one sequence or a list of them."""
        return self._fit(X, y, self._route("fit", params)["fit"])

    @_wraps("partial_fit")
    def partial_fit(self, X: Any, y: Any = None, classes: Any = None, **params: Any) -> Self:
        """Learn from the next chunk, or from a list of whole sequences.

        If the estimator needs targets, or there are `params` for it, it learns from all of `X` as one batch. A
        classifier needs the list of all `classes` in its first call.
        """
        params = self._route("partial_fit", params)["partial_fit"]
        if is_classifier(self.estimator) or is_regressor(self.estimator) or params:
            params = _stacked(params, X) | ({} if classes is None else {"classes": classes})
            is_long = is_sequence_list(X) or length_hint(X) > LONG_CHUNK
            with rollback(self) if is_long else all_or_nothing(self):
                self._start().partial_fit(*self._frames(X, y), **params)
        else:
            partial_fit(self, X, partial(learn_sequences, self) if is_sequence_list(X) else None)
        return self

    def reset_stream(self) -> Self:
        """Make the next `partial_fit` start a new sequence, and keep all that was learned."""
        self.__dict__.pop("_stream", None)
        return self

    def stream(self, learn: bool = True, lag: int = 0) -> Stream:
        """Open an independent `Stream`, whose `push` returns transformed rows, or else predictions.

        With `learn`, the stream updates the estimator. `lag` is the delay, in frames, that the caller can afford; none
        is needed.
        """
        check_integer(lag, "lag", 0)
        interval = check_integer(self.update_interval, "update_interval", 1)
        with all_or_nothing(self):
            return FramewiseStream(self._start(), check_flag(learn, "learn"), interval)

    @_wraps("transform")
    def transform(self, X: Any, **params: Any) -> Any:
        """Transform the frames of one sequence or a list of them."""
        return self._map("transform", X, params)

    @_wraps("transform")
    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fit to one sequence or a list of them, and transform it."""
        routed = self._route("fit_transform", params)
        return self._fit(X, y, routed["fit"])._apply("transform", X, routed.get("transform", {}))

    @_wraps("inverse_transform")
    def inverse_transform(self, X: Any, **params: Any) -> Any:
        """Undo `transform` for one sequence or a list of them."""
        return self._map("inverse_transform", X, params)

    @_wraps("predict")
    def predict(self, X: Any, **params: Any) -> Any:
        """Predict for each frame of one sequence or a list of them."""
        return self._map("predict", X, params)

    @_wraps("predict_proba")
    def predict_proba(self, X: Any, **params: Any) -> Any:
        """Give class probabilities for each frame of one sequence or a list of them."""
        return self._map("predict_proba", X, params)

    @_wraps("decision_function")
    def decision_function(self, X: Any, **params: Any) -> Any:
        """Give the decision function for each frame of one sequence or a list of them."""
        return self._map("decision_function", X, params)

    @_wraps("score")
    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> float:
        """Return the estimator's score over all frames; `sample_weight` has a weight for each of those."""
        check_is_fitted(self)
        params = self._route("score", params | {"sample_weight": sample_weight})["score"]
        return self.estimator_.score(*self._frames(X, y), **_stacked(params, X))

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
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.estimator_.feature_names_in_

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the router that passes metadata to each method of the estimator from the one of the same name."""
        mapping = MethodMapping().add(caller="fit_transform", callee="fit")
        mapping.add(caller="fit_transform", callee="transform")
        for method in _PASSED_ON:
            mapping.add(caller=method, callee=method)
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def _route(self, method: str, params: dict[str, Any]) -> Any:
        """Return the arguments for each of the estimator's methods that `method` calls."""
        params = {name: value for name, value in params.items() if value is not None or name != "sample_weight"}
        if get_config()["enable_metadata_routing"] and params:
            return process_routing(self, method, **params).estimator
        return {"fit" if method == "fit_transform" else method: params}

    def _fit(self, X: Any, y: Any, params: dict[str, Any]) -> Self:
        check_integer(self.update_interval, "update_interval", 1)
        self.estimator_ = clone(self.estimator).fit(*self._frames(X, y), **_stacked(params, X))
        return self.reset_stream()

    def _start(self) -> Any:
        if not hasattr(self, "estimator_"):
            self.estimator_ = clone(self.estimator)
        return self.estimator_

    def _frames(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Stack lists of sequences, and their targets if the estimator needs any."""
        if not is_sequence_list(X):
            return X, y
        if y is None or not get_tags(self.estimator).target_tags.required:
            return _stack(X), None
        if not _is_per_sequence(list(y), X):
            raise ValueError("y must be a list that holds, for each sequence of X, one target for each frame.")
        return _stack(X), np.concatenate(y)

    def _map(self, method: str, X: Any, params: dict[str, Any]) -> Any:
        return self._apply(method, X, self._route(method, params)[method])

    def _apply(self, method: str, X: Any, params: dict[str, Any]) -> Any:
        check_is_fitted(self)
        apply = getattr(self.estimator_, method)
        if not is_sequence_list(X):
            return apply(X, **params)
        split = {name: value for name, value in params.items() if _is_per_sequence(value, X)}
        return [
            apply(sequence, **params | {name: value[index] for name, value in split.items()})
            for index, sequence in enumerate(X)
        ]

    def _to_state(self) -> State:
        return State(attributes(self, "estimator"), {})

    def _from_state(self, fitted: Fields, resume: Fields) -> None:
        self.estimator_ = fitted.instance("estimator", BaseEstimator)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_") and is_fitted(self.estimator_)

    def __sklearn_tags__(self) -> Tags:
        tags = deepcopy(get_tags(self.estimator))
        tags.array_api_support = False
        tags.requires_fit = True
        return tags
