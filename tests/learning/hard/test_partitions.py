from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bregman_seg.emissions import get_divergence
from bregman_seg.learning.corpus import Corpus
from bregman_seg.learning.hard.centres import Centres
from bregman_seg.learning.hard.frames import FrameTable
from bregman_seg.learning.hard.partitions import Cheapest, Nearest
from tests.models.hard_cases import divergences
from tests.small_models import part_of

X = np.random.default_rng(0).uniform(0.1, 0.9, (200, 3))
FRAMES = FrameTable(Corpus([part_of(X)], 3))


def centres_at(averages, name="squared_euclidean", penalty=0.0):
    return Centres.at(get_divergence(name), averages, X.mean(axis=0), penalty)


@pytest.mark.parametrize("name", ["squared_euclidean", "kl", "itakura_saito"])
def test_labels_and_sums_stay_true_as_the_centres_drift(name):
    partition, before = Nearest(FRAMES, centres_at(X[:4], name)), -1
    for share in np.linspace(0.01, 0.5, 8):
        averages = (1 - share) * X[:4] + share * X[4:8]
        labels = divergences(name, X, averages).argmin(axis=1)
        assert partition.assign(centres_at(averages, name)) == np.count_nonzero(labels != before)
        assert_array_equal(partition.labels, labels)
        assert_allclose(partition.averages(), [X[labels == k].mean(axis=0) for k in range(4)])
        before = labels


def test_an_empty_cluster_takes_the_frame_that_fits_worst():
    centres = centres_at(np.array([X[0], X[0] + 100]))
    partition = Nearest(FRAMES, centres)
    partition.assign(centres)
    partition.refill(centres)
    assert_allclose(partition.averages()[1], X[np.square(X - X[0]).sum(axis=1).argmax()])
    assert partition.variance() == pytest.approx(X.var(axis=0).sum())


def test_the_cheapest_path_pays_nothing_between_sequences():
    penalty = np.array([[0, 0.05, 0.2], [0.15, 0, 0.02], [0.1, 0.3, 0]])
    paths, centres = np.array(list(product(range(3), repeat=7))), centres_at(X[[2, 3, 6]], penalty=penalty)
    costs = divergences("squared_euclidean", X[:7], centres.averages)[np.arange(7), paths].sum(axis=1)
    costs += penalty[paths[:, :-1], paths[:, 1:]] @ [1, 1, 0, 1, 1, 1]
    partition = Cheapest(FrameTable(Corpus([part_of(X[:7], [3, 4])], 3)), centres)
    partition.assign(centres)
    assert_array_equal(partition.labels, paths[costs.argmin()])
    assert partition.objective(centres) == pytest.approx(costs.min())
