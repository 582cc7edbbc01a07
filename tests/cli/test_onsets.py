import json
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

from bregman_seg import detect_onsets
from bregman_seg.io import read_onsets
from tests.cli.conftest import SR


@pytest.mark.parametrize("online", [False, True])
def test_the_command_gives_what_the_library_does(run, online):
    rows = json.loads(run("onsets song.wav --format json" + " --online" * online).out)
    assert [row["time"] for row in rows] == detect_onsets("song.wav", online=online).tolist()
    assert all(row["strength"] > 0 for row in rows)


def test_clicks_slices_and_a_picture(run):
    assert run("onsets song.wav -o a.txt --clicks clicks.wav --clips slices --plot a.svg").status == 0
    starts = np.rint(read_onsets("a.txt") * SR).astype(int)
    np.testing.assert_allclose(starts / SR, np.arange(8) / 2, atol=0.03)
    song = soundfile.read("song.wav")[0]
    assert ((soundfile.read("clicks.wav")[0] - song)[starts] > 0.4).all()
    slices = [soundfile.read(path)[0] for path in sorted(Path("slices").iterdir())]
    np.testing.assert_array_equal(np.concatenate(slices), song[starts[0] :])
    assert len(slices) == 8
    assert "<svg" in Path("a.svg").read_text()


def test_silence_has_no_onsets_and_that_is_no_fault(run):
    soundfile.write("silence.wav", np.zeros(SR), SR)
    assert run("onsets silence.wav --format csv --clips slices")[:2] == (0, "time\r\n")
    assert os.listdir("slices") == []


def test_a_learned_detector_can_be_saved_and_used_again(run):
    learned = run("onsets song.wav --method ica --save-model a.model")
    assert learned.out.count("\n") == 8
    assert run("onsets song.wav --model a.model").out == run("onsets song.wav --method ica").out == learned.out
