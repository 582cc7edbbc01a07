import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bregman_seg.audio.analysis import RecordingSpectra, design_stft

SR = 8000
STFT = design_stft(SR, 0.03, None, None)
NOISE = np.random.default_rng(0).standard_normal((4000, 2))


def read(samples, sr=SR, size=10**6):
    stream = RecordingSpectra(STFT, sr)
    pushed = [stream.push(samples[start : start + size]) for start in range(0, len(samples), size)]
    return np.concatenate([*pushed, stream.flush()]), stream


def test_the_window_is_two_hops_long():
    assert (STFT.hop_length, STFT.win_length, STFT.n_fft, STFT.n_mels) == (240, 480, 480, 120)
    with pytest.raises(ValueError, match="samples apart"):
        design_stft(SR, 1e-4, None, None)


def test_spectra_are_those_of_the_stft_in_float32():
    spectra, _ = read(NOISE)
    assert spectra.dtype == np.float32
    assert_array_equal(spectra, STFT.transform(NOISE.astype(np.float32)))


@pytest.mark.parametrize("size", [7, 480, 1000])
def test_a_large_offset_is_removed_however_the_audio_is_cut(size):
    shifted = np.add(NOISE, [1e6, 0])
    assert_array_equal(read(shifted, size=size)[0], read(shifted)[0])
    assert_allclose(read(shifted)[0][:, 2:], read(NOISE)[0][:, 2:], atol=1e-4)


def test_a_refused_chunk_leaves_no_offset_behind():
    stream = RecordingSpectra(STFT, SR)
    with pytest.raises(ValueError, match="too loud"):
        stream.push(np.r_[NOISE + 1e6, np.full((1000, 2), 3e38)])
    assert_array_equal(stream.push(NOISE), read(NOISE)[0])


@pytest.mark.parametrize("sr", [11025, 16000, 44100])
def test_another_rate_gives_the_same_bands_and_times(sr):
    (expected, native), (spectra, other) = (
        read(np.sin(2 * np.pi * 700 * np.arange(rate) / rate), rate) for rate in (SR, sr)
    )
    assert_allclose(spectra[5], expected[5], atol=0.03 * expected.max())
    assert_allclose(other.centres(np.arange(9)), native.centres(np.arange(9)), rtol=2e-3)


def test_a_rate_too_low_for_the_bands_is_refused():
    with pytest.raises(ValueError, match="holds nothing above"):
        RecordingSpectra(design_stft(SR, 0.03, 2000, None), 3000)


def test_a_short_recording_is_padded_to_one_frame():
    spectra, stream = read(NOISE[:100])
    assert (len(spectra), stream.seconds) == (1, 100 / SR)
    assert not len(read(NOISE[:0])[0])


def test_segments_start_between_the_middles_of_frames():
    stream = RecordingSpectra(STFT, SR)
    assert_allclose(stream.starts(np.arange(3)), [0, 0.045, 0.075])
    assert_allclose([stream.centres(1), stream.heard_at(1)], [0.06, 0.09])
