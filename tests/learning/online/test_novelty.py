import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.signal import lfilter

from bregman_seg.emissions import Points, get_divergence
from bregman_seg.learning.online import novelty
from tests.small_models import emissions_for

NOISE, CENTRE, SIZES = np.random.default_rng(0).normal(size=(256, 4)), np.zeros((1, 4)), np.array([200.0])
ROWS = np.arange(256)[:, None]


def points(X):
    return Points(get_divergence("squared_euclidean"), X)


def test_runs_double_in_length_and_overlap_by_half():
    starts, stops = novelty.half_overlapping_runs(9, 4)
    assert np.c_[starts, stops].tolist() == [[5, 9], [3, 7], [1, 5], [1, 9]]
    assert novelty.sums_over(np.arange(9), starts, stops).tolist() == [26, 18, 10, 36]


@pytest.mark.parametrize(("n_shifted", "expected"), [(0, None), (1, None), (12, list(range(244, 256)))])
def test_a_shifted_run_is_novel_but_noise_and_an_outlier_are_not(n_shifted, expected):
    birth = novelty.novel_run(points(NOISE + 8 * (256 - n_shifted <= ROWS)), CENTRE, SIZES, 24)
    assert (birth and birth.rows.tolist()) == expected


def test_a_run_with_another_variance_is_unlikely():
    emissions = emissions_for(NOISE, 1, "gaussian_diag", means=CENTRE, covariances=np.ones((1, 4)))
    assert novelty.unlikely_run(emissions, NOISE, SIZES, 24, 4.0) is None
    birth = novelty.unlikely_run(emissions, NOISE * np.where(ROWS < 232, 1, 4), SIZES, 24, 4.0)
    assert birth.rows.tolist() == list(range(232, 256))


def test_two_groups_in_no_order_are_split_and_one_cloud_only_by_force():
    second, rng = np.random.default_rng(1).permutation(256) % 2, np.random.RandomState(0)
    birth = novelty.hidden_pair(points(NOISE + 6 * second[:, None]), CENTRE, rng)
    assert_array_equal(birth.rows, np.flatnonzero(second != second[0]))
    assert_array_equal(birth.kept, np.flatnonzero(second == second[0]))
    assert novelty.hidden_pair(points(NOISE), CENTRE, rng) is None
    assert novelty.hidden_pair(points(NOISE), CENTRE, rng, force=True) is not None


def test_overlapping_levels_are_split_and_autoregressive_noise_is_not():
    rng = np.random.RandomState(0)
    assert novelty.hidden_pair(points(NOISE[:, :1] + 2 * (ROWS // 128)), CENTRE[:, :1], rng) is not None
    assert novelty.hidden_pair(points(lfilter([1], [1, -0.6], NOISE[:, :1], axis=0)), CENTRE[:, :1], rng) is None


def test_points_are_shuffled_if_they_change_centre_as_often_as_by_chance():
    X, centres = NOISE + 8 * (ROWS // 16 % 2), np.vstack([CENTRE, CENTRE + 8])
    assert not novelty.is_shuffled(points(X), centres)
    assert novelty.is_shuffled(points(np.random.default_rng(0).permutation(X)), centres)
