"""How time and memory grow, and how long a live callback waits."""

import pickle
import time
import tracemalloc
from functools import partial
from typing import Any

import numpy as np

import bregman_seg as bs

from .data import make_audio, make_problem
from .timing import per_iteration, seconds


def growth() -> float:
    small, large = (make_problem("gaussian_diag", n_frames, 5, 4) for n_frames in (200_000, 2_000_000))
    return per_iteration(lambda n: large.ours(n).fit(large.X), 5) / per_iteration(lambda n: small.ours(n).fit(small.X))


def fit_memory() -> float:
    X = make_problem("gaussian_diag", 2_000_000, 5, 4).X
    tracemalloc.start()
    bs.BregmanHMM(4, divergence="gaussian_diag", random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def ageing(model: Any, what: str) -> float:
    X = make_problem("gaussian_diag", 100_000, 5, 4).X
    online, found = model(4), []
    for n_chunks in (1, 97):
        for _ in range(n_chunks):
            online.partial_fit(X)
        found.append(len(pickle.dumps(online)) if what == "memory" else seconds(partial(online.partial_fit, X), 0))
    return found[1] / found[0]


def callback_delay(make: Any) -> float:
    stream, delays = make().stream(), []
    for chunk in make_audio(120, 44100)[: 20_000 * 256].reshape(-1, 256):
        start = time.perf_counter()
        stream.push(chunk)
        delays.append(time.perf_counter() - start)
    return float(np.quantile(delays, 0.999)) * 1e3


def arithmetic(divergence: str, n_frames: int, n_features: int, n_states: int) -> float:
    """Return an iteration's useful multiply-adds a second, as a share of what BLAS reaches on large matrices."""
    problem, square = make_problem(divergence, n_frames, n_features, n_states), np.ones((1000, 1000))
    n_statistics = n_features * (1 if divergence == "kl" else 2)
    work = n_frames * n_states * (2 * n_statistics + 3 * n_states)
    return work / per_iteration(lambda n: problem.ours(n).fit(problem.X)) / (1e9 / seconds(lambda: square @ square))


def bandwidth() -> float:
    problem = make_problem("kl", 20_000, 513, 10)
    flat = problem.X.ravel()
    return 2 * seconds(lambda: flat @ flat) / per_iteration(lambda n: problem.ours(n).fit(problem.X))


MEASURES = {
    **{
        f"share of BLAS's arithmetic rate: {size[0]}, {size[1]:,} × {size[2]} × {size[3]}": partial(arithmetic, *size)
        for size in [
            ("kl", 20_000, 513, 10),
            ("gaussian_diag", 200_000, 5, 4),
            ("gaussian_diag", 50_000, 20, 20),
            ("gaussian_diag", 20_000, 13, 100),
        ]
    },
    "share of the time that reading X twice must take: kl, 20,000 × 513 × 10": bandwidth,
    "time of an iteration on 2,000,000 × 5 × 4, over that on 200,000": growth,
    "MB that fitting 2,000,000 × 5 × 4 adds": fit_memory,
    "OnlineHSMM after 10 million frames, over after 100,000: time": partial(ageing, bs.OnlineHSMM, "time"),
    "OnlineHSMM after 10 million frames, over after 100,000: memory": partial(ageing, bs.OnlineHSMM, "memory"),
    "ms that 99.9% of 256-sample pushes stay under: Segmenter": partial(
        callback_delay, partial(bs.Segmenter, sr=44100, online=True)
    ),
    "ms that 99.9% of 256-sample pushes stay under: onsets": partial(
        callback_delay, partial(bs.ICASurpriseOnset.fast, 44100, online=True)
    ),
}


class Scale:
    """Each measure is in the unit that its name gives."""

    params = (list(MEASURES),)
    param_names = ("measure",)
    timeout = 600

    def track_measure(self, name: str) -> float:
        return MEASURES[name]()
