import pickle

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, eye_array

from bregman_seg.kernels.fourier import SpectrumKernel

POWERS_OF_TWO = [256, 512, 2048, 1 << 17]
SMOOTH = [400, 500, 1125, 1440, 2187, 2880, 3000, 3125]
SMALL_PRIME_FACTORS = [882, 1001, 2 * 61 * 59]
LARGE_PRIME_FACTORS = [2 * 67, 1009, 4 * 67 * 71, 10007]
LENGTHS = POWERS_OF_TWO + SMOOTH + SMALL_PRIME_FACTORS + LARGE_PRIME_FACTORS
TOLERANCES = {np.float32: 2e-6, np.float64: 1e-14}  # relative to the largest bin


def noise(shape, dtype=np.float64):
    return np.random.default_rng(0).standard_normal(shape).astype(dtype)


def bins(n_bins):
    return eye_array(n_bins, format="csr")


def run(kernel, signal, dtype=None):
    out = np.full((kernel.count(signal.shape[1]), kernel.n_bands), np.nan, dtype or signal.dtype)
    kernel.fill(np.ascontiguousarray(signal), out)
    return out


def magnitudes(signal, window, n_fft, hop, remove_mean=False):
    frames = sliding_window_view(signal.astype(np.float64), len(window), axis=1)[:, ::hop]
    if remove_mean:
        frames = frames - (frames @ window)[..., None]
    return np.sqrt(np.mean(np.abs(np.fft.rfft(frames * window, n_fft)) ** 2, axis=0))


def check_length(n_fft, dtype):
    window, hop = 2 + noise(n_fft), n_fft // 3 + 1
    signal = noise((2, n_fft + 10 * hop), dtype)
    expected = magnitudes(signal, window, n_fft, hop)
    found = run(SpectrumKernel(window, n_fft, hop, bins(n_fft // 2 + 1), 1, dtype), signal)
    assert_allclose(found, expected, rtol=0, atol=TOLERANCES[dtype] * expected.max(), err_msg=f"n_fft={n_fft}")


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_every_short_length_gives_numpys_transform(dtype):
    for n_fft in range(1, 200):
        check_length(n_fft, dtype)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("n_fft", LENGTHS)
def test_every_kind_of_long_length_gives_numpys_transform(n_fft, dtype):
    check_length(n_fft, dtype)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("n_fft", [64, 60, 63, 67, 134])
def test_a_frame_does_not_depend_on_its_neighbours(n_fft, dtype):
    kernel = SpectrumKernel(np.hanning(n_fft), n_fft, 7, bins(n_fft // 2 + 1), 0.7, dtype)
    signal = noise((2, n_fft + 7 * 20), dtype)
    alone = [run(kernel, signal[:, 7 * frame :][:, :n_fft]) for frame in range(21)]
    assert_array_equal(np.concatenate(alone), run(kernel, signal))


@pytest.mark.parametrize("exponent", [0.5, 1, 2, 3.3])
@pytest.mark.parametrize("remove_mean", [False, True])
@pytest.mark.parametrize(
    ("length", "n_fft", "hop"), [(4, 4, 1), (7, 8, 7), (13, 15, 3), (60, 67, 100), (336, 512, 80), (926, 960, 220)]
)
def test_bands_pool_the_raised_bins(length, n_fft, hop, remove_mean, exponent):
    signal = noise((3, length + 18 * hop + hop // 2), np.float32) + 3
    window = np.hanning(length + 2)[1:-1] / np.hanning(length + 2).sum()
    filters = csr_array(np.abs(noise((5, n_fft // 2 + 1))) * [[1], [1], [0], [1], [1]])
    kernel = pickle.loads(pickle.dumps(SpectrumKernel(window, n_fft, hop, filters, exponent, np.float32, remove_mean)))
    expected = magnitudes(signal, window, n_fft, hop, remove_mean) ** exponent @ filters.T
    assert_allclose(run(kernel, signal, np.float64), expected, rtol=1e-3)


@pytest.mark.parametrize("level", [1e-30, 1e30])
def test_the_squares_of_extreme_floats_do_not_overflow(level):
    kernel = SpectrumKernel(np.ones(30), 30, 10, bins(16), 1, np.float32)
    signal = noise((1, 100), np.float32)
    assert_allclose(run(kernel, signal * np.float32(level)) / level, run(kernel, signal), rtol=1e-4)


@pytest.mark.parametrize(("level", "exponent"), [(1e200, 0.5), (1e200, 1), (1e100, 5), (1e100, 50)])
def test_silence_is_zero_and_an_overflow_is_not_finite(level, exponent):
    kernel = SpectrumKernel(np.ones(8), 8, 8, bins(5), exponent, np.float64)
    assert not run(kernel, np.zeros((1, 8))).any()
    assert not np.isfinite(run(kernel, level * noise((1, 8)))).any()


def test_a_hop_may_be_longer_than_any_signal():
    kernel = SpectrumKernel(np.ones(8), 8, 10**30, bins(1), 1, np.float64)
    assert run(kernel, np.ones((1, 100))).tolist() == [[8]]


@pytest.mark.parametrize(("length", "hop", "n_bins"), [(17, 2, 9), (16, 0, 9), (16, 2, 10)])
def test_sizes_that_would_overrun_the_buffers_are_refused(length, hop, n_bins):
    with pytest.raises(ValueError, match="must hold the window and the bands"):
        SpectrumKernel(np.ones(length), 16, hop, bins(n_bins), 1, np.float64)


def test_arrays_that_do_not_match_are_refused():
    kernel = SpectrumKernel(np.ones(16), 16, 4, bins(9), 1, np.float64)
    with pytest.raises(ValueError, match="a row for each frame"):
        kernel.fill(np.ones((1, 16)), np.empty((2, 9)))
    with pytest.raises(ValueError, match="dtype"):
        kernel.fill(np.ones((1, 16), np.float32), np.empty((1, 9)))
