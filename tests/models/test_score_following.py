import numpy as np
import pytest

from bregman_seg import BregmanHMM, NegativeBinomial, OnlineHMM, OnlineHSMM, SharedTemplates
from bregman_seg.emissions import Moments

SCORE = [0, 0, 1, 1, 0, 2, 2]
TEMPLATES = 4 * np.eye(3) + 1


def performance():
    """Notes of 40 frames, on an instrument that is not quite the templates'."""
    notes = np.repeat(np.arange(len(SCORE)), 40)
    return (TEMPLATES + 1.5)[SCORE][notes] + np.random.default_rng(0).normal(size=(len(notes), 3)) / 4, notes


def test_a_follower_that_adapts_gets_past_a_repeated_note():
    X, notes = performance()
    law = NegativeBinomial(50, mean=40)
    follower = OnlineHSMM(7, means_init=TEMPLATES[SCORE], duration=law, topology="left_to_right", fixed=["durations"])
    follower.set_params(adaptation=SharedTemplates())
    np.testing.assert_array_equal(follower.fit_predict(X)[20::40], notes[20::40])
    np.testing.assert_array_equal(follower.means_[0], follower.means_[4])
    np.testing.assert_allclose(follower.means_, (TEMPLATES + 1.5)[SCORE], atol=0.5)


@pytest.mark.parametrize("adaptation", [None, SharedTemplates()])
@pytest.mark.parametrize("topology", ["left_to_right", "cyclic"])
def test_equal_states_share_what_they_learn_only_if_that_is_asked_for(topology, adaptation):
    means = (
        OnlineHMM(7, means_init=TEMPLATES[SCORE], topology=topology, adaptation=adaptation).fit(performance()[0]).means_
    )
    assert np.array_equal(means[0], means[4]) == (adaptation is not None)


def test_a_score_needs_its_templates():
    with pytest.raises(ValueError, match="needs a template for each state"):
        OnlineHMM(7, adaptation=SharedTemplates()).fit(performance()[0])
    with pytest.raises(TypeError, match="adaptation must be"):
        OnlineHMM(7, adaptation="score").fit(performance()[0])


def test_pooled_moments_are_those_of_the_joined_frames():
    rng = np.random.default_rng(0)
    parts = [rng.normal(offset, size=(n, 2)) for offset, n in [(0, 5), (9, 7), (3, 11)]]

    def moments(parts):
        scatter = [np.cov(part.T, bias=True) * len(part) for part in parts]
        return Moments(
            np.array([[len(p)] for p in parts], float), np.array([p.mean(0) for p in parts]), np.array(scatter)
        )

    joined = np.vstack([parts[0], parts[2]])
    for found, expected in zip(
        moments(parts).pooled(np.array([1, 0, 1])), moments([joined, parts[1], joined]), strict=True
    ):
        np.testing.assert_allclose(found, expected)


def test_an_accompaniment_is_learned_by_the_notes_to_come_as_well():
    templates = np.eye(8, 12) + 0.01
    notes = np.repeat(np.arange(8), 40)
    X = np.random.default_rng(0).gamma(50, templates[notes] + 0.5 * (np.arange(12) >= 8))
    law = NegativeBinomial(50, mean=40)
    follower = OnlineHSMM.from_parameters(
        means=templates, durations=law, divergence="kl", concentration=0.1, topology="left_to_right"
    ).set_params(adaptation=SharedTemplates())
    assert follower.partial_fit(X[:200]).means_[7, 8:].sum() > 0.3
    np.testing.assert_array_equal(follower.partial_fit(X[200:]).labels_[20::40], [5, 6, 7])


def test_templates_are_shared_after_a_batch_fit_too():
    X, given = performance()[0], {"means_init": TEMPLATES[SCORE], "topology": "left_to_right"}
    means = BregmanHMM(7, adaptation=SharedTemplates(), **given).fit(X).partial_fit(X).means_
    np.testing.assert_array_equal(means[0], means[4])
