import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster.vq import vq
from sklearn.cluster import KMeans

from bregman_seg.learning.hard.lloyd import lloyd

X = np.random.default_rng(0).normal(size=(200, 2))


class Plain:
    def __init__(self, settled=False):
        self.centres, self.labels, self.settled = X[:4], None, settled
        self.assign()

    def move_centres(self):
        self.centres = np.array([X[self.labels == k].mean(axis=0) for k in range(4)])
        return self.settled

    def assign(self):
        before, self.labels = self.labels, vq(X, self.centres)[0]
        self.is_stable = np.array_equal(before, self.labels)

    def objective(self):
        return np.square(X - self.centres[self.labels]).sum()


@pytest.mark.parametrize(("max_iter", "converged"), [(2, False), (100, True)])
def test_iterations_are_counted_as_scikit_learn_counts_them(max_iter, converged):
    clustering, reports, oracle = Plain(), {}, KMeans(4, init=X[:4], tol=0, max_iter=max_iter).fit(X)
    assert lloyd(clustering, max_iter, reports.__setitem__) == (oracle.n_iter_, converged)
    assert_array_equal(clustering.labels, oracle.labels_)
    assert list(reports) == list(range(1, oracle.n_iter_ + 1))


def test_settled_centres_end_the_run_with_labels_that_suit_them():
    clustering = Plain(settled=True)
    assert lloyd(clustering, 100) == (1, True)
    assert_array_equal(clustering.labels, vq(X, clustering.centres)[0])
