import librosa
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bregman_seg import STFT

SR = 8000
NOISE = np.random.default_rng(0).standard_normal(40_001)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"n_fft": 64},
        {"n_fft": 255, "hop_length": 100},
        {"n_fft": 400, "hop_length": 160},
        {"n_fft": 1009},
        {"n_fft": 2, "hop_length": 1},
        {"n_fft": 64, "hop_length": 150},
        {"n_fft": 256, "win_length": 101},
        {"n_fft": 256, "hop_length": 50, "center": False},
        {"n_fft": 128, "window": "hamming"},
        {"n_fft": 128, "window": ("kaiser", 4.0)},
        {"n_fft": 128, "window": np.bartlett},
        {"n_fft": 128, "window": np.ones(128)},
    ],
)
def test_magnitudes_are_librosas(params):
    assert_allclose(STFT(**params).transform(NOISE), np.abs(librosa.stft(NOISE, **params)).T, atol=1e-10)


@pytest.mark.parametrize("center", [True, False])
def test_frame_times_are_librosas(center):
    expected = librosa.frames_to_time(np.arange(9), sr=SR, hop_length=100, n_fft=None if center else 256)
    assert_allclose(STFT(256, 100, sr=SR, center=center).frame_times(9), expected)


@pytest.mark.parametrize("limits", [{}, {"fmin": 120.0, "fmax": 3000.0}, {"fmin": 1500.0}])
def test_mel_bands_and_decibels_are_librosas(limits):
    stft = STFT(512, sr=SR, power=2, n_mels=40, log=True, **limits)
    filters = librosa.filters.mel(sr=SR, n_fft=512, n_mels=40, dtype=np.float64, **limits)
    audio = np.r_[NOISE, np.zeros(2000)]
    expected = librosa.power_to_db(filters @ np.abs(librosa.stft(audio, n_fft=512)) ** 2, top_db=None)
    assert_allclose(stft.transform(audio), expected.T, atol=1e-8)
    assert_allclose(stft.frequencies(), librosa.mel_frequencies(42, **{"fmax": SR / 2} | limits)[1:-1])


def test_chroma_finds_the_pitch_class():
    tone = np.sin(2 * np.pi * 440 * np.arange(SR) / SR)
    assert set(STFT(sr=SR, n_chroma=12).transform(tone).argmax(axis=1)) == {9}


def test_frequency_limits_crop_the_bins():
    stft = STFT(64, sr=SR, fmin=250, fmax=1000)
    assert_array_equal(stft.frequencies(), np.arange(250, 1001, 125))
    assert_array_equal(stft.transform(NOISE), STFT(64).transform(NOISE)[:, 2:9])


@pytest.mark.parametrize("params", [{}, {"power": 2, "n_mels": 8, "sr": SR}])
def test_opposed_channels_do_not_cancel(params):
    stft = STFT(64, **params)
    assert_allclose(stft.transform(np.c_[NOISE, -NOISE]), stft.transform(NOISE))


def test_integers_are_scaled_and_float32_stays():
    integers = (NOISE * 1000).astype(np.int16)
    spectra = STFT(64).transform(integers)
    assert spectra.dtype == np.float32
    assert_allclose(spectra, STFT(64).transform(integers / 32768), atol=1e-6)


def test_pandas_output_has_a_row_for_each_frame():
    stft = STFT(8, 4).set_output(transform="pandas")
    assert stft.fit_transform(pd.Series(NOISE[:40])).shape == (11, 5)
    assert [list(frame.columns)[-1] for frame in stft.transform([NOISE[:40], NOISE[:9]])] == ["stft4", "stft4"]


def test_a_frame_comes_out_as_soon_as_its_latency_says():
    stream = STFT(64, 16).stream()
    assert len(stream.push(NOISE[: stream.latency - 1])) == 0
    assert len(stream.push(NOISE[:1])) == 1


@pytest.mark.parametrize(("n_fft", "hop"), [(64, 16), (400, 160), (441, 100), (134, 500)])
@pytest.mark.parametrize("params", [{}, {"power": 0.7, "n_mels": 8, "sr": SR, "log": True}])
def test_cuts_do_not_change_a_bit(n_fft, hop, params):
    stft, audio = STFT(n_fft, hop, **params), np.resize(NOISE, (150_000, 2)).astype(np.float32)
    stream, cuts = stft.stream(), np.cumsum(np.random.default_rng(0).integers(0, 300, 60))
    parts = [*map(stream.push, np.split(audio, cuts)), stream.flush()]
    assert_array_equal(np.concatenate(parts), stft.transform(audio))


def test_a_chunk_that_is_refused_halfway_changes_nothing():
    stream = STFT(64, center=False).stream()
    with pytest.raises(ValueError, match="too loud"):
        stream.push(np.r_[np.zeros(200_000), np.full(100, 3e38)].astype(np.float32))
    assert_array_equal(stream.push(NOISE), STFT(64, center=False).transform(NOISE))


@pytest.mark.parametrize(
    ("params", "audio", "message"),
    [
        ({}, NOISE[:0], "empty"),
        ({}, np.zeros((2, 5000)), "transpose"),
        ({}, np.r_[NOISE, np.nan], "NaN"),
        ({}, np.full(5000, 3e38, np.float32), "too loud"),
        ({"center": False}, NOISE[:100], "too short"),
        ({"n_fft": 10**9}, NOISE, "limit"),
        ({"hop_length": 0}, NOISE, "hop_length"),
        ({"win_length": 4096}, NOISE, "win_length"),
        ({"window": "square"}, NOISE, "window"),
        ({"window": [1.0]}, NOISE, "window"),
        ({"n_mels": 10}, NOISE, "sample rate"),
        ({"sr": SR, "fmin": 5000}, NOISE, "No bin"),
        ({"sr": SR, "n_mels": 10, "n_chroma": 12}, NOISE, "Choose one"),
    ],
)
def test_errors_name_the_cause(params, audio, message):
    with pytest.raises(ValueError, match=message):
        STFT(**params).transform(audio)


def test_a_spectrogram_that_cannot_fit_in_memory_is_refused():
    with pytest.raises(ValueError, match="past the limit"):
        STFT(2**16, 1).transform(np.zeros(200_000))
