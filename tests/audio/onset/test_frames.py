import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bregman_seg.audio.onset.frames import (
    CONTEXT,
    MODEL_HOP,
    MODEL_RATE,
    OnsetFramer,
    frame_audio,
    make_resampler,
    on_grid,
)

FRAMING = frame_audio(1000, 0.025, 0.015)


def test_frames_end_every_10_ms_and_describe_an_earlier_time():
    assert (FRAMING.hop, FRAMING.length) == (10, 25)
    assert_allclose(FRAMING.ends(np.arange(3)), [0.01, 0.02, 0.03])
    assert_allclose(FRAMING.times(np.arange(3)), [0, 0.005, 0.015])


def test_each_hop_completes_a_frame_after_its_context():
    framer, samples = OnsetFramer(FRAMING), 1e9 + np.arange(20.0)[:, None]
    assert framer.push(samples[:9]) is None
    assert_array_equal(framer.push(samples[9:10]), [np.r_[np.zeros(15 + CONTEXT * 10), 0:10]])
    assert_array_equal(framer.push(samples[10:]), [np.r_[np.zeros(5 + CONTEXT * 10), 0:20]])
    assert framer.flush() is None


def test_audio_shorter_than_a_hop_is_extended_by_its_last_sample():
    framer = OnsetFramer(FRAMING)
    assert framer.flush() is None
    framer.push(np.array([[1.0], [3.0]]))
    assert_array_equal(framer.flush(), [np.r_[np.zeros(16 + CONTEXT * 10), np.full(9, 2)]])


@pytest.mark.parametrize("sr", [4000, 8000, 11025, 44100, 192000])
def test_resampled_frames_are_the_sound_at_the_model_rate(sr):
    resampler = make_resampler(sr, 256)
    start = (resampler.matrix @ np.arange(resampler.framing.length))[0] / sr
    stretch = resampler(np.sin(2 * np.pi * 700 * np.arange(resampler.framing.length) / sr).astype(np.float32)[None])
    expected = np.sin(2 * np.pi * 700 * (start + np.arange(256 + MODEL_HOP) / MODEL_RATE))
    assert_allclose(stretch[0, 0], expected - expected[:256].mean(), atol=5e-3)


def test_pieces_end_on_the_grid():
    assert [piece.tolist() for piece in on_grid(np.arange(7), 5, 3)] == [[0], [1, 2, 3], [4, 5, 6]]
