import librosa
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import get_window

from bregman_seg.features.bands import chroma_filters, make_window, mel_edges, triangles


@pytest.mark.parametrize("length", [1, 2, 7, 16])
def test_the_hann_window_is_scipys_centred_in_the_frame(length):
    assert_allclose(make_window("hann", length, 16), librosa.util.pad_center(get_window("hann", length), size=16))


@pytest.mark.parametrize(("fmin", "fmax"), [(0, 4000), (100, 900), (1500, 3000)])
def test_mel_filters_are_librosas(fmin, fmax):
    expected = librosa.filters.mel(sr=8000, n_fft=500, n_mels=12, fmin=fmin, fmax=fmax, dtype=np.float64)
    assert_allclose(triangles(mel_edges(12, fmin, fmax), np.arange(251) * 16.0).toarray(), expected, atol=1e-15)


def test_chroma_filters_leave_out_the_bins_that_are_not_kept():
    kept = np.arange(129) > 20
    filters = chroma_filters(12, 8000, 256, kept).toarray()
    assert_array_equal(filters[:, kept], librosa.filters.chroma(sr=8000, n_fft=256, dtype=np.float64)[:, kept])
    assert not filters[:, ~kept].any()
