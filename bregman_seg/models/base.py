"""What every model shares with scikit-learn: tags, output names and a ``transform`` that takes lists."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bregman_seg.emissions import FAMILIES
from bregman_seg.models.inputs import is_list
from bregman_seg.models.streaming import StreamingMixin


def next_lineage(before: Any) -> int:
    """Return the number by which open streams tell a new fit from the learner `before` it, which may be None."""
    return 0 if before is None else before.lineage + 1


class _OneSequence(TransformerMixin, BaseEstimator):
    """The `transform` that scikit-learn wraps for ``set_output``, which cannot hold a list."""

    def transform(self, X: Any, *, lengths: Any = None) -> Any:
        return self._transform(X, lengths)

    @abstractmethod
    def _transform(self, X: Any, lengths: Any) -> Any: ...


class SequenceModel(StreamingMixin, _OneSequence, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """An estimator of one sequence, a list of them, or a stream, with a column of output for each state."""

    # With routing on, Pipeline.score always passes sample_weight=None, and fails unless its last step knows the name.
    __metadata_request__score: ClassVar = {"sample_weight": None}
    divergence: Any

    def transform(self, X: Any, *, lengths: Any = None) -> Any:
        """Return a column for each state: its smoothed probability or, for k-means, its divergence.

        Parameters
        ----------
        X : array of shape (n_frames, n_features), or a list of them
            One sequence or several.
        lengths : list of int, optional
            The lengths of sequences that are stacked in `X`.

        Returns
        -------
        ndarray of shape (n_frames, n_states), or a list of them
        """
        return self._transform(X, lengths) if is_list(X) else super().transform(X, lengths=lengths)

    def fit_transform(self, X: Any, y: Any = None, *, lengths: Any = None, **params: Any) -> Any:
        """Fit, and return what `transform` makes of the same sequences."""
        return self.fit(X, y, lengths=lengths, **params).transform(X, lengths=lengths)

    def fit_predict(self, X: Any, y: Any = None, *, lengths: Any = None, **params: Any) -> Any:
        """Fit, and return ``labels_``."""
        return self.fit(X, y, lengths=lengths, **params).labels_

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns that `transform` gives."""
        check_is_fitted(self)
        if input_features is not None:
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to number of features ({self.n_features_in_}), "
                    f"got {len(input_features)}."
                )
            if not np.array_equal(input_features, getattr(self, "feature_names_in_", input_features)):
                raise ValueError("input_features is not equal to feature_names_in_.")
        return np.array([f"{type(self).__name__.lower()}{k}" for k in range(self._n_features_out)], dtype=object)

    @property
    @abstractmethod
    def _n_features_out(self) -> int: ...

    def __sklearn_is_fitted__(self) -> bool:
        return "_learner" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        family = FAMILIES.get(self.divergence) if isinstance(self.divergence, str) else self.divergence
        tags.input_tags.positive_only = getattr(family, "positive_only", False)
        tags.input_tags.allow_nan = getattr(self, "allow_missing", False) is True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
