from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from bregman_seg import BregmanHMM, BregmanMixture
from bregman_seg.learning.batch.starts import BlindStart, Start, to_substates
from tests.small_models import part_of, specification

STATES = np.repeat(np.arange(12) % 4, 10)
X = np.random.default_rng(0).normal(20 * np.eye(4)[STATES])
AVERAGES = np.array([X[k == STATES].mean(axis=0) for k in range(4)])


def first_emissions(start, spec, sample, seed=0):
    return start.first_model(spec, spec.emissions(spec.calibrate(sample.frames())), sample, 0, seed).emissions


@pytest.mark.parametrize("seed", range(4))
def test_clusters_are_numbered_to_suit_the_topology(seed):
    line = first_emissions(Start(), specification(4).with_topology(moves="left_to_right"), part_of(X[:40]), seed)
    ring = first_emissions(Start(), specification(4).with_topology(moves="cyclic"), part_of(X), seed)
    assert line.means.argmax(axis=1).tolist() == [0, 1, 2, 3]
    assert_allclose(np.roll(ring.means, ring.means[0].argmax(), axis=0), AVERAGES)


def test_known_labels_keep_their_numbers_and_the_others_are_found():
    known = np.full(120, -1)
    known[:3], known[10:13], known[20:23] = 3, 0, 2
    assert_allclose(first_emissions(Start(), specification(4), part_of(X, known=known)).means, AVERAGES[[1, 3, 2, 0]])


def test_a_blind_start_is_at_random_frames_and_as_wide_as_all_the_data():
    emissions = first_emissions(BlindStart(), specification(4, "gaussian_diag"), part_of(X))
    assert_allclose(cdist(emissions.means, X).min(axis=1), 0, atol=1e-9)
    assert_allclose(emissions.covariances, [X.var(axis=0)] * 4)


def test_each_run_is_cut_evenly_among_its_sub_states():
    spec, labels = specification(2).with_topology(n_substates=2, background=0), np.array([0, 0, 1, 1, 1, 1, 1, 1])
    assert to_substates(spec, part_of(X[:8], [6, 2]), labels).tolist() == [0, 0, 1, 1, 2, 2, 1, 2]


@pytest.mark.parametrize("model", [BregmanMixture, BregmanHMM])
def test_a_users_start_gives_the_first_model_of_each_restart(model):
    attempts = []

    class Shifted(Start):
        def first_model(self, spec, emissions, sample, attempt, seed):
            attempts.append(attempt)
            return spec.model(replace(emissions, means=AVERAGES + 1))

    assert_allclose(model(4, init=Shifted(), n_init=3, fixed=["means"]).fit(X).means_, AVERAGES + 1)
    assert attempts == [0, 1, 2]


def test_a_users_sole_model_replaces_the_restarts():
    class Shifted(Start):
        def sole_model(self, problem, *, auto):
            return problem.spec.model(replace(problem.spec.emissions(problem.calibration), means=AVERAGES + 1))

    assert_allclose(BregmanHMM(4, init=Shifted(), fixed=["means"]).fit(X).means_, AVERAGES + 1)
