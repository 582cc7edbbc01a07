import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

from bregman_seg.features.framing import Framer

SAMPLES = np.arange(1.0, 201).reshape(100, 2)


@pytest.mark.parametrize("size", [1, 3, 8, 100])
@pytest.mark.parametrize(("length", "hop", "padding"), [(8, 2, 0), (8, 3, 4), (5, 5, 0), (4, 11, 2), (1, 1, 0)])
def test_any_chunks_give_the_frames_of_the_whole_signal(length, hop, padding, size):
    framer, frames = Framer(length, hop, padding), []
    for start in range(0, len(SAMPLES), size):
        chunk = SAMPLES[start : start + size]
        n_frames = framer.count(len(chunk))
        if (signal := framer.push(chunk)) is not None:
            assert signal.flags.c_contiguous
            frames.append(sliding_window_view(signal, length, axis=1)[:, ::hop])
        assert n_frames == (0 if signal is None else frames[-1].shape[1])
        assert framer.held.shape[1] < length
    padded = np.pad(SAMPLES.T, ((0, 0), (padding, 0)))
    assert_array_equal(np.concatenate(frames, axis=1), sliding_window_view(padded, length, axis=1)[:, ::hop])


def test_a_framer_shares_nothing_with_its_copies_or_its_chunks():
    framer, chunk = Framer(8, 2), SAMPLES[:5].copy()
    framer.push(chunk)
    chunk[:] = 0
    framer.copy().push(SAMPLES[50:])
    assert_array_equal(framer.push(SAMPLES[5:8]), SAMPLES[:8].T)


def test_the_first_chunk_sets_the_precision_and_the_channels():
    framer = Framer(8, 2)
    framer.push(SAMPLES[:3].astype(np.float32))
    assert framer.push(SAMPLES).dtype == np.float32
    with pytest.raises(ValueError, match="began with 2"):
        framer.push(SAMPLES[:, :1])
