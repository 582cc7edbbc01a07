from collections import namedtuple

import numpy as np
import pytest

from bregman_seg.kernels.peaks import find_peaks

SETTINGS = {
    "before": 20,
    "after": 20,
    "least": 5,
    "crowding": 0,
    "shoulder": 0,
    "quantile": 0.4,
    "contrast": 1.5,
    "jitter": 0,
    "hush": 0.1,
    "mask_before": 7,
    "mask_after": 7,
    "mask": 0.25,
    "valley": 0.25,
    "fade_after": 4,
    "fade": 0.5,
    "backtrack": 0,
}
Settings = namedtuple("Settings", SETTINGS, defaults=SETTINGS.values())
FRAMES = np.arange(100)


def spikes(heights, background=0.0):
    """A surprise signal whose peaks, once it is smoothed, rise these heights above the background."""
    surprise = np.full(100, float(background))
    surprise[list(heights)] += 2 * np.array(list(heights.values()))
    return surprise


def peaks(surprise, level=1.0, weight=1.0, **settings):
    return find_peaks(surprise, level * np.ones(100), np.full(59, weight), 100, Settings(**settings))


def test_a_peak_is_at_the_vertex_of_a_parabola_through_the_smoothed_signal():
    surprise = np.maximum(100 - 4 * (FRAMES - 50.3) ** 2, 0)
    assert peaks(surprise)[:, 0] == pytest.approx([50, 0.3, surprise[49:52] @ [0.25, 0.5, 0.25]])
    smoothed = np.convolve(surprise, [0.25, 0.5, 0.25], "same")
    assert peaks(surprise, backtrack=2)[1, 0] == pytest.approx(0.3 - 2 * smoothed[47] / smoothed[50])


@pytest.mark.parametrize(
    ("surprise", "options", "expected"),
    [
        pytest.param(spikes({30: 5.1, 60: 4.9}), {}, [30], id="least"),
        pytest.param(spikes({30: 2.6, 60: 2.4}), {"weight": 2.0}, [30], id="weight"),
        pytest.param(spikes({30: 5.4, 60: 5.2}), {"crowding": 1}, [30], id="crowding"),
        pytest.param(spikes({30: 51, 60: 49}, 100), {}, [30], id="contrast"),
        pytest.param(spikes({30: 71, 60: 69}, 100), {"jitter": 2}, [30], id="jitter"),
        pytest.param(spikes({30: 100, 35: 26, 60: 24, 65: 100}), {}, [30, 35, 65], id="mask"),
        pytest.param(spikes({30: 100, 33: 90, 60: 100, 64: 90}), {}, [30, 60, 64], id="valley"),
        pytest.param(spikes({30: 100, 60: 100}), {"level": np.where(FRAMES < 62, 1, 0.4)}, [30], id="fade"),
    ],
)
def test_each_test_rejects_only_the_peak_that_fails_it(surprise, options, expected):
    assert peaks(surprise, **options)[0].tolist() == expected


def test_silence_after_a_burst_is_not_its_background():
    surprise, level = spikes({50: 30}, 100) * (FRAMES < 56), np.where(FRAMES < 56, 1.0, 0)
    assert 50 in peaks(surprise, level, hush=0, quantile=0.3)[0]
    assert 50 not in peaks(surprise, level, quantile=0.3)[0]


def test_settings_that_reach_past_the_frames_are_refused():
    with pytest.raises(ValueError, match="reaches past"):
        peaks(np.zeros(100), after=21)
