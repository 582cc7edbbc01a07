import numpy as np
import pytest

from bregman_seg import Segmenter, segment
from bregman_seg.datasets import make_ostinato
from bregman_seg.metrics import ami

RECORDING = make_ostinato(sr=8000)


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize("where", [100, 30_000])
def test_one_wild_sample_does_not_bury_the_recording(online, where):
    samples = RECORDING.samples.astype(float)
    samples[where] = 1e6
    assert ami(RECORDING.segmentation, segment(samples, 8000, online=online)) > 0.88


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize("offset", [100, 1e8])
def test_a_constant_offset_does_not_either(online, offset):
    assert ami(RECORDING.segmentation, segment(RECORDING.samples + np.float64(offset), 8000, online=online)) > 0.88


def test_the_offset_is_found_however_the_stream_is_cut():
    samples = RECORDING.samples[:20_000] + np.float64(100)
    whole, cut = (Segmenter(sr=8000, online=True).stream() for _ in range(2))
    events = [event for chunk in np.split(samples, [1, 1, 90, 700]) for event in cut.push(chunk)]
    assert events == whole.push(samples)
    assert len(events) > 4
