import numpy as np
import pytest
from numpy.testing import assert_allclose
from picard import amari_distance
from scipy import stats

from bregman_seg.audio.onset.ica import GaussianSource, StudentSource, equivariant_step, fit_ica, log_constant, whiten

RNG = np.random.default_rng(0)
MIXING = RNG.standard_normal((5, 5))
SOURCES = RNG.standard_t(3, (20000, 5))


@pytest.mark.parametrize(("law", "oracle"), [(StudentSource(), stats.t(3)), (GaussianSource(), stats.norm)])
def test_laws_are_scipys_with_the_right_derivatives(law, oracle):
    x, h = np.linspace(-6, 6, 25), 1e-4
    assert_allclose(law.log_lik(x) + law.log_normalizer, -oracle.logpdf(x))
    first, second = law.score_and_der(x)
    assert_allclose(first, (oracle.logpdf(x - h) - oracle.logpdf(x + h)) / (2 * h), atol=1e-6)
    assert_allclose(second, (2 * oracle.logpdf(x) - oracle.logpdf(x - h) - oracle.logpdf(x + h)) / h**2, atol=1e-5)


def test_whitening_gives_the_maximum_likelihood_gaussian():
    frames = SOURCES @ MIXING.T
    components = whiten(frames)
    surprise = GaussianSource().log_lik(frames[:9] @ components.T).sum(axis=1) + log_constant(
        components, GaussianSource()
    )
    assert_allclose(surprise, -stats.multivariate_normal(cov=frames.T @ frames / len(frames)).logpdf(frames[:9]))


def test_batch_ica_unmixes_and_is_a_fixed_point_of_the_online_rule():
    frames = SOURCES @ MIXING.T
    components, n_iter = fit_ica(frames, 200)
    assert n_iter < 200
    assert amari_distance(components, MIXING) < 0.01
    assert_allclose(
        equivariant_step(components, frames, StudentSource(), 0.5) @ np.linalg.inv(components), np.eye(5), atol=1e-3
    )


def test_the_online_rule_unmixes():
    components = np.eye(5)
    for block in np.split(np.tile(SOURCES @ MIXING.T, (4, 1)), 400):
        components = equivariant_step(components, block, StudentSource(), 0.15)
    assert amari_distance(components, MIXING) < 0.05 < amari_distance(np.eye(5), MIXING)


def test_the_online_rule_is_equivariant():
    mixed, plain = np.linalg.inv(MIXING), np.eye(5)
    for block in np.split(SOURCES[:1000], 10):
        mixed = equivariant_step(mixed, block @ MIXING.T, StudentSource(), 0.2)
        plain = equivariant_step(plain, block, StudentSource(), 0.2)
    assert_allclose(mixed @ MIXING, plain, atol=1e-9)


@pytest.mark.parametrize("gain", [1e-8, 1e8])
def test_a_step_on_outlying_frames_keeps_the_basis_invertible(gain):
    assert np.linalg.cond(equivariant_step(np.eye(5), gain * SOURCES[:200], GaussianSource(), 0.5)) < 10
