import librosa
import numpy as np
import pytest
from scipy.signal import periodogram

from bregman_seg import datasets

makers = pytest.mark.parametrize(
    "make",
    [
        datasets.make_ostinato,
        datasets.make_violin,
        datasets.make_scene,
        datasets.make_drum_loop,
        datasets.make_bird_song,
    ],
)


def pieces(recording):
    for start, end, label in recording.segmentation:
        yield label, recording.samples[round(start * recording.sr) : round(end * recording.sr)]


@makers
@pytest.mark.parametrize("sr", [4000, 44100])
def test_the_truth_describes_the_samples(make, sr):
    recording = make(sr=sr, n_repeats=1, noise=0)
    samples, _, segmentation, onsets = recording
    assert samples.dtype == np.float32
    np.testing.assert_array_equal(segmentation.intervals.ravel()[1:-1:2], segmentation.intervals[1:, 0])
    assert segmentation.intervals[[0, -1], [0, 1]].tolist() == [0, len(samples) / sr]
    np.testing.assert_array_equal(onsets, segmentation.drop("silence").intervals[:, 0])
    for label, piece in pieces(recording):
        if label == "silence":
            assert not piece.any()
        else:
            assert 0.1 < np.abs(piece[: sr // 40]).max() <= np.abs(piece).max() < 0.6
            assert abs(piece[-1]) < 1e-3


@makers
def test_the_seed_fixes_the_performance(make):
    first, again, other = (make(sr=8000, n_repeats=1, random_state=seed) for seed in (0, 0, 1))
    np.testing.assert_array_equal(first.samples, again.samples)
    assert not np.array_equal(first.samples, other.samples)
    np.testing.assert_array_equal(first.segmentation.labels, other.segmentation.labels)
    np.testing.assert_allclose(make(sr=11025, n_repeats=1).onsets, first.onsets, atol=2e-4)


@pytest.mark.parametrize("make", [datasets.make_ostinato, datasets.make_violin])
def test_notes_have_the_pitch_of_their_name_and_fit_their_own_template_best(make):
    recording = make(n_repeats=1)
    names = np.unique(recording.segmentation.labels)
    for label, piece in pieces(recording):
        frequencies, power = periodogram(piece, recording.sr, "hann", nfft=2**15)
        templates = datasets.harmonic_templates(names, frequencies)
        np.testing.assert_allclose(templates.sum(axis=1), 1)
        assert names[(np.log(templates) @ np.sqrt(power)).argmax()] == label
        if label != "silence":
            assert frequencies[power.argmax()] == pytest.approx(librosa.note_to_hz(label), rel=0.01)


@pytest.mark.parametrize(
    "bad", [{"sr": 100}, {"n_repeats": 0}, {"noise": -1}, {"n_repeats": 100_000}], ids=lambda bad: str(bad)
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        datasets.make_ostinato(**bad)


def test_templates_refuse_what_is_no_note_or_no_frequency():
    with pytest.raises(ValueError, match="'kick'"):
        datasets.harmonic_templates(["kick"], [0, 1])
    with pytest.raises(TypeError, match="list"):
        datasets.harmonic_templates("A4", [0, 1])
    with pytest.raises(ValueError, match="rising"):
        datasets.harmonic_templates(["A4"], [1, 0])
