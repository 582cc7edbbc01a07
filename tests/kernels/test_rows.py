import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import gammaln, xlogy

from bregman_seg.kernels.rows import extent, log_factorial_sums, log_sums

from .test_statistics import LAYOUTS


@given(st.integers(1, 40), st.sampled_from([1, 5, 300]), LAYOUTS)
def test_row_passes_equal_scipy(n_frames, n_features, layout):
    rng = np.random.default_rng(n_frames)
    X = layout(np.exp(rng.uniform(-60, 60, (n_frames, n_features))))
    counts = layout(np.floor(np.exp(rng.uniform(-2, 9, X.shape))))
    assert extent(X) == (X.min(), X.max(), True)
    assert_allclose(log_sums(X, False)[:, 0], np.log(X, dtype=float).sum(axis=1), atol=1e-11)
    assert_allclose(
        log_sums(counts, True)[:, 0], xlogy(counts * np.ones(1), counts * np.ones(1)).sum(axis=1), rtol=1e-14
    )
    assert_allclose(log_factorial_sums(counts), gammaln(counts + np.ones(1)).sum(axis=1), rtol=1e-13)
    assert np.isnan(log_factorial_sums(counts + 0.5)).all()
    counts[rng.integers(n_frames), rng.integers(n_features)] = np.nan
    assert extent(counts) == (np.nanmin(counts, initial=np.inf), np.nanmax(counts, initial=-np.inf), False)
