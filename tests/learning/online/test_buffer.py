import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bregman_seg.learning.online.buffer import StreamBuffer


@pytest.mark.parametrize(("uncounted", "unlabelled"), [(0, 0), (50, 3), (3, 50)])
def test_recent_and_unfinished_frames_are_kept_in_bounded_memory(uncounted, unlabelled):
    X, buffer = np.arange(3000.0)[:, None], StreamBuffer(np.empty((0, 1)), window=20)
    for n in range(6, 3000, 6):
        buffer.write(X[n - 6 : n + 2])
        buffer.take(6)
        assert_array_equal(buffer.recent(100), X[:n][-20:])
        assert_array_equal(buffer.frames[buffer.counted : buffer.size], X[:n][-uncounted - 6 :])
        assert_array_equal(buffer.frames[buffer.labelled : buffer.size], X[:n][-unlabelled - 6 :])
        buffer.counted, buffer.labelled = max(buffer.size - uncounted, 0), max(buffer.size - unlabelled, 0)
    assert buffer.n_pushed == n
    assert len(buffer.frames) <= 128
