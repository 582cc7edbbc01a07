import numpy as np
import pytest
from numpy.testing import assert_allclose

from bregman_seg.chains.durations import Geometric, NegativeBinomial, Poisson
from bregman_seg.chains.semi_markov import SemiMarkovSpec
from bregman_seg.chains.topology import Topology
from bregman_seg.learning.model import Model
from bregman_seg.learning.passes import Spares, expect, log_likelihood
from tests.reference import enumerate_paths, logsumexp
from tests.small_models import FREE, MOVES, START, overlapping_frames, overlapping_model, part_of

LAWS = (Poisson(mean=3), Geometric(mean=4), NegativeBinomial(2, mean=5))
CHAIN = SemiMarkovSpec(Topology(3), START, MOVES, LAWS).build(0)
EMISSIONS = overlapping_model().emissions


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_the_likelihood_is_the_sum_over_all_paths_in_any_order_of_the_states(order):
    X, hazards = overlapping_frames(6), CHAIN.hazards
    pmfs = hazards * np.cumprod(np.c_[np.ones(3), 1 - hazards[:, :-1]], axis=1)
    expected = logsumexp(enumerate_paths(EMISSIONS.scores(X)[:, :3], START, MOVES, pmfs)[1])
    model = Model(EMISSIONS.take(np.array(order)), CHAIN.take(np.array(order)), np.arange(3))
    assert log_likelihood(model, part_of(X)) == pytest.approx(expected, abs=1e-5)


def test_the_m_step_of_a_geometric_law_is_steps_over_exits():
    counts = expect(Model(EMISSIONS, CHAIN, np.arange(3)), Spares(), part_of(overlapping_frames(200))).statistics.counts
    exits, stays = counts.durations[:, 1].sum(axis=1)
    assert CHAIN.maximise(counts, FREE).laws[1].expected == pytest.approx((exits + stays) / exits, rel=1e-3)
    assert CHAIN.maximise(counts, {"durations"}).laws is CHAIN.laws
    assert CHAIN.maximise(counts, {"duration_shapes"}).laws[2].r == 2


def test_the_prior_is_that_many_segments_of_each_law():
    durations = SemiMarkovSpec(Topology(3), durations=LAWS).build(2.0).prior.durations
    assert_allclose(durations[0].sum(axis=1), 2)
    assert_allclose(durations.sum(axis=(0, 2)), [6, 8, 10], rtol=1e-4)


def test_sub_states_share_their_labels_duration():
    chain = SemiMarkovSpec(Topology(2, 3, background=0), durations=NegativeBinomial(6, mean=30)).build(0)
    assert_allclose([law.expected for law in chain.laws], [30, 10, 10, 10], rtol=1e-4)
    assert not chain.transmat.diagonal().any()


def test_a_state_with_no_successor_never_ends():
    chain = SemiMarkovSpec(Topology(1), durations=Poisson(mean=2)).build(0)
    X, emissions = overlapping_frames(100), EMISSIONS.take(np.array([0]))
    assert log_likelihood(Model(emissions, chain, np.arange(1)), part_of(X)) == pytest.approx(
        emissions.scores(X)[:, 0].sum()
    )
