import threading

import pytest
from joblib import parallel_config

from bregman_seg.segmenting.progress import TASKS_PER_THREAD, map_recordings


@pytest.mark.parametrize(("n_jobs", "fractions"), [(1, [0.25, 0.5, 0.75, 1]), (2, [0.5, 1])])
def test_results_come_in_order_and_progress_comes_from_the_calling_thread(n_jobs, fractions):
    def work(index, report):
        report(0.5)
        return index

    calls = []
    results = map_recordings(work, 2, "Work", lambda *call: calls.append((*call, threading.get_ident())), n_jobs)
    assert list(results) == [0, 1]
    assert calls == [("Work", fraction, threading.get_ident()) for fraction in fractions]


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_work_stays_in_this_process_and_only_one_round_ahead(backend):
    done = []
    with parallel_config(backend=backend):
        next(map_recordings(lambda index, report: done.append(index), 100, "Work", None, 2))
    assert sorted(done) == list(range(2 * TASKS_PER_THREAD))


def test_work_is_sequential_unless_threads_are_asked_for():
    with parallel_config(backend="threading", n_jobs=2):
        threads = set(map_recordings(lambda index, report: threading.get_ident(), 4, "Work", None))
    assert threads == {threading.get_ident()}
