import numpy as np
import pytest
from numpy.testing import assert_allclose

from bregman_seg.audio.onset.densities import fit_density, untrained, update_density

FRAMES = np.random.default_rng(0).standard_normal((2000, 96)).cumsum(axis=1)


@pytest.mark.parametrize(("method", "sizes"), [("conditional", [96]), ("ica", [96, 16]), ("pca", [80])])
def test_each_method_models_its_parts_of_a_frame(method, sizes):
    assert [len(matrix) for matrix in untrained(method, 96).components] == sizes


@pytest.mark.parametrize(("n_frames", "is_full"), [(2000, True), (1000, False)])
def test_a_full_matrix_is_fitted_only_to_enough_frames(n_frames, is_full):
    (matrix,) = fit_density("pca", FRAMES[:n_frames], 1, np.random.RandomState(0))[0].components
    products = matrix @ matrix.T  # diagonal for scaled cosines
    assert np.allclose(products, np.diag(np.diag(products))) != is_full


def test_silence_is_no_step_and_the_first_sound_sets_the_scale():
    density, noise = untrained("energy", 96), np.random.default_rng(0).normal(0, 5, (50, 1, 176))
    assert update_density(density, 0 * noise) is density
    updated = update_density(density, noise)
    assert updated.n_updates == 1
    assert_allclose(updated.components[0], np.eye(80) / 5, rtol=0.05)
