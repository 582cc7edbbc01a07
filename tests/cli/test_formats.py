import json
from pathlib import Path

import numpy as np
import pytest

from bregman_seg import Event, Segmentation, Segmenter, read_labels, write_labels
from bregman_seg.cli.live import _print

MARKS = Segmentation([[0.05, 0.45], [0.55, 0.95], [1.05, 1.45]], ["low", "mid", "high"])
NAMES = ["low", "mid", "high", "low", "high", "mid", "low", "mid"]
MIDDLES = np.arange(8) / 2 + 0.25


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("name", ["a.Table.1.selections.txt", "a.TextGrid", "a.rttm", "a.jams"])
def test_marks_and_results_in_every_format(run, name):
    write_labels(MARKS, f"songs/{name}")
    assert run(f"segment songs --known songs -o out --format {'raven' if 'txt' in name else name[2:]}").status == 0
    first, second = sorted(Path("out").iterdir())
    assert first.name == name.replace(".Table.1", "")
    assert read_labels(first).labels_at(MIDDLES).tolist() == NAMES
    assert read_labels(second).labels_at(MIDDLES[:3]).tolist() == ["high", "mid", "low"]


@pytest.mark.usefixtures("folder")
def test_one_table_marks_the_recordings_that_its_rows_name(run):
    rows = "a.wav;0,05;0,45;grave;X\nb.flac;0,05;0,45;aigü;X\nb.flac;0,55;0,95;mid;X\nc.wav;0;1;other;X\n"
    Path("marks.csv").write_text("file;start;end;pitch;by\n" + rows, "cp1252")
    assert run("segment songs --known marks.csv --label-column pitch --encoding cp1252 -o all.csv").status == 0
    assert read_labels("all.csv", recording="a").labels_at(MIDDLES[:3]).tolist() == ["grave", "mid", "aigü"]


def test_shared_time_teaches_neither_name(run):
    Path("song.txt").write_text("0.05\t0.95\tlow\n0.5\t1.45\thigh\n0.5\t1\tmid\n")
    assert run("segment song.wav --known song.txt -o out.txt").status == 0
    by_file, by_marks = (
        Segmenter(random_state=0).fit_predict("song.wav", known_states=marks)
        for marks in ("song.txt", read_labels("song.txt"))
    )
    for found in read_labels("out.txt"), by_file, by_marks:
        first, second, third = found.labels_at(MIDDLES[:3])
        assert (first, third) == ("low", "high")
        assert not {*second.split("+")} & {"low", "mid", "high"}


def test_a_file_states_the_length_and_band_of_its_recording(run):
    assert run("onsets song.wav -o a.jams").status == 0
    assert json.loads(Path("a.jams").read_text())["file_metadata"]["duration"] == 4
    for options, band in ("", ["0.0", "4000.0"]), ("--fmin 100 --fmax 3000", ["100.0", "3000.0"]):
        assert run(f"segment song.wav --format raven {options}").out.splitlines()[1].split("\t")[5:7] == band
    assert 'name = "notes"' in run("segment song.wav --format TextGrid --tier notes").out


def test_a_live_event_is_valid_json_whatever_its_strength(capsys):
    _print([[Event("onset", 1.0, 1.1, None, np.float32("nan"))]])
    assert json.loads(capsys.readouterr().out)["strength"] is None


def test_another_recordings_rows_are_not_used(run):
    for name, recording in ("marks.csv", "other.wav"), ("song.csv", "original.wav"), ("found.csv", "song.wav"):
        Path(name).write_text(f"file,start,end,label\n{recording},0.05,0.45,low\n")
    assert "matches no recording" in run("segment song.wav --known marks.csv").err
    with pytest.raises(ValueError, match=r"marks other\.wav, not song\.wav"):
        Segmenter().fit("song.wav", known_states="marks.csv")
    assert "no recording in common" in run("evaluate marks.csv found.csv").err
    assert run("evaluate marks.csv found.csv --file-column none").status == 0
    for known in "song.csv", "found.csv", "marks.csv --file-column none":
        assert "low" in run(f"segment song.wav --known {known}").out
