import numpy as np
import pytest

from bregman_seg.audio.onset.excerpts import N_EXCERPTS, draw_frames, sample_excerpts
from bregman_seg.audio.onset.frames import MODEL_HOP
from bregman_seg.audio.recordings import OpenAudio


def excerpts_of(samples, **options):
    audio = OpenAudio(100, samples.shape[1], np.array_split(samples, 7))
    return [excerpt.samples for excerpt in sample_excerpts([audio], np.random.RandomState(0), **options)]


def test_the_sample_is_bounded_in_order_and_prefers_sound():
    audio = np.zeros((300, 1000))
    audio[[7, 250], 1] = 7, 250
    excerpts = excerpts_of(audio.reshape(-1, 1))
    assert len(excerpts) == N_EXCERPTS
    assert [samples.max() for samples in excerpts if samples.any()] == [7, 250]


@pytest.mark.parametrize(("n_channels", "length"), [(1, 1000), (8, 1000), (16, 500)])
def test_many_channels_shorten_an_excerpt(n_channels, length):
    assert [len(samples) for samples in excerpts_of(np.ones((5000, n_channels)), first_only=True)] == [length]


def test_frames_are_drawn_once_from_each_offset_of_the_sounding_stretches():
    stretches = np.array([np.zeros(96 + MODEL_HOP), np.arange(96 + MODEL_HOP)])
    frames = draw_frames(stretches, 1000, np.random.RandomState(0))
    assert frames.shape == (MODEL_HOP, 96)
    assert sorted(frames[:, 0]) == list(range(1, MODEL_HOP + 1))
