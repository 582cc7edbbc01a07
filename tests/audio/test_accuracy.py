"""Floors a little under the measured accuracy, on some of the labelled recordings."""

import numpy as np
import pytest

from bregman_seg import Segmenter, read_labels, segment
from bregman_seg.metrics import ami
from tests.audio.sounds import first_marks, share_right


@pytest.mark.parametrize(
    ("corpus", "typical_duration", "floors"),
    [
        ("bach10", 0.5, {"given": 0.84, "auto": 0.83, "online": 0.76}),
        ("dcase16", 1.0, {"given": 0.68, "auto": 0.65, "online": 0.58}),
        ("finch", 0.08, {"given": 0.84, "auto": 0.84, "online": 0.7}),
        ("heart", 0.15, {"given": 0.5, "auto": 0.5, "online": 0.11}),
    ],
)
@pytest.mark.parametrize("mode", ["given", "auto", "online"])
def test_labels_agree_with_the_reference(recordings, corpus, typical_duration, floors, mode):
    scores = []
    for path in sorted((recordings / "segments" / corpus).glob("*.flac"))[:4]:
        truth = read_labels(path.with_suffix(".lab"))
        n_states = "auto" if mode == "auto" else len(set(truth.labels))
        found = segment(path, n_states=n_states, typical_duration=typical_duration, online=mode == "online")
        scores.append(ami(truth, found))
    assert np.mean(scores) > floors[mode]


@pytest.mark.parametrize("together", [False, True])
def test_three_marks_for_each_syllable_label_other_songs(recordings, together):
    paths = sorted((recordings / "segments" / "finch").glob("*.flac"))
    truths = [read_labels(path.with_suffix(".lab")) for path in paths]
    names = sorted(set(truths[0].labels) - {"silence"})
    marks = [first_marks(truths[0], names, 3)] + [None] * 4 * together
    segmenter = Segmenter(typical_duration=0.08).fit(paths[: len(marks)], known_states=marks)
    for truth, found in zip(truths[1:], segmenter.predict(paths[1:]), strict=True):
        assert share_right(truth, found, names) > 0.9
        assert np.isin(found.labels, names).sum() == pytest.approx(np.isin(truth.labels, names).sum(), rel=0.1)
