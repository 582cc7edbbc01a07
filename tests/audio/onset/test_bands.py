import pickle

import librosa
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, eye_array

from bregman_seg.audio.onset.bands import EDGES, N_LEARNED, TILT, FourierBands, LearnedBands, peak_frequencies
from bregman_seg.audio.onset.frames import MODEL_HOP, MODEL_RATE, make_resampler, on_grid
from bregman_seg.audio.onset.ica import cosines
from bregman_seg.kernels.fourier import BandPowers
from bregman_seg.kernels.surprise import decaying_peak, excess_surprise, predict_scales

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("length", "n_fft", "hop"), [(4, 4, 1), (7, 8, 7), (13, 16, 3), (336, 512, 80), (926, 1024, 220)]
)
def test_band_powers_are_those_of_numpys_transform(length, n_fft, hop):
    signal = (RNG.standard_normal((2, length + 18 * hop + hop // 2)) + 3).astype(np.float32)
    window = np.hanning(length + 2)[1:-1] / np.hanning(length + 2).sum()
    filters = csr_array(RNG.random((5, n_fft // 2 + 1)))
    frames = librosa.util.frame(signal.astype(float), frame_length=length, hop_length=hop).swapaxes(1, 2)
    spectra = np.fft.rfft((frames - (frames @ window)[..., None]) * window, n_fft)
    kernel = pickle.loads(pickle.dumps(BandPowers(window, n_fft, hop, filters)))
    assert_allclose(kernel(signal), (np.abs(spectra) ** 2).sum(axis=0) @ filters.T, rtol=1e-4)
    assert_array_equal(kernel(np.ascontiguousarray(signal[:, 3 * hop :])), kernel(signal)[3:])


def test_the_transform_refuses_sizes_that_would_overrun_it():
    with pytest.raises(ValueError, match="power of 2"):
        BandPowers(np.ones(10), 12, 2, eye_array(7, format="csr"))
    with pytest.raises(ValueError, match="do not match"):
        BandPowers(np.ones(10), 16, 2, eye_array(17, format="csr"))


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


@pytest.mark.parametrize("sr", [4000, 8000, 11025, 44100, 192000])
def test_resampled_frames_are_the_sound_at_the_model_rate(sr):
    resampler = make_resampler(sr, 256)
    start = (resampler.matrix @ np.arange(resampler.framing.length))[0] / sr
    stretch = resampler(np.sin(2 * np.pi * 700 * np.arange(resampler.framing.length) / sr).astype(np.float32)[None])
    expected = np.sin(2 * np.pi * 700 * (start + np.arange(256 + MODEL_HOP) / MODEL_RATE))
    assert_allclose(stretch[0, 0], expected - expected[:256].mean(), atol=5e-3)


def test_pieces_end_on_the_grid():
    assert [piece.tolist() for piece in on_grid(np.arange(7), 5, 3)] == [[0], [1, 2, 3], [4, 5, 6]]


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
