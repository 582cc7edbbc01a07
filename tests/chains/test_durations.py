import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone

from bregman_seg import Empirical, Geometric, NegativeBinomial, Poisson
from bregman_seg.chains.durations.base import survival

FRAMES = np.arange(-1, 3000)


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        (NegativeBinomial(5, 0.2), stats.nbinom(5, 0.2, loc=1)),
        (NegativeBinomial(30, 0.6), stats.nbinom(30, 0.6, loc=1)),
        (NegativeBinomial(0.5, mean=13, minimum=3), stats.nbinom(0.5, 0.5 / 10.5, loc=3)),
        (NegativeBinomial(mean=801), stats.nbinom(5, 5 / 805, loc=1)),
        (Poisson(mean=20), stats.poisson(19, loc=1)),
        (Poisson(1000), stats.poisson(1000, loc=1)),
        (Poisson(mean=1), stats.poisson(0, loc=1)),
        (Geometric(mean=8), stats.geom(1 / 8)),
        (Geometric(0.5, minimum=4), stats.geom(0.5, loc=3)),
        (Empirical([1], tail=0.75), stats.geom(0.25)),
        (Empirical([5, 1, 1, 0], minimum=2), stats.randint(2, 4)),
    ],
)
def test_laws_equal_scipy(law, expected):
    assert_allclose(law.pmf(FRAMES), expected.pmf(FRAMES), rtol=1e-9, atol=1e-300)
    assert_allclose(law.pmf(FRAMES[:9]), expected.pmf(FRAMES[:9]), rtol=1e-9, atol=1e-300)
    assert clone(law).expected == pytest.approx(expected.mean())
    horizon = law.horizon(1e-6)
    assert expected.sf(horizon) < 1e-6 or np.ptp(law.hazards(horizon + 50)[horizon - 1 :]) < 1e-12


def test_the_hazard_is_constant_past_max_duration():
    pmf = Poisson(mean=10, max_duration=12).pmf(np.arange(1, 500))
    assert_allclose(pmf[:12], stats.poisson.pmf(np.arange(12), 9))
    assert np.ptp(pmf[12:40] / pmf[11:39]) < 1e-12
    assert pmf.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("true", "law"),
    [
        (NegativeBinomial(12, mean=30, minimum=2), NegativeBinomial(2, mean=5, minimum=2)),
        (NegativeBinomial(1.5, mean=60), NegativeBinomial(100, mean=200)),
        (Poisson(mean=30), Poisson(mean=1)),
        (Geometric(mean=300), Geometric(mean=3)),
        (Poisson(mean=30), Empirical(np.ones(50))),
    ],
    ids=repr,
)
def test_refitting_finds_the_law_behind_censored_counts(true, law):
    hazards = true.hazards(40)
    counts = 1000 * survival(hazards) * np.array([hazards, 1 - hazards])
    for _ in range(8):
        law = law.refit(counts)
    assert_allclose(law.hazards(40), hazards, atol=2e-4)


@pytest.mark.parametrize(
    ("law", "cause"),
    [
        (NegativeBinomial(), "needs a mean"),
        (NegativeBinomial(0, mean=5), "r must"),
        (NegativeBinomial(5, 1.5), "p must"),
        (NegativeBinomial(5, 0.2, mean=3), "disagree"),
        (Poisson(mean=0.5), "mean must"),
        (Poisson(mean=np.nan), "mean must"),
        (Geometric(mean=4, minimum=0), "minimum must"),
        (Geometric(mean=9, minimum=5, max_duration=3), "below the minimum"),
        (Empirical([0, 0]), "not all 0"),
        (Empirical([1, -1]), "not negative"),
        (Empirical([[1]]), "list"),
    ],
    ids=repr,
)
def test_bad_parameters_are_named(law, cause):
    with pytest.raises(ValueError, match=cause):
        law.pmf(1)


@pytest.mark.parametrize("frames", [10**10, np.inf, np.nan])
def test_a_duration_too_long_to_tabulate_is_refused(frames):
    with pytest.raises(ValueError, match="durations must be"):
        Poisson(mean=3).pmf(frames)
