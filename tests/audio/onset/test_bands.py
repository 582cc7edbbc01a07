import numpy as np
import pytest
from numpy.testing import assert_allclose

from bregman_seg.audio.onset.bands import EDGES, N_LEARNED, TILT, FourierBands, LearnedBands, peak_frequencies
from bregman_seg.audio.onset.frames import MODEL_RATE
from bregman_seg.audio.onset.ica import cosines
from bregman_seg.kernels.surprise import decaying_peak, excess_surprise, predict_scales

RNG = np.random.default_rng(0)


def test_channels_add_their_powers_and_an_offset_has_none():
    signal = np.random.default_rng(0).standard_normal((2, 2000)).astype(np.float32)
    bands = FourierBands(8000)
    assert_allclose(bands(signal + 100).bands, bands(signal[:1]).bands + bands(signal[1:]).bands, rtol=1e-2)


@pytest.mark.parametrize("sr", [8000, 22050, 48000])
def test_both_bases_put_a_tones_power_in_its_band(sr):
    for bands in FourierBands(sr), LearnedBands(sr, cosines(256)):
        power = bands(np.sin(2 * np.pi * 1000 * np.arange(sr // 10) / sr).astype(np.float32)[None]).bands
        assert abs(EDGES[1 + power[0].argmax()] - 1000) < 30
        assert_allclose(power.sum(axis=1), 0.5, rtol=0.15)


def test_learned_bands_meet_the_sinusoids_at_one_level():
    signal = RNG.standard_normal((1, 160000)).astype(np.float32)
    power = LearnedBands(16000, cosines(256))(signal).bands.mean(axis=0)
    density = power / (EDGES[2:] - EDGES[:-2])[: len(power)] / EDGES[1 : len(power) + 1] ** TILT
    assert_allclose(density[N_LEARNED - 12 : N_LEARNED - 4].mean(), density[N_LEARNED:][:8].mean(), rtol=0.1)


def test_a_source_keeps_its_frequency_whatever_its_gain():
    frequencies = peak_frequencies(cosines(256) * RNG.lognormal(0, 3, (256, 1)))
    assert_allclose(frequencies[4:-4], np.arange(4, 252) * MODEL_RATE / 512, atol=4)


def test_the_conditional_kernels_follow_their_formulas():
    magnitude = RNG.lognormal(0, 3, (30, 139))
    last = magnitude[2:-1]
    neighbours = np.pad(np.maximum(last[:, :-2], last[:, 2:]), ((0, 0), (1, 1)))
    scale = np.max([last, 0.5 * neighbours, 0.9 * (magnitude[:-3] + magnitude[1:-2] + last) / 3], axis=0)
    assert_allclose(predict_scales(magnitude, 3, 0.5, 0.9), scale)

    now, floor = 1e3 * magnitude[3:], RNG.random(27)
    ratio = (now + floor[:, None]) / (scale + floor[:, None])
    expected = np.maximum(np.log1p(ratio**2) - np.log1p(1.1**2), 0).sum(axis=1)
    assert_allclose(excess_surprise(now, scale, floor, 1.1), expected)
    assert decaying_peak(np.array([1.0, 8, 1, 3]), 4, 0.5).tolist() == [2, 8, 4, 3]
