from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose

from bregman_seg.learning.model import numbers_by_appearance
from bregman_seg.learning.passes import smoothed
from tests.small_models import overlapping_frames, overlapping_model, part_of

PART = part_of(overlapping_frames(30))
WITH_SUBSTATES = replace(overlapping_model(), labels=np.array([0, 1, 1]), background=0)


def test_a_labels_probability_is_the_sum_of_its_states():
    assert_allclose(WITH_SUBSTATES.by_label(np.array([[0.5, 0.2, 0.3, 9]])), [[0.5, 0.5]])


def test_relabelling_only_renames():
    model, states = WITH_SUBSTATES.relabelled(np.array([1, 0]))
    assert (states.tolist(), model.labels.tolist(), model.background) == ([1, 2, 0], [0, 0, 1], 1)
    assert_allclose(smoothed(model, PART), smoothed(WITH_SUBSTATES, PART)[:, ::-1])


def test_labels_are_numbered_as_they_appear_and_absent_ones_last():
    paths = [np.append(np.full(20_000, 3), 0), np.array([3, 4, 0])]
    assert numbers_by_appearance(paths, 5).tolist() == [1, 3, 4, 0, 2]
