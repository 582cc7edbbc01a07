from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.pipeline import Pipeline

from bregman_seg import STFT
from bregman_seg.plot.fitted import frequencies_of, label_names, learned, rows_of


def pipeline(*steps):
    return Pipeline([(str(number), step) for number, step in enumerate(steps)])


def test_an_attribute_comes_from_the_last_step_that_has_it():
    steps = pipeline(SimpleNamespace(means_=1, transmat_=2), SimpleNamespace(means_=3, transmat_=None))
    for holder in (steps, SimpleNamespace(pipeline_=steps)):
        assert (learned(holder, "cluster_centers_", "means_"), learned(holder, "transmat_")) == (3, 2)
    with pytest.raises(ValueError, match="durations_, but this Pipeline has none"):
        learned(steps, "durations_")


def test_names_are_the_users_then_the_models_then_numbers():
    model = SimpleNamespace(state_names_=np.array(["low", "high"]))
    assert label_names(model, "abc", 3) == ["a", "b", "c"]
    assert label_names(model, None, 3) == ["low", "high", 2]
    assert label_names(SimpleNamespace(pipeline_=pipeline(model), classes_=np.array(["x", "y"])), None, 2) == ["x", "y"]
    assert label_names(SimpleNamespace(), None, 2) == [0, 1]


def test_only_substates_are_numbered_within_their_label():
    names, owners = rows_of(SimpleNamespace(state_labels_=np.array([0, 1, 1])), "ab", 3)
    assert (names, owners.tolist()) == (["a", "b (1)", "b (2)"], [0, 1, 1])


def test_features_have_frequencies_only_if_they_are_the_bins_of_an_stft():
    np.testing.assert_allclose(frequencies_of(pipeline(STFT(64, sr=8000)), 33), np.fft.rfftfreq(64, 1 / 8000))
    assert frequencies_of(pipeline(STFT(64, sr=8000)), 10) is None
    assert frequencies_of(pipeline(STFT(64)), 33) is None
