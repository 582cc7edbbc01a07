import tracemalloc

import numpy as np
import pytest
from scipy.io import wavfile

from bregman_seg import Segmentation
from bregman_seg.plot import plot_segments, plot_spectrogram, style

from .drawn import colors_at, texts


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


def test_ribbons_differ_only_where_the_result_is_wrong(ax, ostinato):
    truth = ostinato.segmentation
    labels = np.array([5, 3, 3, 0, 1, 2, 4, 6, 5])
    found = Segmentation(truth.intervals, labels)
    artists = plot_segments(found, ostinato.samples, sr=8000, reference=truth, ax=ax)
    lower, upper = (
        colors_at(ax, [(start + 0.04, height) for start, _, _ in truth], ax.get_xaxis_transform())
        for height in (0.85, 0.95)
    )
    np.testing.assert_allclose(lower, style.colors(labels), atol=0.01)
    assert np.flatnonzero((lower != upper).any(axis=1)).tolist() == [2]
    assert [line[0, 0] for line in artists.boundaries.get_segments()] == truth.intervals[1:, 0].tolist()


def test_a_name_has_one_colour_in_both_ribbons(ax):
    found, reference = (Segmentation.from_frames(list(names), hop_seconds=1) for names in ("ab", "ba"))
    artists = plot_segments(found, reference=reference, ax=ax)
    np.testing.assert_array_equal(artists.segments.get_facecolor(), artists.reference.get_facecolor()[::-1])


def test_numbers_far_apart_get_colours_of_their_own(ax):
    ribbon = plot_segments(Segmentation.from_frames([-1, 39, 48, 88], hop_seconds=1), ax=ax).segments
    assert len(np.unique(ribbon.get_facecolor(), axis=0)) == 4


def test_names_appear_when_zooming_makes_room(ax):
    plot_segments(Segmentation([[0, 50], [50, 50.2], [50.2, 100]], ["wide", "narrow", "wide"]), legend=False, ax=ax)
    assert [text for text in texts(ax.figure) if text in ("wide", "narrow")] == ["wide", "wide"]
    ax.set_xlim(49.9, 50.3)
    assert "narrow" in texts(ax.figure)


def test_very_many_segments_are_drawn_with_few_boxes(ax):
    labels = np.r_[np.arange(50_000) % 39, np.full(50_000, 39)]
    artists = plot_segments(Segmentation.from_frames(labels, hop_seconds=0.036), ax=ax)
    assert len(artists.segments.get_paths()) <= style.N_COLUMNS
    assert len(np.unique(artists.segments.get_facecolor(), axis=0)) == len(artists.legend.get_texts()) == 40
    np.testing.assert_allclose(colors_at(ax, [(2000, 0.2)], ax.get_xaxis_transform()), style.colors([39]), atol=0.01)


def test_no_segments_leave_the_spectrogram(ax, ostinato):
    nothing = Segmentation([], [])
    artists = plot_segments(nothing, ostinato.samples, sr=8000, reference=nothing, ax=ax)
    assert not artists.segments.get_paths()
    assert "frequency (Hz)" in texts(ax.figure)


def test_bad_input_is_named(ax, ostinato):
    with pytest.raises(ValueError, match="pass sr"):
        plot_spectrogram(ostinato.samples, ax=ax)
    with pytest.raises(ValueError, match="span"):
        plot_spectrogram(ostinato.samples, sr=8000, span=(2, 1), ax=ax)
    with pytest.raises(TypeError, match="from_frames"):
        plot_segments(np.array([0, 0, 1]), ax=ax)
