import numpy as np
import pytest

from bregman_seg import Segmentation, Segmenter, datasets, write_labels
from tests.audio.sounds import SR, assert_same, first_marks, heartbeat, share_right, tones

SAMPLES, TRUTH = tones([220, 330, 0, 550, 330, 220, 550, 0, 220, 330])


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize("n_states", [4, "auto"])
def test_names_come_back_and_unmarked_sounds_get_their_own(tmp_path, online, n_states):
    write_labels(Segmentation([[0, 0.5], [0.5, 1]], ["low", "middle"]), tmp_path / "marks.txt")
    found = Segmenter(n_states, sr=SR, online=online).fit_predict(SAMPLES, known_states=tmp_path / "marks.txt")
    assert_same(found, TRUTH)
    assert found.labels[[5, 9]].tolist() == ["low", "middle"]


def test_numbers_are_names_too():
    found = Segmenter(sr=SR).fit_predict(SAMPLES, known_states=first_marks(TRUTH, [220, 550], 1))
    assert_same(found, TRUTH)
    assert set(found.labels.tolist()) == {220, 550, 551, 552}


def test_a_wholly_marked_recording_labels_another():
    other, truth = tones([550, 0, 330, 220])
    found = Segmenter(sr=SR).fit_predict([other, SAMPLES], known_states=[None, TRUTH])
    assert found[0].labels.tolist() == truth.labels.tolist()


def test_marked_syllables_lie_on_an_unmarked_background():
    song = datasets.make_bird_song(n_repeats=6)
    names = sorted(set(song.segmentation.labels) - {"silence"})
    segmenter = Segmenter(sr=song.sr, typical_duration=0.1)
    found = segmenter.fit_predict(song.samples, known_states=first_marks(song.segmentation, names, 2))
    assert segmenter.background_label_ == "background"
    assert found.drop("background").labels.tolist() == song.segmentation.drop("silence").labels.tolist()


def test_marks_name_the_phases_of_a_cycle():
    samples, truth = heartbeat()
    names = np.unique(truth.labels)
    found = Segmenter(sr=2000, typical_duration=0.15).fit_predict(samples, known_states=first_marks(truth, names, 2))
    assert share_right(truth, found, names) > 0.9


@pytest.mark.parametrize(
    ("known_states", "message"),
    [
        ([TRUTH, TRUTH], "for each of the 1 recording"),
        (np.zeros(160), "Segmentations"),
        (Segmentation([[0, 1], [50, 51]], ["here", "late"]), "late.*past the end"),
        (TRUTH, "needs 4 states"),
    ],
)
def test_bad_marks_are_refused(known_states, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Segmenter(3, sr=SR).fit(SAMPLES, known_states=known_states)
