import numpy as np
import pytest
from numpy.testing import assert_allclose

from bregman_seg.learning.schedule import Schedule


def schedule(exponent=1.0, memory=None, interval=None):
    return Schedule("block", exponent, None, interval, memory, frozenset())


@pytest.mark.parametrize(("exponent", "memory"), [(1.0, None), (0.6, None), (1.0, 8)])
def test_weights_are_those_of_a_running_average_in_any_chunks(exponent, memory):
    steps = np.maximum(np.arange(1, 31) ** -exponent, 1 / (memory or np.inf))
    shares = np.array([steps[t] * np.prod(1 - steps[t + 1 :]) for t in range(30)])
    early, _ = schedule(exponent, memory).weights(0, 11)
    late, decay = schedule(exponent, memory).weights(11, 19)
    assert_allclose(np.r_[early * decay, late], shares / steps[-1])


def test_the_interval_grows_from_4_to_512_unless_it_is_given():
    assert [schedule().interval(n, n) for n in (0, 100, 10**6)] == [4, 25, 512]
    assert schedule().interval(10**6, 0) == 32
    assert schedule(memory=40).interval(10**6, 10**6) == 10
    assert schedule(interval=1).interval(10**6, 10**6) == 1
