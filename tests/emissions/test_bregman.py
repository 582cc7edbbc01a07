import numpy as np
import pytest
from numpy.testing import assert_allclose

from bregman_seg.emissions.bregman import SPREAD_LAG, BregmanEmissions
from tests.models.hard_cases import divergences, make_segments
from tests.small_models import emissions_for

X, STATES = make_segments()


@pytest.mark.parametrize("name", ["kl", "poisson", "itakura_saito"])
def test_the_log_density_of_fractions_is_minus_the_concentration_times_the_divergence(name):
    means = X[:90:30] / X[:90:30].sum(axis=1, keepdims=True)
    emissions = emissions_for(X, 3, name, means=means, concentration=2.5)
    assert_allclose(
        emissions.scores(X)[:, :3] + emissions.base_measure(X)[:, None], -2.5 * divergences(name, X, means), atol=1e-9
    )


def test_the_automatic_concentration_is_one_over_the_divergence_of_nearby_frames():
    pairs = np.stack([X[SPREAD_LAG:], X[:-SPREAD_LAG]], axis=1)
    spread = np.mean([divergences("poisson", pair, pair.mean(axis=0)[None]) for pair in pairs])
    emissions = emissions_for(X, 3, "poisson")
    assert emissions.is_tempered
    assert emissions.concentration == pytest.approx(1 / spread)


def test_counts_have_a_concentration_of_one():
    emissions = emissions_for(np.round(20 * X), 3, "poisson")
    assert (emissions.is_tempered, emissions.concentration) == (False, 1)


def test_the_prior_is_a_pseudo_frame_among_each_states_frames():
    blank = emissions_for(X, 3, "poisson", prior_strength=2.0)
    expected = [np.vstack([X[k == STATES], X.min(axis=0), X.min(axis=0)]).mean(axis=0) for k in range(3)]
    assert_allclose(BregmanEmissions.maximise(blank, blank.moments_of(X, STATES)).means, expected)
    assert blank.maximise(blank.moments_of(X, STATES), {"means"}) is blank
