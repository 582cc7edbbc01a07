import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from scipy import stats

from bregman_seg.kernels.surprise import decaying_peak, excess_surprise, predict_scales


@pytest.mark.parametrize("context", [1, 5])
def test_a_scale_is_the_largest_of_three_predictions(context):
    magnitude = np.random.default_rng(0).lognormal(0, 2, (30, 13))
    past = sliding_window_view(magnitude[:-1], context, axis=0)
    last = past[..., -1]
    neighbours = np.pad(np.maximum(last[:, :-2], last[:, 2:]), ((0, 0), (1, 1)))
    expected = np.max([last, 0.5 * neighbours, 0.9 * past.mean(axis=2)], axis=0)
    assert_allclose(predict_scales(magnitude, context, 0.5, 0.9), expected)


@pytest.mark.parametrize("n_bands", [1, 8, 139])
def test_surprise_is_the_excess_over_an_ordinary_cauchy_variable(n_bands):
    magnitude, scale = np.random.default_rng(0).lognormal([[[6]], [[0]]], 3, (2, 20, n_bands))
    floor = np.linspace(0, 1, 20)
    ratio = (magnitude + floor[:, None]) / (scale + floor[:, None])
    expected = np.maximum(stats.cauchy.logpdf(1.1) - stats.cauchy.logpdf(ratio), 0).sum(axis=1)
    expected[0] = 0  # a frame with no floor is digital silence
    assert_allclose(excess_surprise(magnitude, scale, floor, 1.1), expected)


def test_a_peak_decays_until_the_level_passes_it():
    assert decaying_peak(np.array([1.0, 8, 1, 3]), 4, 0.5).tolist() == [2, 8, 4, 3]
