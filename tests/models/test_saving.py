from dataclasses import fields, is_dataclass

import numpy as np
import pytest
from numpy.testing import assert_equal
from sklearn.base import BaseEstimator

from bregman_seg import BregmanMixture, OnlineHMM, OnlineHSMM, StickyKMeans
from bregman_seg.emissions import Calibration
from bregman_seg.models.saving import centres_from_state, centres_to_state, from_state, to_state
from bregman_seg.state import Fields
from tests.reference import make_frames

X = make_frames("itakura_saito", 150)[0]


def contents(value):
    """Return every field of nested dataclasses and tuples, so that one that is not saved shows."""
    if isinstance(value, Calibration):
        value = value._replace(provisional=False)  # only a family of the user's reads it, and a file cannot hold one
    if is_dataclass(value):
        return {field.name: contents(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, BaseEstimator):
        return type(value), value.get_params()
    return [contents(item) for item in value] if isinstance(value, tuple) else value


def as_fields(state, **changes):
    return Fields(state.fitted, n_features_in=6, **changes), Fields(state.resume)


@pytest.mark.parametrize("model", [BregmanMixture, OnlineHMM, OnlineHSMM])
@pytest.mark.parametrize("divergence", ["kl", "gaussian_full"])
def test_every_field_of_a_learner_comes_back(model, divergence):
    learner = model(5, divergence=divergence).partial_fit(X)._learner
    loaded = from_state(*as_fields(to_state(learner)), model._chain)
    loaded.n_revisions = learner.n_revisions  # it only matters to an open stream
    assert_equal(contents(loaded), contents(learner))


def test_every_field_of_the_centres_comes_back():
    centres = StickyKMeans(5, divergence="poisson").partial_fit(X)._learner
    assert_equal(contents(centres_from_state(*as_fields(centres_to_state(centres)))), contents(centres))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"means": np.ones((2, 6))}, "do not sum to 1"),
        ({"transmat": np.ones((2, 2))}, "transmat must hold probabilities"),
        ({"state_labels": np.array([1, 0])}, "count up from 0"),
        ({"n_states": 3}, "n_states"),
    ],
)
def test_values_that_disagree_are_refused(changes, message):
    state = to_state(OnlineHMM(2, divergence="kl").fit(X[:20])._learner)
    with pytest.raises(ValueError, match=message):
        from_state(*as_fields(state, **changes), OnlineHMM._chain)
