"""Follow, from a stream's frames so far, the calibration that batch EM takes from all the data."""

from dataclasses import dataclass

import numpy as np

from bregman_seg.emissions import Calibration, Emissions
from bregman_seg.emissions.missing import fill_missing
from bregman_seg.learning.specification import Specification

WINDOW = 128  # frames behind a whole calibration
OPENING = 1000  # frames in which a stream may not yet have shown that a column varies
SPREAD_WINDOW = 36  # frames that stand for an interval in the running mean of the spread


@dataclass
class CalibrationTracker:
    """Calibrates anew whenever the frames seen have grown fourfold, and keeps a running mean of a tempering spread."""

    weight: float = 0.0  # frames behind the spread; 0 until the frames have varied
    next_calibration: int = 0  # the count of frames seen at which it is due
    last_update: int = 0  # the count at which the spread was last measured

    def update(
        self, spec: Specification, emissions: Emissions, n_seen: int, recent: np.ndarray, n_new: int, memory: float
    ) -> Calibration | None:
        """Return a new calibration, if one is due now that the last `n_new` of the `recent` frames have come."""
        if n_seen >= self.next_calibration or (not self.weight and _varies(recent[-n_new - 1 :])):
            self.next_calibration, self.last_update = 4 * n_seen, n_seen
            calibration = self._recalibrate(spec, emissions.calibration, recent[-WINDOW:])
            return calibration and calibration._replace(provisional=n_seen < OPENING or not self.weight)
        n_new = n_seen - self.last_update
        if not (emissions.is_tempered and n_new >= min(self.weight / 8, 4096) > 0):
            return None
        self.last_update, frames = n_seen, fill_missing(recent[-min(n_new + 4, SPREAD_WINDOW) :])
        old, spread = emissions.calibration, emissions.spread(frames, sequential=spec.chain.sequential)
        if not spread:
            return None
        self.weight = min(self.weight + n_new, max(memory, n_new))
        return old._replace(spread=old.spread + (spread - old.spread) * n_new / self.weight)

    def _recalibrate(self, spec: Specification, old: Calibration, frames: np.ndarray) -> Calibration | None:
        varies = _varies(frames)
        if self.weight and not varies:  # constant frames have no scale
            return None
        if self.weight > WINDOW:  # the running mean rests on more frames
            return spec.calibrate(frames)._replace(spread=old.spread, counts=old.counts)
        self.weight = len(frames) if varies else 0
        return spec.calibrate(frames)


def _varies(frames: np.ndarray) -> bool:
    return bool((np.fmax.reduce(frames) > np.fmin.reduce(frames)).any())
