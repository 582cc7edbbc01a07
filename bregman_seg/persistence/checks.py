"""What the parts of a loaded estimator must satisfy. Parts are checked from the inside out.

Parameters are not checked here: as everywhere, the method that uses one checks it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from bregman_seg.parameters import check_number
from bregman_seg.persistence import learned
from bregman_seg.persistence.names import name_of
from bregman_seg.persistence.rules import require, require_array, require_count


def check_part(part: Any) -> Any:
    """Return a record or estimator, if it is consistent."""
    state = vars(part) if isinstance(part, BaseEstimator) else {}
    if "n_features_in_" in state:
        require_count(part.n_features_in_, "n_features_in_", 1, 2**31)
    if "feature_names_in_" in state:
        names = require_array(part.feature_names_in_, "feature_names_in_", (part.n_features_in_,), kinds="O")
        require(all(isinstance(name, str) for name in names), "feature_names_in_ must hold text")
    if check := CHECKS.get(name_of(type(part))):
        check(part)
    return part


def _is_fitted(estimator: Any) -> bool:
    return any(name.endswith("_") or name == "_learner" for name in vars(estimator))


def _pipeline(pipeline: Pipeline) -> None:
    require(pipeline.memory is None, "a pipeline names a cache")
    width = None
    for name, step in pipeline.steps:
        if step is None or step == "passthrough":
            continue
        require(isinstance(name, str) and isinstance(step, BaseEstimator), "a pipeline's step is not an estimator")
        expected = getattr(step, "n_features_in_", None)
        require(None in (width, expected) or width == expected, f"step {name!r} does not fit the one before it")
        known = expected is not None and hasattr(step, "get_feature_names_out") and step is not pipeline.steps[-1][1]
        width = len(step.get_feature_names_out()) if known and not hasattr(step, "predict") else None


def _framewise(framewise: Any) -> None:
    inner = vars(framewise).get("estimator_", framewise.estimator)
    require(isinstance(inner, BaseEstimator), "Framewise must hold an estimator")


def _normalizer(normalizer: Any) -> None:
    if not _is_fitted(normalizer):
        return
    check_number(normalizer.level_, "level_")
    check_number(normalizer.level_sum_, "level_sum_")
    require_count(normalizer.n_frames_seen_, "n_frames_seen_", 1)
    width = normalizer.n_features_in_
    if "noise_" in vars(normalizer):
        require_array(normalizer.noise_, "noise_", (width,), low=0)
    if "noise_sample_" in vars(normalizer):
        require_array(normalizer.noise_sample_, "noise_sample_", (None, width), low=0)
        require_count(normalizer.noise_stride_, "noise_stride_", 1)


def _surprise(surprise: Any) -> None:
    if not _is_fitted(surprise):
        return
    from bregman_seg.onset.densities import untrained

    surprise._check_parameters()
    _rate(surprise.sr_)
    require_count(surprise.n_updates_, "n_updates_", 0, 2**32 - 1)
    found, expected = surprise._density().components, untrained(surprise.method, surprise.frame_length).components
    require(len(found) == len(expected), "past_components_ does not fit the method")
    for components, blank in zip(found, expected, strict=True):
        require_array(components, "components_", blank.shape, low=-1e100, high=1e100)
        require(np.linalg.slogdet(components)[0] != 0, "components_ is singular")


def _detector(detector: Any) -> None:
    if not _is_fitted(detector):
        return
    _rate(detector.sr_)
    require(name_of(type(detector.surprise_)) == "ICASurprise", "surprise_ must be an ICASurprise")
    require(detector.hmm_ is None or detector.hmm_.means_.ndim == 2, "hmm_ must be a fitted model")


def _rate(sr: Any) -> None:
    if sr is not None:
        check_number(sr, "sr_", 1, 1e9)


def _probabilistic(estimator: Any) -> None:
    if _is_fitted(estimator):
        learned.check_estimator(estimator)


CHECKS: dict[str | None, Callable[[Any], None]] = {
    "emissions": learned.check_emissions,
    **dict.fromkeys(("independent", "markov", "semi_markov"), learned.check_chain),
    "model": learned.check_model,
    "learner": learned.check_learner,
    **dict.fromkeys(("BregmanMixture", "BregmanHMM", "BregmanHSMM", "OnlineHMM", "OnlineHSMM"), _probabilistic),
    **dict.fromkeys(("Pipeline", "StreamingPipeline"), _pipeline),
    "Framewise": _framewise,
    "SpectrumNormalizer": _normalizer,
    "ICASurprise": _surprise,
    "ICASurpriseOnset": _detector,
}
