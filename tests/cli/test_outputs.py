import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bregman_seg.cli import console
from bregman_seg.io import read_onsets


def test_an_existing_file_needs_force(run):
    Path("a.txt").write_text("mine")
    assert run("onsets song.wav -o a.txt") == (1, "", "error: a.txt exists; pass --force to replace it.\n")
    assert Path("a.txt").read_text() == "mine"
    assert run("onsets song.wav -o a.txt --force").status == 0
    assert len(read_onsets("a.txt")) == 8


@pytest.mark.parametrize(
    "option", ["--clicks song.wav", "--clicks .", "--format csv -o ./song.wav", "--clicks link.wav"]
)
def test_an_input_is_never_overwritten(run, option):
    os.link("song.wav", "link.wav")
    before = Path("song.wav").read_bytes()
    status, _, err = run(f"onsets song.wav --force {option}")
    assert (status, Path("song.wav").read_bytes()) == (1, before)
    assert "is an input" in err


def test_equal_stems_do_not_collide_and_earlier_outputs_are_not_inputs(run):
    for name in ("in/x/a.wav", "in/y/a.wav", "in/b.wav", "in/b.wave", "in/x_a.wav", "in/._b.wav", "in/clicks/old.wav"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy("song.wav", name)
    assert run("onsets in in/b.wav -o out --clicks in/clicks").status == 0
    assert sorted(os.listdir("out")) == ["b_wav.txt", "b_wave.txt", "x_a.txt", "x_a_2.txt", "y_a.txt"]


def test_clips_that_exist_are_kept_and_so_are_the_labels(run):
    os.mkdir("clips")
    Path("clips/song_0002_onset.wav").write_text("mine")
    status, _, err = run("onsets song.wav -o a.txt --clips clips")
    assert (status, os.listdir("clips"), len(read_onsets("a.txt"))) == (1, ["song_0002_onset.wav"], 8)
    assert "--force" in err


def test_a_file_name_stays_text(run):
    shutil.copy("song.wav", "=1+1.wav")
    assert run("onsets =1+1.wav song.wav").out.splitlines()[1].startswith("'=1+1.wav,")
    assert "\x1b" not in run(["onsets", "\x1b[2J.wav"]).err


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("segment song.wav -o a.xyz", "does not tell the format"),
        ("segment song.wav --plot a.xyz", "does not tell the format"),
        ("segment song.wav -o absent/a.txt", "No such folder"),
        ("segment song.wav -o a.txt --save-model a.txt", "Two results"),
        ("segment song.wav --clips song.wav", "a folder is needed"),
        ("segment song.wav -k many", "whole number"),
        ("segment song.wav -d -1", "typical_duration"),
        ("segment song.wav --channel 1", "no channel 1"),
        ("segment song.wav --model song.wav", "song.wav"),
        ("segment songs -o all.txt", "holds one recording"),
        ("segment songs --separate --save-model m", "--separate"),
        ("segment absent.wav", "absent.wav: No such file"),
        ("live song.wav --no-learn", "needs a --model"),
    ],
)
def test_a_mistake_gets_a_message_and_writes_nothing(run, arguments, message):
    status, out, err = run(arguments)
    assert (bool(status), out, sorted(os.listdir())) == (True, "", ["song.wav", "songs"])
    assert message in err


@pytest.mark.parametrize("on_terminal", [False, True])
def test_long_work_shows_progress_on_standard_error(monkeypatch, capsys, on_terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: on_terminal)
    monkeypatch.setenv("TERM", "xterm")
    for wait, quiet, shown in (99, False, False), (0, True, False), (0, False, True):
        monkeypatch.setattr(console, "_BAR_DELAY_SECONDS", wait)
        monkeypatch.setattr(console, "_LOG_INTERVAL_SECONDS", wait)
        with console.showing_progress("[b].wav", quiet=quiet) as progress:
            progress("learning", 0.5)
        out, err = capsys.readouterr()
        assert (out, "[b].wav: learning" in err, "50%" in err) == ("", shown, shown)


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "bregman_seg", "segment", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--n-states" in done.stdout
    assert loaded & {"typer", "numpy", "av", "rich"} == {"typer"}


def test_forced_clips_replace_an_earlier_runs_and_no_other_file(run):
    shutil.copy("song.wav", "song_2024.wav")
    assert run("onsets song.wav song_2024.wav --clips clips").status == 0
    os.rename("clips/song_0001_onset.wav", "clips/song_0001_kept.wav")
    shutil.copy("song.wav", "clips/song_2025_final.wav")
    others = {name for name in os.listdir("clips") if not name.endswith("_onset.wav") or "2024" in name}
    assert len(others) == 10
    status, _, err = run("segment song.wav -k 3 --clips clips")
    assert (status, "song_0002_onset.wav exists; pass --force" in err, len(os.listdir("clips"))) == (1, True, 17)
    rows = [line.split() for line in run("segment song.wav -k 3 --clips clips --force").out.splitlines()]
    new = {f"song_{number:04}_{row[2]}.wav" for number, row in enumerate(rows, 1)}
    assert set(os.listdir("clips")) == others | new


def test_names_that_clips_spell_alike_do_not_collide(run):
    for name in "a b.wav", "a_b.wav":
        shutil.copy("song.wav", name)
    for _ in range(2):
        assert run(["onsets", "a b.wav", "a_b.wav", "--clips", "clips", "--force"]).status == 0
        assert len(os.listdir("clips")) == 16
