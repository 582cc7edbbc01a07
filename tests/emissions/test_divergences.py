import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from bregman_seg.emissions.bernoulli import Bernoulli
from bregman_seg.emissions.divergence import Divergence
from bregman_seg.emissions.itakura_saito import ItakuraSaito
from bregman_seg.emissions.kl import KullbackLeibler
from bregman_seg.emissions.nonnegative import clipped_log
from bregman_seg.emissions.poisson import GeneralisedKL
from bregman_seg.emissions.squared_euclidean import SquaredEuclidean
from tests.models.hard_cases import Quartic, divergences

ALL = [SquaredEuclidean(), KullbackLeibler(), GeneralisedKL(), ItakuraSaito(), Bernoulli(), Quartic()]
X, MEANS = np.split(np.random.default_rng(0).uniform(0.05, 0.95, (13, 4)), [10])


@pytest.mark.parametrize("divergence", ALL, ids=repr)
def test_pairwise_equals_the_formula(divergence):
    assert_allclose(divergence.pairwise(X, MEANS), divergences(divergence.name or "own", X, MEANS))
    assert_allclose(divergence.potential(X), Divergence.potential(divergence, X))


@pytest.mark.parametrize("divergence", ALL, ids=repr)
def test_the_gradient_is_the_generators_slope(divergence):
    slopes = [(divergence.potential(X + step) - divergence.potential(X - step)) / 2e-6 for step in 1e-6 * np.eye(4)]
    assert_allclose(divergence.gradient(X), np.transpose(slopes), atol=1e-6)


@pytest.mark.parametrize("divergence", ALL, ids=repr)
def test_midpoint_divergences_equal_the_formula(divergence):
    pairs = [X[[t, t + 3]] for t in range(7)]
    expected = [divergences(divergence.name or "own", pair, pair.mean(axis=0)[None]).mean() for pair in pairs]
    assert_allclose(divergence.midpoint_divergences(X, 3), expected)


@pytest.mark.parametrize("divergence", [KullbackLeibler(), GeneralisedKL(), Bernoulli()], ids=repr)
def test_frames_on_the_edge_of_the_domain_have_their_limits(divergence):
    edge = np.array([[0.0, 1, 0, 1], [0, 0, 0, 0]])
    assert_allclose(divergence.pairwise(edge, MEANS), divergences(divergence.name, edge, MEANS))
    assert np.isfinite(divergence.pairwise(X, edge)).all()


@pytest.mark.parametrize(
    ("divergence", "inside", "outside"),
    [(KullbackLeibler(), 0, -1e-9), (GeneralisedKL(), 0, -1e-9), (ItakuraSaito(), 1e-90, 0), (Bernoulli(), 1, 1.001)],
)
def test_the_domain_ends_where_it_should(divergence, inside, outside):
    divergence.check_domain(np.array([[0.5, inside]]))
    with pytest.raises(ValueError, match=divergence.name):
        divergence.check_domain(np.array([[0.5, outside]]))


def test_the_count_measure_is_a_frames_probability_under_itself():
    counts, poisson, kl = np.array([[3.0, 0, 7], [1, 1, 2]]), GeneralisedKL(), KullbackLeibler()
    assert_allclose(
        poisson.count_measure(counts, poisson.potential(counts)), stats.poisson.logpmf(counts, counts).sum(1)
    )
    expected = [stats.multinomial.logpmf(row, row.sum(), row / row.sum()) for row in counts]
    assert_allclose(kl.count_measure(counts, kl.potential(counts)), expected)
    assert kl.has_counts(counts)
    assert not kl.has_counts(counts / 2)


@pytest.mark.parametrize(
    ("divergence", "variance"), [(GeneralisedKL(), 0.3 / 4), (ItakuraSaito(), 0.3**2 / 4), (Bernoulli(), 0.3 * 0.7)]
)
def test_samples_have_the_distributions_mean_and_variance(divergence, variance):
    drawn = divergence.sample(np.full((20_000, 1), 0.3), 4.0, np.random.RandomState(0))
    assert_allclose([drawn.mean(), drawn.var()], [0.3, variance], rtol=0.04)


def test_kl_scales_means_to_sum_to_one_and_an_empty_one_is_flat():
    assert_array_equal(KullbackLeibler().as_means(np.array([[1.0, 3], [0, 0]])), [[0.25, 0.75], [0.5, 0.5]])


def test_the_prior_frame_is_the_least_positive_value_or_else_the_mean():
    frames = np.array([[2.0, 0, 0], [6, 3, 0]])
    assert_array_equal(GeneralisedKL().prior_frame(frames), [2, 1.5, 1.5])


def test_the_clipped_logarithm_is_finite_at_zero():
    low, one = clipped_log(np.array([0, np.e]))
    assert -np.inf < low < np.log(1e-300)
    assert one == pytest.approx(1)


def test_a_generator_that_is_not_finite_is_named():
    with pytest.raises(ValueError, match=r"Quartic\(\).generator"):
        Quartic().potential(np.array([[77.0]]))
