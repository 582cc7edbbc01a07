"""Follow, from a stream's frames so far, the calibration that batch EM takes from the whole recording."""

from dataclasses import replace

import numpy as np

from bregman_seg.emissions import Calibration, Divergence
from bregman_seg.emissions.family import fill_missing
from bregman_seg.learning.online.learner import Learner, Pace

WINDOW = 128  # frames behind a whole calibration
GLIMPSE = 36  # frames that stand for an interval in the running mean of the spread


def track(learner: Learner, recent: np.ndarray, n_new: int, pace: Pace) -> None:
    """Update the learner's calibration, and what follows from it, after `n_new` more frames."""
    if learner.n_batch:
        return
    emissions = learner.model.emissions
    family, calibration = emissions.family, None
    if learner.n_seen >= learner.calibrate_at or (not learner.spread_weight and _varies(recent[-n_new - 1 :])):
        calibration = _recalibrated(learner, recent[-WINDOW:])
    elif (
        family.is_tempered(emissions)
        and learner.n_seen - learner.spread_since >= min(learner.spread_weight / 8, 4096) > 0
    ):
        n_new, learner.spread_since = learner.n_seen - learner.spread_since, learner.n_seen
        calibration = _with_running_spread(learner, recent[-min(n_new + 4, GLIMPSE) :], n_new, pace.memory)
    if calibration is None:
        return
    emissions = replace(emissions, calibration=calibration)
    if family.is_tempered(emissions):
        emissions = replace(emissions, concentration=family.auto_concentration(calibration))
    elif not learner.sizes().any() or (learner.blueprint.means is not None and learner.is_burning_in(pace)):
        emissions = learner.blueprint.emissions(calibration)
    learner.model = replace(learner.model, emissions=emissions)


def _varies(frames: np.ndarray) -> bool:
    return bool((np.fmax.reduce(frames) > np.fmin.reduce(frames)).any())


def _recalibrated(learner: Learner, frames: np.ndarray) -> Calibration | None:
    learner.calibrate_at, learner.spread_since, varies = 4 * learner.n_seen, learner.n_seen, _varies(frames)
    if learner.spread_weight and not varies:  # digital silence has no scale
        return None
    calibration = learner.blueprint.family.calibrate(frames, sequential=learner.blueprint.sequential)
    if learner.spread_weight > WINDOW:  # the running mean knows better
        old = learner.model.emissions.calibration
        return calibration._replace(spread=old.spread, counts=old.counts)
    learner.spread_weight = len(frames) * varies
    return calibration


def _with_running_spread(learner: Learner, frames: np.ndarray, n_new: int, memory: float | None) -> Calibration | None:
    family, calibration = learner.blueprint.family, learner.model.emissions.calibration
    assert isinstance(family, Divergence)
    spread = family.spread(fill_missing(frames), sequential=learner.blueprint.sequential)
    if not spread:
        return None
    learner.spread_weight = min(learner.spread_weight + n_new, max(memory or np.inf, n_new))
    return calibration._replace(
        spread=calibration.spread + (spread - calibration.spread) * n_new / learner.spread_weight
    )
