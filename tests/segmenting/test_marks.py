from types import SimpleNamespace

import numpy as np
import pytest

from bregman_seg import Segmentation
from bregman_seg.segmenting.marks import check_all_sampled, label_names, marked_labels, read_marks


def test_names_are_numbered_alike_in_all_recordings():
    given = [Segmentation([[0, 1], [2, 3]], ["c", "a"]), None, Segmentation([[0, 1]], ["b"])]
    (first, second, third), names = read_marks(given, [None] * 3)
    assert (first.labels.tolist(), second, third.labels.tolist(), names) == ([2, 0], None, [1], ["a", "b", "c"])


def test_minus_one_is_no_mark():
    assert read_marks(Segmentation([[0, 1]], [-1]), [None]) == ([None], [])


def test_frames_outside_the_marks_are_unknown():
    marks = Segmentation([[1, 2]], [0])
    assert marked_labels(marks, np.array([0.5, 1.5])).tolist() == [-1, 0]
    assert marked_labels(marks, np.array([0.5, 2.5])) is None


def test_a_name_with_no_frame_is_refused():
    with pytest.raises(ValueError, match=r"marks \['b'\] only"):
        check_all_sampled(["a", "b"], [np.array([-1, 0])])


@pytest.mark.parametrize(
    ("marked", "expected"),
    [([], [0, 1, 2]), ([7], [7, 8, 9]), (["state 2"], ["state 2", "background", "state 2'"])],
)
def test_unmarked_labels_get_names_that_differ_from_the_users(marked, expected):
    assert label_names(marked, SimpleNamespace(n_states_=3, background_state_=1)).tolist() == expected
