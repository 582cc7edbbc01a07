import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bregman_seg import SpectrumNormalizer
from bregman_seg.features.normalizer import NOISE_SAMPLE, activity_columns

SPECTRA = np.random.default_rng(0).gamma(4, size=(600, 12))
SPECTRA[100:300] *= 20
TUNED = {"power": 0.5, "activity": 0.2}


@pytest.mark.parametrize("params", [{}, TUNED])
@pytest.mark.parametrize("gain", [1e-12, 1e12])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rows_sum_to_one_whatever_the_gain(params, gain, dtype):
    rows = SpectrumNormalizer(**params).fit_transform((gain * SPECTRA).astype(dtype))
    assert_allclose(rows.sum(axis=1), 1, rtol=1e-5)
    assert_allclose(rows, SpectrumNormalizer(**params).fit_transform(SPECTRA), rtol=1e-4)


@pytest.mark.parametrize("training", [SPECTRA, np.zeros((3, 12))])
def test_silence_is_flat_and_inactive(training):
    normalizer = SpectrumNormalizer(**TUNED).fit(training)
    silence, sound = normalizer.transform([np.zeros(12), SPECTRA[200]])
    assert_allclose(silence[:12], 0.8 / 12)
    assert silence[12] < 0.02
    assert sound[12] > 0.18


def test_activity_tells_sound_from_noise_of_the_same_shape():
    active = SpectrumNormalizer(**TUNED).fit(SPECTRA).transform(SPECTRA)[:, 12] > 0.15
    assert_array_equal(np.flatnonzero(active), np.arange(100, 300))


def test_a_cold_stream_uses_the_level_so_far():
    rows = SpectrumNormalizer(0.5).stream().push(SPECTRA)
    for frame in (0, 150, 599):
        floored = SPECTRA[frame] + 0.5 * SPECTRA[: frame + 1].mean()
        assert_allclose(rows[frame], floored / floored.sum())


def test_the_noise_comes_from_a_bounded_sample_of_all_frames():
    spectra = np.random.default_rng(0).uniform(size=(20_000, 3))
    spectra[:10_000] += 1
    normalizer = SpectrumNormalizer(**TUNED).fit(spectra)
    assert len(normalizer.noise_sample_) <= NOISE_SAMPLE
    assert_allclose(normalizer.noise_, 0.2, atol=0.1)


def test_a_list_shares_one_floor():
    whole, parts = (SpectrumNormalizer(**TUNED).fit_transform(X) for X in (SPECTRA, [SPECTRA[:77], SPECTRA[77:]]))
    assert_array_equal(np.vstack(parts), whole)


def test_decibels_are_refused():
    with pytest.raises(ValueError, match="not decibels"):
        SpectrumNormalizer().fit(-SPECTRA)


def test_the_activity_columns_are_found_by_name():
    normalizer = SpectrumNormalizer(**TUNED).set_output(transform="pandas")
    table = normalizer.fit_transform(SPECTRA)
    assert_array_equal(activity_columns(normalizer, table), [table["active"], table["inactive"]])


def test_a_few_glitches_do_not_raise_the_level():
    spoilt = SPECTRA.copy()
    spoilt[400:408] = 1e9
    assert SpectrumNormalizer().fit(spoilt).level_ == pytest.approx(SPECTRA.mean(), rel=0.1)
