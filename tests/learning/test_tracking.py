import numpy as np
import pytest

from bregman_seg.learning.tracking import CalibrationTracker
from tests.small_models import specification


def track(divergence, X, memory=np.inf):
    """Return the last calibration, and the counts of frames at which there was a new one."""
    spec, tracker, times = specification(2, divergence), CalibrationTracker(), []
    emissions = spec.emissions(spec.guess_calibration(X[:1]))
    for n in range(8, len(X) + 1, 8):
        if (calibration := tracker.update(spec, emissions, n, X[:n], 8, memory)) is not None:
            emissions = emissions.recalibrated(calibration)
            times.append(n)
    return emissions.calibration, times


def test_a_calibration_is_due_when_the_frames_have_grown_fourfold():
    assert track("gaussian_diag", np.random.default_rng(0).normal(size=(600, 2)))[1] == [8, 32, 128, 512]


def test_constant_frames_neither_delay_nor_replace_a_calibration():
    X = np.zeros((600, 2))
    X[44:60] = np.random.default_rng(0).normal(size=(16, 2))
    assert track("gaussian_diag", X)[1] == [8, 32, 48]


def test_the_spread_is_that_of_all_frames_or_of_those_in_memory():
    shapes = np.repeat([10.0, 100], 1000)[:, None]
    X, spec = np.random.default_rng(0).gamma(shapes, 1 / shapes, (2000, 20)), specification(2, "itakura_saito")
    assert track("itakura_saito", X)[0].spread == pytest.approx(spec.calibrate(X).spread, rel=0.15)
    assert track("itakura_saito", X, 130)[0].spread == pytest.approx(spec.calibrate(X[1000:]).spread, rel=0.15)
