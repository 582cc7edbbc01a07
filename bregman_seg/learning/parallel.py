"""Map over restarts or recordings: on threads, or wherever the active joblib backend runs things."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

Item = TypeVar("Item")
Result = TypeVar("Result")

_worker = threading.local()


def checkpoint() -> None:
    """End a worker thread's task if its caller has given up, as after Ctrl-C."""
    if getattr(_worker, "abandoned", None) is not None and _worker.abandoned.is_set():
        raise CancelledError


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None) -> list[Result]:
    """Return the results in the order of `items`, so that sums over them do not depend on `n_jobs`."""
    if len(items) < 2 or n_jobs == 1:
        return [function(item) for item in items]
    backend, _ = get_active_backend(prefer="threads")
    if not getattr(backend, "supports_sharedmem", False):
        return Parallel(n_jobs=n_jobs)(delayed(function)(item) for item in items)
    n_threads = min(effective_n_jobs(n_jobs), len(items))
    if n_threads == 1:
        return [function(item) for item in items]
    # joblib polls for results every 10 ms, which is longer than many a whole E-step.
    abandoned = threading.Event()
    with ThreadPoolExecutor(n_threads, initializer=setattr, initargs=(_worker, "abandoned", abandoned)) as pool:
        try:
            futures = [pool.submit(function, item) for item in items]
            for future in futures:
                while wait([future], timeout=0.1).not_done:  # on some systems Ctrl-C cannot end an endless wait
                    pass
                future.result()
            return [future.result() for future in futures]
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)
