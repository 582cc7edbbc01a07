"""Recordings longer than what is held in memory, which these tests make small."""

import numpy as np
import pytest

from bregman_seg import Segmentation, Segmenter
from bregman_seg.audio.batch import RecordingSet
from bregman_seg.audio.recordings import AudioInput
from bregman_seg.segmenting import decoding, sample
from tests.audio.sounds import assert_same, tones

SR = 2000
PITCHES = np.random.default_rng(0).choice([0, 220, 330, 550], 400)
SAMPLES, TRUTH = tones(PITCHES, sr=SR)


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_FRAMES", 2048)
    monkeypatch.setattr(decoding, "WINDOW_FRAMES", 2048)


def test_all_is_labelled_from_a_bounded_sample(little_memory):
    calls, segmenter = [], Segmenter(sr=SR)
    assert_same(segmenter.fit_predict(SAMPLES, progress=lambda *call: calls.append(call)), TRUTH)
    assert 1024 <= segmenter.pipeline_[1].n_frames_seen_ <= 2048
    for step in ("Reading", "Labelling"):
        fractions = [fraction for description, fraction in calls if description == step]
        assert fractions == sorted(fractions)
        assert fractions[0] < fractions[-1] == 1


def test_seams_change_nothing(monkeypatch):
    segmenter = Segmenter(sr=SR).fit(SAMPLES)
    whole, score = segmenter.predict(SAMPLES), segmenter.score(SAMPLES)
    monkeypatch.setattr(decoding, "WINDOW_FRAMES", 2048)
    assert_same(segmenter.predict(SAMPLES), whole, 0)
    assert segmenter.score(SAMPLES) == pytest.approx(score)


def test_a_marked_rare_sound_is_always_in_the_sample(little_memory):
    pitches = PITCHES.copy()
    pitches[[45, 301]] = 770
    marks = Segmentation([[22.5, 23]], ["rare"])
    found = Segmenter(sr=SR).fit_predict(tones(pitches, sr=SR)[0], known_states=marks)
    np.testing.assert_allclose(found.intervals[found.labels == "rare"], [[22.5, 23], [150.5, 151]], atol=0.04)


def test_only_a_recording_with_contrast_is_calibrated_by_itself():
    recordings = [AudioInput(tones(pitches, sr=SR)[0], SR, None) for pitches in ([220, 0, 330], [0] * 8)]
    batch = RecordingSet(recordings, Segmenter(sr=SR).fit(SAMPLES[: 5 * SR]).pipeline_, None, None)
    batch.learn([])
    assert [first.normalizer is not None for first in batch.first_passes.values()] == [True, False]
