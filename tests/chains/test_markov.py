import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from bregman_seg.chains.base import Counts
from bregman_seg.chains.markov import MarkovSpec
from bregman_seg.chains.topology import Topology
from tests.small_models import FREE, START, TRANSMAT

COUNTS = Counts.of(np.array([3.0, 0, 1]), np.arange(9.0).reshape(3, 3))


def test_the_m_step_is_the_mode_of_the_dirichlet_posterior():
    before = MarkovSpec(Topology(3), START, TRANSMAT).build(0.3)
    after = before.maximise(COUNTS, FREE)
    assert_allclose(before.prior.transitions, 1)
    assert_allclose(after.startprob, np.array([4, 1, 2]) / 7)
    assert_allclose(after.transmat, (COUNTS.transitions + 1) / [[6], [15], [24]])
    densities = [sum(map(stats.dirichlet([2, 2, 2]).logpdf, [c.startprob, *c.transmat])) for c in (before, after)]
    assert after.log_prior() - before.log_prior() == pytest.approx(densities[1] - densities[0])


def test_fixed_parameters_stay_and_are_not_counted():
    chain, both = MarkovSpec(Topology(3), START, TRANSMAT).build(0.3), {"startprob", "transmat"}
    assert_allclose(chain.maximise(COUNTS, both).transmat, TRANSMAT)
    assert_allclose(chain.maximise(COUNTS, both).startprob, START)
    assert [chain.n_parameters(fixed) for fixed in (FREE, {"transmat"}, both)] == [8, 2, 0]
    assert MarkovSpec(Topology(3, moves="left_to_right")).build(0.3).n_parameters(FREE) == 2


def test_an_even_chain_stays_as_long_as_it_is_asked_to():
    lengths = np.array([2.0, 10, 50])
    assert_allclose(1 / (1 - MarkovSpec(Topology(3)).build(0, lengths).transmat.diagonal()), lengths)


def test_nothing_leads_to_an_unborn_label():
    chain = MarkovSpec(Topology(3)).build(1.0, n_born=2)
    assert not np.r_[chain.startprob[2], chain.transmat[:, 2], chain.prior.transitions[:, 2]].any()
    assert_allclose(chain.transmat.sum(axis=1), 1)


def test_a_path_leaves_exactly_the_allowed_moves_possible():
    path, first = np.repeat([0, 2, 1], 20), np.arange(60) == 0
    transmat = MarkovSpec(Topology(3, moves="cyclic")).from_path(0, path, first).transmat
    assert_array_equal(transmat > 0, [[1, 1, 0], [0, 1, 1], [1, 0, 1]])
    assert_allclose(transmat.sum(axis=1), 1)


def test_a_step_between_two_sequences_is_no_transition():
    path, first = np.repeat([0, 1], 20), np.arange(40) % 20 == 0
    transmat = MarkovSpec(Topology(3)).from_path(0, path, first).transmat
    assert transmat[0, 1] == transmat[0, 2]
