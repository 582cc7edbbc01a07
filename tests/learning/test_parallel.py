import threading
import time
from concurrent.futures import CancelledError

import pytest

from bregman_seg.learning.parallel import checkpoint, parallel_map


def test_results_keep_the_order_of_the_items_and_not_of_their_ends():
    second_is_done = threading.Event()

    def work(item):
        if item == 0:
            assert second_is_done.wait(10)
        second_is_done.set()
        return item

    assert parallel_map(work, [0, 1], 2) == [0, 1]


def test_a_failure_stops_the_other_workers_at_their_next_checkpoint():
    both_run, stopped = threading.Barrier(2, timeout=10), []

    def work(item):
        both_run.wait()
        if item == 0:
            raise KeyError(item)
        try:
            for _ in range(1000):
                checkpoint()
                time.sleep(0.01)
        except CancelledError:
            stopped.append(item)

    with pytest.raises(KeyError):
        parallel_map(work, [0, 1], 2)
    assert stopped == [1]
    checkpoint()
