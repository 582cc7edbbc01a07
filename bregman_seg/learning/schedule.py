"""When online EM takes its steps, and how large they are."""

from typing import NamedTuple

import numpy as np

ALGORITHMS = ("block", "smoothing", "incremental")
SHORTEST_INTERVAL, LONGEST_INTERVAL = 4, 512  # frames between two automatic M-steps


class Schedule(NamedTuple):
    """The parameters of online EM."""

    algorithm: str
    step_exponent: float
    burn_in: int | None  # None to let the model decide
    update_interval: int | None  # None for one that grows with the frames seen
    memory: float | None
    fixed: frozenset[str]

    def interval(self, n_seen: int, n_pushed: int) -> int:
        """Return the frames until the next M-step: few while the model, or this sequence, is new."""
        longest = min(LONGEST_INTERVAL, int(self.memory or 1e9) // 4, max(n_pushed // 4, 32))
        return self.update_interval or max(min(n_seen // 4, longest), SHORTEST_INTERVAL)

    def weights(self, clock: float, n_frames: int) -> tuple[np.ndarray, float]:
        """Return the weights that the next frames end up with, and the factor on all before them.

        Statistics are kept as sums, not averages, so the newest frame has weight 1 and the prior keeps its meaning.
        """
        spans = np.maximum(clock + np.arange(n_frames + 1), 1) ** self.step_exponent  # 1 / step
        if self.memory:
            spans = np.minimum(spans, self.memory)
        decays = (spans[1:] - 1) / spans[:-1]
        if clock == 0:
            decays[0] = 1
        kept = np.cumprod(np.append(decays, 1)[::-1])[::-1]
        return np.ascontiguousarray(kept[1:]), float(kept[0])
