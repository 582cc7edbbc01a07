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


MEASURES = {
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
