import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax

from bregman_seg.chains.independent import IndependentSpec
from bregman_seg.chains.topology import Topology
from bregman_seg.learning.model import Model
from bregman_seg.learning.passes import Spares, expect
from tests.small_models import START, overlapping_frames, overlapping_model, part_of


def test_the_counts_are_the_summed_responsibilities():
    X, emissions = overlapping_frames(30), overlapping_model().emissions
    model = Model(emissions, IndependentSpec(Topology(3), START).build(0), np.arange(3))
    expected = softmax(emissions.scores(X)[:, :3] + np.log(START), axis=1).sum(axis=0)
    assert_allclose(expect(model, Spares(), part_of(X)).statistics.counts.start, expected)


def test_a_path_gives_weights_by_laplaces_rule_unless_they_are_given():
    path, first = np.array([0, 0, 0, 2]), np.array([1, 0, 0, 0])
    assert_allclose(IndependentSpec(Topology(3)).from_path(0, path, first).startprob, np.array([4, 1, 2]) / 7)
    assert_allclose(IndependentSpec(Topology(3), START).from_path(0, path, first).startprob, START)
