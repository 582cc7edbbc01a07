import numpy as np
import pytest

from bregman_seg import OnlineHMM
from bregman_seg.audio.births import USUAL_CONCENTRATION, SpectralBirths
from bregman_seg.learning.online.gain_births import GainBirths


def spectra(depth):
    """Two very steady sounds of unit sum. Their divergence is about depth² / 2."""
    shapes = 1 + depth * np.outer(np.arange(200) >= 100, np.resize([1, -1], 40))
    X = np.random.default_rng(0).gamma(1e5, shapes)
    return X / X.sum(axis=1, keepdims=True)


def fitted(X, births, **params):
    return OnlineHMM(5, divergence="kl", births=births, **params).fit(X)


@pytest.mark.parametrize("gain", [1, 1000])
def test_after_a_very_steady_opening_a_change_is_worth_only_the_usual_nats(gain):
    assert fitted(gain * spectra(0.1), "auto").n_states_ == 2
    assert fitted(gain * spectra(0.1), SpectralBirths()).n_states_ == 1
    assert fitted(gain * spectra(0.8), SpectralBirths()).n_states_ == 2


def test_a_given_concentration_is_believed():
    ours, plain = (
        fitted(spectra(0.1), births, concentration=100 * USUAL_CONCENTRATION)
        for births in (SpectralBirths(), GainBirths())
    )
    assert ours.n_states_ == 2
    assert ours.labels_.tolist() == plain.labels_.tolist()
