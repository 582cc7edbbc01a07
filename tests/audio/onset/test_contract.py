import numpy as np
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

from bregman_seg import ICASurprise, ICASurpriseOnset

ANY_CHANNELS = "columns are channels, of which any number will do"
AUDIO = (
    dict.fromkeys(
        ["check_methods_sample_order_invariance", "check_methods_subset_invariance"], "samples are in time order"
    )
    | dict.fromkeys(["check_fit1d", "check_fit2d_predict1d"], "a 1-D array is mono audio")
    | {"check_n_features_in_after_fitting": ANY_CHANNELS}
)
# This check also expects an error for another number of columns, but only from a transformer that needs a fit.
NEEDS_FIT = AUDIO | {"check_transformer_general": ANY_CHANNELS}


# At 100 Hz a hop is one sample, so there is a row of surprise for each row of the checks' data.
@parametrize_with_checks(
    [
        ICASurprise(100, frame_length=96, max_iter=1),
        ICASurprise(100, method="pca"),
        ICASurpriseOnset(100, frame_length=96, max_iter=1),
        ICASurpriseOnset.fast(100),
    ],
    expected_failed_checks=lambda estimator: NEEDS_FIT if get_tags(estimator).requires_fit else AUDIO,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_pipeline_can_score_it_with_routing_on():
    clicks = np.zeros(16000)
    clicks[[4000, 12000]] = 1
    with config_context(enable_metadata_routing=True):
        assert make_pipeline(ICASurpriseOnset.fast(8000)).fit(clicks).score(clicks, [0.5, 1.5]) == 1


def test_another_sample_rate_starts_a_new_recording():
    noise = np.random.default_rng(0).standard_normal(16000)
    changed, reset = (ICASurprise(8000, random_state=0).partial_fit(noise).set_params(sr=16000) for _ in range(2))
    assert changed.partial_fit(noise).score(noise) == reset.reset_stream().partial_fit(noise).score(noise)
