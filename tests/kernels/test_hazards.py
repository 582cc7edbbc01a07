import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bregman_seg.kernels.hazards import family_hazards, fit_family, log_likelihood


def law(mean, dispersion):
    return stats.nbinom(1 / dispersion, 1 / (1 + mean * dispersion)) if dispersion else stats.poisson(mean)


def expected_counts(mean, dispersion, n_ages=150):
    """How many of 10,000 segments end, and go on, at each age."""
    ages = np.arange(n_ages)
    return 1e4 * np.array([law(mean, dispersion).pmf(ages), law(mean, dispersion).sf(ages)])


@pytest.mark.parametrize("dispersion", [0, 0.1, 1])
@pytest.mark.parametrize("mean", [0.5, 12, 90])
def test_a_hazard_is_the_chance_of_ending_given_survival(mean, dispersion):
    ages, expected = np.arange(40), law(mean, dispersion)
    assert_allclose(family_hazards(mean, dispersion, 40), expected.pmf(ages) / expected.sf(ages - 1), rtol=1e-9)


def test_the_likelihood_of_counts_is_that_of_the_durations():
    last_ages, ages = np.array([0, 3, 3, 9, 20])[:, None], np.arange(25)
    counts = np.array([(last_ages == ages).sum(axis=0), (last_ages > ages).sum(axis=0)], float)
    assert_allclose(log_likelihood(family_hazards(6, 0.4, 25), counts), law(6, 0.4).logpmf(last_ages).sum())


@pytest.mark.parametrize(("dispersion", "learn_dispersion"), [(0.9, True), (0.2, False)])
def test_fitting_raises_the_likelihood_until_it_finds_the_law(dispersion, learn_dispersion):
    counts, fitted, likelihoods = expected_counts(15, 0.2), (3, dispersion), []
    for _ in range(6):
        likelihoods.append(log_likelihood(family_hazards(*fitted, 150), counts))
        fitted = fit_family(counts, *fitted, learn_dispersion, 1000)
    assert np.diff(likelihoods).min() > -1e-6
    assert_allclose(fitted, (15, 0.2), rtol=1e-3)


def test_the_fitted_mean_stops_at_the_longest_allowed():
    assert fit_family(expected_counts(15, 0.2), 8, 0.2, False, 10) == pytest.approx((10, 0.2))
