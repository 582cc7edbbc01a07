from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from bregman_seg.emissions.base import Emissions
from bregman_seg.emissions.linear import LinearEmissions
from bregman_seg.kernels.recursion import LOG_ZERO
from tests.reference import DIVERGENCES, make_frames
from tests.small_models import FREE, emissions_for


def fitted(divergence, **fields):
    X, states = make_frames(divergence, 150)
    blank = emissions_for(X, 3, divergence, **fields)
    return blank.maximise(blank.moments_of(X, states)), X, states


@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_the_m_step_maximises_the_likelihood_plus_the_prior(divergence):
    best, X, states = fitted(divergence, prior_strength=5.0)

    def objective(emissions):
        return emissions.scores(X)[np.arange(len(X)), states].sum() + emissions.log_prior()

    nudges = 1e-3 * np.random.default_rng(0).normal(size=best.means.shape)
    for sign in (-1, 1):
        others = [replace(best, means=best.family.as_means(best.means * (1 + sign * nudges)))]
        if best.covariances is not None:
            others.append(replace(best, covariances=best.covariances * (1 + sign * 1e-3)))
        elif best.learns_spread:
            others.append(replace(best, concentration=best.concentration * (1 + sign * 1e-3)))
        assert max(map(objective, others)) < objective(best)


@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_the_moments_of_the_parameters_are_a_fixed_point_of_the_m_step(divergence):
    emissions, X, _ = fitted(divergence)
    again = emissions.maximise(emissions.as_moments(np.array([3.0, 0, 50])))
    assert_allclose(again.scores(X), emissions.scores(X))


@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_a_fit_to_samples_gives_the_parameters_back(divergence):
    emissions, states = fitted(divergence)[0], np.arange(15_000) % 3
    again = emissions.maximise(emissions.moments_of(emissions.sample(states, np.random.RandomState(0)), states))
    for name, values in emissions.parameters().items():
        assert_allclose(again.parameters()[name], values, atol=0.06 * values.max())
    assert again.concentration == pytest.approx(emissions.concentration, rel=0.02)


@pytest.mark.parametrize(
    ("divergence", "n_means", "n_others"),
    [
        ("squared_euclidean", 18, 1),
        ("kl", 15, 0),
        ("poisson", 18, 0),
        ("gaussian_diag", 18, 18),
        ("gaussian_full", 18, 63),
    ],
)
def test_free_parameters_are_counted(divergence, n_means, n_others):
    emissions = fitted(divergence)[0]
    counts = [emissions.n_parameters(fixed) for fixed in (FREE, {"means"}, {"covariances"})]
    assert counts == [n_means + n_others, n_others, n_means]


def test_frames_of_no_state_and_missing_entries_are_left_out():
    X = np.random.default_rng(0).normal(size=(60, 2))
    X[::4, 0], states = np.nan, np.arange(60) % 3 - 1
    moments = Emissions.moments_of(emissions_for(X, 2, "gaussian_diag", allow_missing=True), X, states)
    assert_array_equal(moments.weight, [[15, 20], [15, 20]])
    assert_allclose(moments.mean, [np.nanmean(X[states == k], axis=0) for k in range(2)])
    assert_allclose(moments.scatter / moments.weight, [np.nanvar(X[states == k], axis=0) for k in range(2)])


def test_reseeding_moves_only_the_chosen_states():
    emissions, X, _ = fitted("gaussian_diag")
    new = emissions.reseed(np.array([False, True, False]), X[:8], np.ones(3))
    assert_allclose(new.means, [emissions.means[0], X[:8].mean(axis=0), emissions.means[2]])
    assert_array_equal(new.covariances[::2], emissions.covariances[::2])
    assert np.mean(X[:8].var(axis=0, ddof=1) / new.covariances[1]) == pytest.approx(1)


def test_scores_are_written_from_a_row_on_and_stay_exact_for_a_far_state():
    X, means = np.random.default_rng(0).normal(size=(40, 1)), np.array([[0.0], [1e9]])
    emissions = emissions_for(X, 2, "gaussian_diag", means=means, covariances=np.ones((2, 1)))
    frames, out = means + 0.5, np.zeros((3, emissions.scores(X).shape[1]))
    LinearEmissions.score(emissions, frames, out, 1)
    assert not out[0].any()
    assert_allclose(out[1:, :2], stats.norm.logpdf(frames, means.T))
    assert (out[1:, 2:] <= LOG_ZERO).all()
