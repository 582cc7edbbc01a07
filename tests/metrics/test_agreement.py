import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_mutual_info_score

from bregman_seg import Segmentation, metrics
from bregman_seg.metrics.agreement import adjusted_mutual_information, best_pairing, contingency


@given(n=st.sampled_from([1, 2, 3, 20, 5000]), n_labels=st.tuples(*2 * [st.integers(1, 40)]), seed=st.integers(0, 999))
def test_the_sparse_measures_equal_the_dense_ones(n, n_labels, seed):
    rng = np.random.default_rng(seed)
    first, second = (rng.zipf(1.5, n) % count for count in n_labels)
    second = np.where(rng.random(n) < rng.random(), first, second)
    expected = adjusted_mutual_info_score(first, second)
    assert adjusted_mutual_information(contingency(first, second)) == pytest.approx(expected, abs=1e-9)
    dense = (table := contingency(first, second, rng.random(n))).toarray()
    assert best_pairing(table) == pytest.approx(dense[linear_sum_assignment(dense, maximize=True)].sum() / dense.sum())


def test_ten_thousand_labels_need_no_table_of_all_pairs():
    reference = Segmentation.from_frames(np.arange(10_000), hop_seconds=1)
    estimate = Segmentation(reference.intervals + 0.25, reference.labels)
    tracemalloc.start()
    scores = metrics.matched_accuracy(reference, estimate), metrics.ami(reference, estimate)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scores[0] == pytest.approx(0.75)
    assert 0.5 < scores[1] < 1
    assert peak < 100_000_000  # the dense table alone takes 800 MB
