import numpy as np
from numpy.testing import assert_allclose

from bregman_seg.audio.following import SHARED_FRAMES, SharedTemplates
from bregman_seg.emissions import Moments
from bregman_seg.learning.learner import ANCHOR
from tests.small_models import specification


def adapted(spec, weights, means):
    moments = Moments(np.array(weights, dtype=float)[:, None], np.array(means, dtype=float), None)
    return SharedTemplates().prepare(spec)(spec.emissions(spec.guess_calibration()), moments)


def test_equal_templates_pool_their_frames_at_the_same_place_in_a_note():
    spec = specification(3, "poisson", means=np.repeat([[1.0], [5], [1]], 2, axis=0)).with_topology(n_substates=2)
    moments = adapted(spec, [1, 1, 1, 1, 3, 1], [[2], [4], [6], [7], [10], [2]])
    assert_allclose(moments.mean[:, 0], [8, 3, 6, 7, 8, 3])


def test_what_is_heard_beyond_a_template_is_half_believed_of_a_note_to_come():
    spec = specification(2, "kl", means=np.eye(2, 3), prior_strength=0.1, concentration=5.0)
    moments = adapted(spec, [ANCHOR + SHARED_FRAMES, 0], [[0.6, 0, 0.4], [0, 1, 0]])
    assert_allclose(moments.mean[1], np.array([0, 1, 0.2]) / 1.2)
