from pathlib import Path

import numpy as np
import pytest

from bregman_seg.samples import check_samples, is_recording_list


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.int32])
def test_integers_are_scaled_by_their_range(dtype):
    limits = np.iinfo(dtype)
    samples = np.array([limits.min, (limits.min + limits.max + 1) // 2], dtype)
    assert check_samples(samples).tolist() == [[-1], [0]]


def test_floats_are_not_copied():
    samples = np.zeros(9, np.float32)
    assert np.shares_memory(check_samples(samples), samples)


@pytest.mark.parametrize(
    ("audio", "message"),
    [
        ("a.wav", "load_audio"),
        ([1j], "Complex"),
        ([True], "numbers"),
        (np.zeros((2, 2, 2)), "shape"),
        (np.zeros((2, 65)), "transpose"),
        ([], "empty"),
        ([0, 0, np.nan], "first at sample 2"),
    ],
)
def test_bad_audio_is_refused(audio, message):
    with pytest.raises((TypeError, ValueError), match=message):
        check_samples(audio)


def test_a_list_of_recordings_holds_paths_or_arrays():
    assert all(map(is_recording_list, [["a.wav"], (Path("a.wav"),), [np.zeros(3)], np.array(["a.wav"])]))
    assert not any(map(is_recording_list, ["a.wav", [], [0.0], [[0.0, 0.0]], np.zeros((3, 2))]))
