import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bregman_seg.kernels.generators import Generator

from .formulas import DIVERGENCES, divergences, make_generator, make_rows, potentials


@pytest.mark.parametrize("name", [name for name in DIVERGENCES if name != "squared_euclidean"])
@pytest.mark.parametrize("n_features", [1, 4, 11])
def test_a_divergence_is_the_generators_height_above_its_tangent(name, n_features):
    X, means = make_rows(20, n_features), make_rows(3, n_features, seed=1)
    table = make_generator(name, n_features).table(means)
    heights = potentials(name, X)[:, None] - X @ table[:, :-1].T - table[:, -1]
    assert_allclose(heights, divergences(name, X, means), atol=1e-12)


def test_a_euclidean_row_is_the_mean_itself():
    means = 1e8 + make_rows(3, 5)
    assert_array_equal(Generator("squared_euclidean", None, 5).table(means), np.c_[means, np.zeros(3)])


def test_a_generator_says_what_kind_it_is():
    kinds = [Generator(name, None, 2) for name in ("squared_euclidean", "kl", None)]
    assert [kind.is_euclidean for kind in kinds] == [True, False, False]


def test_the_number_of_features_is_checked():
    with pytest.raises(ValueError, match="at least one feature"):
        Generator("kl", None, 0)
    with pytest.raises(ValueError, match="this generator's features"):
        Generator("kl", None, 2).table(np.ones((1, 3)))
