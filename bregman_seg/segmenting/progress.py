"""Work through a list of recordings, and tell the user how far the work has come."""

from collections.abc import Callable, Iterator
from typing import Any

from joblib import effective_n_jobs, parallel_config

from bregman_seg.learning.parallel import parallel_map

Progress = Callable[[str, float], Any] | None  # the user's callback, which takes a description and a fraction
Report = Callable[[float], Any]  # takes the fraction of one recording that is done
TASKS_PER_THREAD = 4  # in one round; if all tasks were started at once, their results would pile up in memory


def reporter(progress: Progress, description: str, index: int = 0, n_recordings: int = 1) -> Report:
    """Return the function by which the work on recording number `index` calls `progress`, if there is one."""
    return lambda fraction: progress(description, (index + fraction) / n_recordings) if progress else None


def map_recordings(
    work: Callable[[int, Report], Any], n_recordings: int, description: str, progress: Progress, n_jobs: int | None = 1
) -> Iterator[Any]:
    """Yield ``work(index, report)`` for each recording in order. Only the calling thread calls `progress`."""
    n_threads = min(effective_n_jobs(n_jobs), n_recordings)
    live_progress, size = (progress, 1) if n_threads == 1 else (None, TASKS_PER_THREAD * n_threads)

    def task(index: int) -> Any:
        return work(index, reporter(live_progress, description, index, n_recordings))

    for first in range(0, n_recordings, size):
        with parallel_config(require="sharedmem"):
            results = parallel_map(task, range(first, min(first + size, n_recordings)), n_jobs)
        for index, result in enumerate(results, first):
            reporter(progress, description, index, n_recordings)(1.0)
            yield result
