import tracemalloc

import numpy as np
import pytest
from scipy.io import wavfile

from bregman_seg.plot import style
from bregman_seg.plot.spectrogram import plot_spectrogram


def beep(sr, seconds, at, hz):
    t = np.arange(round(seconds * sr)) / sr
    return (np.sin(2 * np.pi * hz * t) * np.exp(-(((t - at) / 0.01) ** 2))).astype(np.float32)


def loudest(mesh):
    row, column = np.unravel_index(mesh.get_array().argmax(), mesh.get_array().shape)
    return mesh.get_coordinates()[row : row + 2, column : column + 2].mean(axis=(0, 1))


@pytest.mark.parametrize(
    ("sr", "seconds", "span"), [(4000, 5, None), (192_000, 2, None), (8000, 300, None), (8000, 300, (209.5, 211))]
)
def test_a_short_beep_is_drawn_at_its_time_and_frequency(ax, sr, seconds, span):
    time, hz = loudest(plot_spectrogram(beep(sr, seconds, 0.7 * seconds, 1500), sr=sr, span=span, ax=ax))
    assert time == pytest.approx(0.7 * seconds, abs=np.ptp(ax.get_xlim()) / style.N_COLUMNS + 0.002)
    assert hz == pytest.approx(1500, rel=0.04)


def test_levels_are_decibels_of_mean_power_whatever_the_gain(ax):
    tone = np.sin(np.arange(8000 * 100))
    for gain in (1e-8, 1e4):
        levels = plot_spectrogram(gain * np.r_[tone, tone / 10], sr=8000, ax=ax).get_array().max(axis=0)
        np.testing.assert_allclose(levels[5:595], 0, atol=0.5)
        np.testing.assert_allclose(levels[605:-5], -20, atol=0.5)


def test_a_path_equals_its_samples_and_channels_do_not_cancel(ax, tmp_path, ostinato):
    wavfile.write(path := tmp_path / "opposed.wav", 8000, np.column_stack([ostinato.samples, -ostinato.samples]))
    expected = plot_spectrogram(ostinato.samples, sr=8000, ax=ax).get_array()
    for channel in (None, 1):
        np.testing.assert_allclose(plot_spectrogram(path, channel=channel, ax=ax).get_array(), expected, atol=0.1)


def test_an_offset_does_not_hide_a_quiet_recording(ax, ostinato):
    quiet = 1e-4 * ostinato.samples.astype(float)
    plain, shifted = (plot_spectrogram(quiet + offset, sr=8000, ax=ax).get_array() for offset in (0, 0.3))
    np.testing.assert_allclose(shifted, plain, atol=0.2)


def test_memory_does_not_grow_with_the_recording(ax, tmp_path):
    peaks = []
    for minutes in (1, 20):
        wavfile.write(path := tmp_path / f"{minutes}.wav", 8000, np.ones(minutes * 60 * 8000, np.int16))
        tracemalloc.start()
        plot_spectrogram(path, ax=ax)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.parametrize("n_samples", [1, 50, 8000])
def test_silence_is_dark(ax, n_samples):
    assert (plot_spectrogram(np.zeros(n_samples), sr=8000, ax=ax).get_array().filled(0) == -70).all()


def test_time_past_the_end_is_blank(ax, ostinato):
    blank = plot_spectrogram(ostinato.samples[:8000], sr=8000, span=(0, 2), ax=ax).get_array().mask.all(axis=0)
    assert not blank[:595].any()
    assert blank[605:].all()


def test_bad_input_is_named(ax, ostinato):
    with pytest.raises(ValueError, match="pass sr"):
        plot_spectrogram(ostinato.samples, ax=ax)
    with pytest.raises(ValueError, match="span"):
        plot_spectrogram(ostinato.samples, sr=8000, span=(2, 1), ax=ax)
