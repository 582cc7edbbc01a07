"""What the parts of a loaded estimator must satisfy. Parts are checked from the inside out.

Parameters are not checked here: as everywhere, the method that uses one checks it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from bregman_seg.features.normalizer import GLITCH_FRAMES
from bregman_seg.models.settings import MAX_LAG
from bregman_seg.parameters import check_number
from bregman_seg.persistence import centres, learned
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
    blank = isinstance(part, BaseEstimator) and not isinstance(part, Pipeline) and not _is_fitted(part)
    if not blank and (check := CHECKS.get(name_of(type(part)))):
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
    require(isinstance(framewise.estimator_, BaseEstimator), "Framewise must hold an estimator")


def _change_detector(detector: Any) -> None:
    criterion = detector._learner
    require(name_of(type(criterion)) == "criterion" and detector.n_features_in_, "it holds no test")
    check_number(criterion.threshold, "threshold")
    require_count(criterion.window, "window", 2, MAX_LAG)


def _normalizer(normalizer: Any) -> None:
    check_number(normalizer.level_, "level_")
    check_number(normalizer.level_sum_, "level_sum_")
    require_array(normalizer.loudest_, "loudest_", (GLITCH_FRAMES + 1,), low=0)
    require_count(normalizer.n_frames_seen_, "n_frames_seen_", 1)
    width = normalizer.n_features_in_
    if "noise_" in vars(normalizer):
        require_array(normalizer.noise_, "noise_", (width,), low=0)
    if "noise_sample_" in vars(normalizer):
        require_array(normalizer.noise_sample_, "noise_sample_", (None, width), low=0)
        require_count(normalizer.noise_stride_, "noise_stride_", 1)


def _surprise(surprise: Any) -> None:
    from bregman_seg.audio.onset.densities import untrained  # saving a Segmenter need not load the onset package

    surprise._check_parameters()
    _rate(surprise.sr_)
    require_count(surprise.n_updates_, "n_updates_", 0, 2**32 - 1)
    found, expected = surprise._density().components, untrained(surprise.method, surprise.frame_length).components
    require(len(found) == len(expected), "past_components_ does not fit the method")
    for components, blank in zip(found, expected, strict=True):
        require_array(components, "components_", blank.shape, low=-1e100, high=1e100)
        require(np.linalg.slogdet(components)[0] != 0, "components_ is singular")


def _detector(detector: Any) -> None:
    _rate(detector.sr_)
    require(name_of(type(detector.surprise_)) == "ICASurprise", "surprise_ must be an ICASurprise")
    if detector.hmm_ is not None:
        shape = detector._fitted_as["n_states"], detector._fitted_as["n_delays"]
        require(detector.hmm_.means_.shape == shape, "hmm_ is not the model that was fitted")


def _segmenter(segmenter: Any) -> None:
    stft, normalizer, model = steps = [step for _, step in segmenter.pipeline_.steps]
    kinds = [name_of(type(step)) for step in (segmenter.pipeline_, *steps)]
    audio = kinds[:3] == ["StreamingPipeline", "STFT", "SpectrumNormalizer"]
    require(audio and kinds[3] in ("BregmanHSMM", "OnlineHSMM"), "pipeline_ is not a Segmenter's")
    require(stft.sr == check_number(segmenter.sr_, "sr_", 1), "sr_ is not the sample rate of the STFT")
    names = segmenter.marked_names_
    require(isinstance(names, list) and all(isinstance(name, int | str) for name in names), "marked_names_ is invalid")
    if _is_fitted(model):
        require(_is_fitted(normalizer) and len(names) <= model.n_states_, "pipeline_ is only partly fitted")


def _rate(sr: Any) -> None:
    if sr is not None:
        check_number(sr, "sr_", 1, 1e9)


CHECKS: dict[str | None, Callable[[Any], None]] = {
    "emissions": learned.check_emissions,
    **dict.fromkeys(("independent", "markov", "semi_markov"), learned.check_chain),
    "centres": centres.check_centres,
    **dict.fromkeys(("BregmanKMeans", "StickyKMeans"), centres.check_estimator),
    "model": learned.check_model,
    "learner": learned.check_learner,
    **dict.fromkeys(
        ("BregmanMixture", "BregmanHMM", "BregmanHSMM", "OnlineHMM", "OnlineHSMM"), learned.check_estimator
    ),
    **dict.fromkeys(("Pipeline", "StreamingPipeline"), _pipeline),
    "BregmanChangeDetector": _change_detector,
    "Framewise": _framewise,
    "Segmenter": _segmenter,
    "SpectrumNormalizer": _normalizer,
    "ICASurprise": _surprise,
    "ICASurpriseOnset": _detector,
}
