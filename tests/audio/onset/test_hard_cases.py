"""What other detectors get wrong, for the function, live and not, and for the class with its defaults."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

from bregman_seg import ICASurpriseOnset, detect_onsets

from .signals import SR, STARTS, noise, notes, tone

TIME = np.arange(3 * SR) / SR


@cache
def fitted_on_notes():
    return ICASurpriseOnset(SR, random_state=0).fit(notes() + 1e-3 * noise(3.7))


DETECTORS = {
    "function": lambda audio: detect_onsets(audio, SR),
    "online": lambda audio: detect_onsets(audio, SR, online=True),
    "class": lambda audio: ICASurpriseOnset(SR, max_iter=2, random_state=0).fit_predict(audio),
    "class fitted on other audio": lambda audio: fitted_on_notes().predict(audio),
}
STEADY = {
    "sine": np.sin(2 * np.pi * 440 * TIME),
    "bass": tone(55 + 0 * TIME, n_harmonics=40),
    "vibrato": tone(440 * 2 ** (0.5 / 12 * np.sin(2 * np.pi * 5 * TIME))),
    "white noise": noise(10),
    "faint pink noise": 1e-7 * noise(5, 0.5),
    "loud brown noise": 1e7 * noise(5, 1),
}
each_detector = pytest.mark.parametrize("detect", DETECTORS.values(), ids=DETECTORS)
each_mode = pytest.mark.parametrize("online", [False, True])


@each_detector
@pytest.mark.parametrize("value", [0.0, 0.3])
def test_silence_has_no_onset(detect, value):
    assert detect(np.full(3 * SR, value)).shape == (0,)


@each_detector
@pytest.mark.parametrize("audio", STEADY.values(), ids=STEADY)
def test_a_steady_sound_has_one_onset_at_time_zero(detect, audio):
    assert_allclose(detect(audio), [0], atol=0.01, strict=False)


def test_well_learned_filters_hear_no_onset_in_the_aliases_of_a_sawtooth():
    assert len(ICASurpriseOnset(SR, random_state=0).fit_predict(2 * (110 * TIME % 1) - 1)) == 1


@each_detector
def test_a_bang_does_not_hide_quiet_notes_a_minute_away(detect):
    audio = np.r_[1e-3 * notes(), np.zeros(60 * SR), 10 * noise(0.05), np.zeros(60 * SR), 1e-3 * notes()]
    assert_allclose(detect(audio), np.r_[STARTS, 63.7, 123.75 + STARTS], atol=0.015)


@each_detector
@pytest.mark.parametrize("hiss", [0, 1e-3])
def test_clicks_are_timed_within_10_ms(detect, hiss):
    audio = hiss * noise(3.7)
    audio[np.round(np.r_[0, STARTS] * SR).astype(int)] = 1
    assert_allclose(detect(audio), np.r_[0, STARTS], atol=0.01)


@each_detector
def test_a_clip_too_short_to_learn_from_gets_its_onsets(detect):
    assert_allclose(detect(notes()[3200:5600]), [0.05], atol=0.01)
    assert detect(np.r_[0.0, 1, -1, 0.5]).tolist() == [0]


@each_detector
def test_no_onset_lies_past_the_end(detect):
    for extra in range(0, 480, 37):
        audio = notes()[3000 : 4000 + extra]
        assert (detect(audio) <= len(audio) / SR).all()
    assert len(detect(audio)) == 1


@each_detector
@pytest.mark.parametrize("shape", [{"attack": 1e-5, "release": 1e-5}, {"attack": 0.04, "release": 0.04}], ids=str)
def test_the_end_of_a_held_note_is_no_onset(detect, shape):
    assert_allclose(detect(notes(decay=9, n_harmonics=1, **shape)), STARTS, atol=0.02)


@each_detector
def test_a_short_burst_of_noise_has_one_onset(detect):
    audio = noise(10) * (np.arange(10 * SR) % (SR // 2 + 37) >= 0.3 * SR)
    assert len(detect(audio)) == 20


@each_detector
def test_a_change_of_pitch_alone_is_an_onset(detect):
    audio = tone(np.repeat(220 * 2 ** (np.array([0, 2, 4, 5, 7, 12]) / 12), SR // 2))
    assert_allclose(detect(audio), np.arange(6) / 2, atol=0.02)


@each_detector
def test_channels_cannot_cancel(detect):
    assert_allclose(detect(np.c_[notes(), -notes()]), STARTS, atol=0.01)


@each_detector
def test_sound_above_the_learned_band_is_heard(detect):
    envelope = np.abs(notes(n_harmonics=1)) > 0
    assert_allclose(detect(envelope * np.sin(2 * np.pi * 6500 * np.arange(len(envelope)) / SR)), STARTS, atol=0.01)


@each_mode
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("gain", "offset"), [(1e-12, 0), (1e-4, 0), (1e4, 0), (1e12, 0), (1, 0.5), (1e-2, -1)])
def test_gain_and_offset_move_nothing(online, dtype, gain, offset):
    found = detect_onsets((gain * notes() + offset).astype(dtype), SR, online=online)
    assert_allclose(found, detect_onsets(notes(), SR, online=online), atol=1e-4)


@each_mode
@pytest.mark.parametrize("n_samples", [1, 53, 80, 131, 30 * SR + 7])
def test_leading_silence_moves_nothing(online, n_samples):
    found = detect_onsets(np.r_[np.zeros(n_samples), notes()], SR, online=online)
    assert_allclose(found - n_samples / SR, detect_onsets(notes(), SR, online=online), atol=0.005)


@each_mode
@pytest.mark.parametrize("sr", [8000, 11025, 22050, 44100, 48000, 96000, 192000, 384000])
def test_the_sample_rate_moves_nothing(online, sr):
    assert_allclose(detect_onsets(notes(sr), sr, online=online), detect_onsets(notes(), SR, online=online), atol=0.007)


@each_mode
@pytest.mark.parametrize("sr", [8000, 44100])
def test_a_lone_click_is_timed_wherever_it_falls_in_a_hop(online, sr):
    for position in sr // 10 + np.arange(0, sr // 100, sr // 2000):
        click = np.arange(sr // 4) == position
        assert_allclose(detect_onsets(1.0 * click, sr, online=online), [position / sr], atol=0.009)
