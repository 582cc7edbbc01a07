import os
from typing import NamedTuple

import numpy as np
import pytest
import soundfile

from bregman_seg.cli import main

SR = 8000
NOTES = [0, 1, 2, 0, 2, 1, 0, 1]


def melody(notes=NOTES, sr=SR):
    """Half a second of each note, struck and decaying."""
    time = np.arange(sr // 2) / sr
    tones = [np.exp(-3 * time) * np.sin(2 * np.pi * (300, 700, 1500)[note] * time) for note in notes]
    return 0.5 * np.concatenate(tones) + np.random.default_rng(0).normal(0, 0.001, len(notes) * len(time))


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run the command in a folder that holds song.wav; strings are split at spaces, lists are not."""
    monkeypatch.chdir(tmp_path)
    soundfile.write("song.wav", melody(), SR)

    def run(arguments):
        with pytest.raises(SystemExit) as exit:
            main(arguments.split() if isinstance(arguments, str) else arguments)
        return Outcome(exit.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def folder(run):
    """Two recordings that start on different notes."""
    os.mkdir("songs")
    soundfile.write("songs/a.wav", melody(), SR)
    soundfile.write("songs/b.flac", melody([2, 1, 0, 2, 0]), SR)
