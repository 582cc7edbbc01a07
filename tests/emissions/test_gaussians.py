import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bregman_seg.emissions.gaussian import GaussianEmissions
from bregman_seg.emissions.gaussian_diag import DiagonalEmissions, GaussianDiag
from bregman_seg.emissions.gaussian_full import FRAMES_PER_FEATURE, FullEmissions
from bregman_seg.emissions.gaussian_shared import SharedVarianceEmissions
from tests.small_models import emissions_for

X = np.random.default_rng(0).normal(size=(60, 3)) @ [[2, 1, 0], [0, 1, -1], [0, 0, 0.5]] + 10
STATES = np.zeros(60, dtype=int)


@pytest.mark.parametrize("fixed", [set(), {"means"}])
@pytest.mark.parametrize(
    ("name", "kind", "restricted"),
    [
        ("gaussian_full", FullEmissions, lambda scatter: scatter),
        ("gaussian_diag", DiagonalEmissions, np.diag),
        ("squared_euclidean", SharedVarianceEmissions, lambda scatter: np.diag(scatter).mean()),
    ],
)
def test_the_m_step_and_the_scores_are_those_of_the_most_likely_normal(name, kind, restricted, fixed):
    blank = emissions_for(X, 1, name, means=X[:1], reg_covar=0.0)
    emissions, mean = blank.maximise(blank.moments_of(X, STATES), fixed), X[0] if fixed else X.mean(axis=0)
    assert type(emissions) is kind
    normal = stats.multivariate_normal(mean, restricted((X - mean).T @ (X - mean) / len(X)))
    assert_allclose(emissions.scores(X)[:, 0], normal.logpdf(X))
    assert_allclose(emissions.precisions()[0], np.linalg.inv(normal.cov).diagonal())


def test_the_noise_is_measured_through_outliers_and_changes_of_state():
    frames = np.random.default_rng(0).normal(100 * (np.arange(8000) // 500 % 2)[:, None], [0.01, 3])
    frames[::1000] = 1e9
    noise = GaussianEmissions.calibrate(GaussianDiag(), frames, sequential=True).noise
    assert_allclose(np.sqrt(noise), [0.01, 3], rtol=0.08)


@pytest.mark.parametrize("name", ["gaussian_diag", "gaussian_full"])
def test_a_state_of_one_frame_has_a_millionth_of_the_noise(name):
    blank = emissions_for(X, 1, name)
    emissions = blank.maximise(blank.moments_of(X[:1], STATES[:1]))
    assert_allclose(1 / emissions.precisions()[0], 1e-6 * blank.calibration.noise)


def test_a_stream_shrinks_correlations_that_rest_on_few_frames():
    emissions, enough = emissions_for(X, 1, "gaussian_full", prior_strength=0.1), 3 * FRAMES_PER_FEATURE
    for n, trust in [(enough // 2, 0.5), (60, 1)]:
        moments = emissions.moments_of(X[:n], STATES[:n])
        assert_allclose(emissions.regularised(moments).scatter, moments.scatter * np.where(np.eye(3), 1, trust))
