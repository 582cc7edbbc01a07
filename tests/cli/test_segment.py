import io
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import bregman_seg
from bregman_seg import read_labels
from tests.cli.conftest import NOTES, SR, melody


def labels_by_note(path, n_notes):
    return read_labels(path).labels_at(0.25 + np.arange(n_notes) / 2).tolist()


@pytest.mark.parametrize("options", [{"n_states": 3}, {}, {"online": True}])
def test_the_command_gives_what_the_library_does(run, options):
    flags = "-k 3" * ("n_states" in options) + "--online" * ("online" in options)
    status, out, err = run(f"segment song.wav --format json {flags}")
    expected = bregman_seg.segment("song.wav", **options)
    assert (status, [(row["start"], row["end"], row["label"]) for row in json.loads(out)]) == (0, list(expected))
    assert expected.intervals[[0, -1], [0, 1]].tolist() == [0, 4]
    assert f"{len(expected)} segments" in err


@pytest.mark.parametrize(
    ("name", "format"), [("a.txt", "audacity"), ("a.lab", "lab"), ("a.csv", "csv"), ("a.json", "json")]
)
def test_a_file_holds_what_a_pipe_gets(run, name, format):
    assert run(f"segment song.wav -k 3 -q -o {name}") == (0, "", "")
    assert run(f"segment song.wav -k 3 --format {format}").out == Path(name).read_bytes().decode()
    assert labels_by_note(name, 8) == NOTES


def test_a_terminal_gets_a_table_and_a_pipe_audacity_labels(run, monkeypatch):
    assert run("segment song.wav -k 3").out.startswith("0.000000\t0.")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert run("segment song.wav -k 3").out.split()[:5] == ["start", "end", "label", "confidence", "0.000"]


def test_standard_input_and_odd_names_are_the_same_recording(run, monkeypatch):
    expected = run("segment song.wav -k 3").out
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("song.wav").read_bytes())))
    assert run("segment - -k 3").out == expected
    shutil.copy("song.wav", "-a: 100% é.wav")
    assert run(["segment", "-k", "3", "--", "-a: 100% é.wav"]).out == expected


def test_a_channel_can_be_chosen(run):
    soundfile.write("two.wav", np.column_stack([melody(NOTES[::-1]), melody()]), SR)
    assert run("segment two.wav -k 3 --channel 1").out == run("segment song.wav -k 3").out


@pytest.mark.usefixtures("folder")
def test_a_folder_shares_its_labels_unless_told_otherwise(run):
    assert run("segment songs -k 3 -o shared").status == run("segment songs -k 3 --separate -o own").status == 0
    assert labels_by_note("shared/b.txt", 5) == [2, 1, 0, 2, 0]
    assert labels_by_note("own/b.txt", 5) == [0, 1, 2, 0, 2]


@pytest.mark.usefixtures("folder")
def test_a_saved_model_labels_new_files_at_any_rate(run):
    assert run("segment song.wav -k 3 --save-model notes.model").status == 0
    soundfile.write("songs/c.wav", melody([2, 1, 0], 22050), 22050)
    assert run("segment songs --model notes.model -o out").status == 0
    assert labels_by_note("out/b.txt", 5) == [2, 1, 0, 2, 0]
    assert labels_by_note("out/c.txt", 3) == [2, 1, 0]
    assert run("segment songs/b.flac --model notes.model -k 3 --online -o b.txt --save-model more.model").status == 0
    assert labels_by_note("b.txt", 5) == [2, 1, 0, 2, 0]
    before, after = (bregman_seg.load_model(f"{name}.model").pipeline_[-1].means_ for name in ("notes", "more"))
    assert not np.array_equal(before, after)
    assert "drop --n-states" in run("segment song.wav --model notes.model -k 2").err
    assert "holds a Segmenter" in run("onsets song.wav --model notes.model").err


@pytest.mark.usefixtures("folder")
def test_marked_examples_name_the_labels_everywhere(run):
    Path("songs/a.txt").write_text("0\t0.5\tlow\n0.5\t1\t=mid\n1\t1.5\t../high\n")
    assert run("segment songs -k 3 --known songs -o out --clips clips").status == 0
    assert labels_by_note("out/b.txt", 5) == ["../high", "=mid", "low", "../high", "low"]
    assert len(os.listdir("clips")) == len(read_labels("out/a.txt")) + len(read_labels("out/b.txt"))
    assert "is an input" in run("segment songs --known songs -o songs --force").err
    Path("songs/b.lab").touch()
    assert "b.lab marks nothing" in run("segment songs --known songs").err
    Path("other.txt").write_text("0\t1\ta\n")
    assert "matches no recording" in run("segment songs --known other.txt").err


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("command", ["segment -k 3", "segment -k 3 --separate", "segment -k 3 --online", "onsets"])
def test_bad_files_are_named_and_the_others_finish_as_without_them(run, command):
    expected = run(f"{command} songs").out
    Path("songs/0.wav").write_text("not audio")
    Path("songs/cut.wav").write_bytes(Path("song.wav").read_bytes()[:30000])
    status, out, err = run(f"{command} songs missing.wav")
    assert (status, out) == (1, expected)
    assert set(pd.read_csv(io.StringIO(out)).file) == {os.path.join("songs", name) for name in ("a.wav", "b.flac")}
    assert [err.count(name) for name in ("0.wav", "cut.wav", "missing.wav", "3 of 5")] == [1, 1, 1, 1]


def test_the_background_can_be_left_out(run):
    samples = melody()
    samples.reshape(4, 2, -1)[:, 1] = np.random.default_rng(1).normal(0, 0.001, (4, SR // 2))
    soundfile.write("gaps.wav", samples, SR)
    assert run("segment gaps.wav -k 3 --background --drop-background -o a.txt --clips clips").status == 0
    assert [label >= 0 for label in labels_by_note("a.txt", 8)] == [True, False] * 4
    assert len(os.listdir("clips")) == len(read_labels("a.txt"))


def test_pictures(run):
    assert run("segment song.wav -k 3 --plot a.png --report a.html").status == 0
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")
    assert "song.wav" in Path("a.html").read_text()


def test_ctrl_c_writes_nothing(run, monkeypatch):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setattr(bregman_seg.Segmenter, "fit_predict", interrupt)
    assert run("segment song.wav -o a.txt") == (130, "", "Interrupted.\n")
    assert os.listdir() == ["song.wav"]


@pytest.mark.usefixtures("folder")
def test_brief_marks_set_the_typical_duration(run):
    Path("song.txt").write_text("0.2\t0.3\tlow\n0.7\t0.8\tmid\n")
    for options, seconds in (("", 0.1), ("-d 0.4", 0.4)):
        assert run(f"segment song.wav --known song.txt --save-model notes.model --force {options}").status == 0
        assert bregman_seg.load_model("notes.model").typical_duration == seconds
