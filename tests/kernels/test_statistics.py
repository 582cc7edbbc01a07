import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from bregman_seg.kernels.statistics import Expansion, Missing, Order

LAYOUTS = st.sampled_from([np.asarray, np.asfortranarray, lambda X: X[::-1, ::-1], lambda X: X.astype(np.float32)])


def statistics(X, origin, order, missing):
    observed = ~np.isnan(X) if missing == Missing.ENTRIES else ~np.isnan(X).any(axis=1, keepdims=True)
    Z = np.where(observed, X - (np.zeros(1) if origin is None else origin), 0)
    rows, columns = np.triu_indices(X.shape[1])
    second = [Z[:, :0], (Z * Z).sum(axis=1), Z * Z, Z[:, rows] * Z[:, columns]][order]
    return np.c_[Z, second, observed[:, : X.shape[1] * (missing != Missing.NONE)], np.ones(len(X))]


@settings(max_examples=4 * settings().max_examples)
@given(
    st.integers(1, 120), st.sampled_from([1, 3, 12, 17, 256]), st.sampled_from([4, 8, 12, 16, 28]),
    st.sampled_from(Order), st.sampled_from(Missing), st.booleans(), LAYOUTS,
)  # fmt: skip
def test_products_equal_numpy(n_frames, n_features, width, order, missing, centred, layout):
    rng = np.random.default_rng(n_frames)
    X = rng.normal(size=(n_frames, min(n_features, 20) if order == Order.PRODUCTS else n_features))
    X[rng.random(X.shape) < 0.02 * (missing != Missing.NONE)] = np.nan
    X, origin = layout(X), rng.normal(size=X.shape[1]) if centred else None
    expansion, expected = Expansion(X.shape[1], order, missing, origin), statistics(X, origin, order, missing)
    coefficients, weights = rng.normal(size=(expansion.size + 1, width)), rng.random((n_frames, width))
    scores, sums = np.zeros((n_frames, width)), np.zeros(coefficients.shape)
    expansion.score(X, coefficients, scores)
    expansion.accumulate(X, weights, sums)
    assert_allclose(scores, expected @ coefficients, atol=1e-10)
    assert_allclose(sums, expected.T @ weights, atol=1e-10)
    alone = np.zeros_like(scores)
    for t in range(n_frames):
        expansion.score(X[t : t + 1].astype(np.float64), coefficients, alone, t)
    assert_array_equal(alone, scores)
