import numpy as np
import pytest
from numpy.testing import assert_allclose

from bregman_seg.emissions.moments import Moments, central_moments
from bregman_seg.kernels.statistics import Missing, Order

X = np.random.default_rng(0).normal(size=(30, 3))
FIRST, SECOND = np.random.default_rng(1).random((2, 3, 30))
ORDERS = [Order.LINEAR, Order.NORM, Order.SQUARES, Order.PRODUCTS]


def by_numpy(weights, order):
    full = np.array([row.sum() * np.cov(X.T, aweights=row, bias=True) for row in weights])
    diagonal = full.diagonal(axis1=1, axis2=2)
    scatter = {Order.NORM: diagonal.sum(axis=1, keepdims=True), Order.SQUARES: diagonal, Order.PRODUCTS: full}
    totals = weights.sum(axis=1, keepdims=True)
    return Moments(totals, weights @ X / totals, scatter.get(order))


def assert_same(moments, expected):
    for found, wanted in zip(moments, expected, strict=True):
        assert found is wanted or np.allclose(found, wanted)


@pytest.mark.parametrize("order", ORDERS)
def test_moments_add_scale_and_pool_as_the_frames_weights_do(order):
    moments, factors = by_numpy(FIRST, order), np.array([0.5, 2, 3])
    assert_same(moments.plus(by_numpy(SECOND, order)), by_numpy(FIRST + SECOND, order))
    assert_same(moments.times(factors), by_numpy(FIRST * factors[:, None], order))
    assert_same(moments.pooled(np.array([0, 1, 0])), by_numpy([[1, 0, 1], [0, 1, 0], [1, 0, 1]] @ FIRST, order))


def test_a_far_mean_of_no_weight_rounds_nothing_away():
    far, near = Moments(np.zeros((1, 1)), np.full((1, 1), 1e20), None), Moments(np.ones((1, 1)), np.ones((1, 1)), None)
    assert_allclose([far.plus(near).mean, near.plus(far).mean], 1)


def test_raw_sums_about_an_origin_become_central_moments():
    origin, (rows, columns) = np.array([1.0, -2, 3]), np.triu_indices(3)
    centred = X - origin
    table = FIRST @ np.c_[centred, centred[:, rows] * centred[:, columns], np.ones(30)]
    assert_same(central_moments(table, origin, 3, Order.PRODUCTS, Missing.NONE), by_numpy(FIRST, Order.PRODUCTS))
