import numpy as np
import pytest
import soundfile
from numpy.testing import assert_array_equal

from bregman_seg.audio.recordings import AudioInput

STEREO = np.random.default_rng(0).uniform(-1, 1, (300_000, 2)).astype(np.float32)


@pytest.mark.parametrize("from_file", [False, True])
def test_a_recording_is_read_again_and_again_with_progress(tmp_path, from_file):
    soundfile.write(path := tmp_path / "noise.wav", STEREO, 8000, "FLOAT")
    recording = AudioInput(path, 44100, 1) if from_file else AudioInput(STEREO, 8000, 1)
    fractions = []
    for report in None, fractions.append:
        with recording.open(report) as audio:
            assert (recording.rate, audio.sr, audio.n_channels) == (8000, 8000, 1)
            blocks = list(audio.blocks)
        assert_array_equal(np.concatenate(blocks), STEREO[:, [1]])
    assert len(blocks) > 1
    assert fractions == pytest.approx(np.cumsum([len(block) for block in blocks]) / len(STEREO))
