"""The rules behind the commands, each in the module that holds it."""

import signal
from pathlib import Path
from typing import get_args

import pytest

from bregman_seg.cli import options
from bregman_seg.cli.comparison import LabelSet, compare
from bregman_seg.cli.console import format_table, on_first_signal
from bregman_seg.cli.inputs import InputBatch, InputFile, open_batch
from bregman_seg.cli.known import read_known
from bregman_seg.cli.outputs import Claims
from bregman_seg.io.labels.formats import FORMATS
from bregman_seg.io.labels.marks import Choice
from bregman_seg.io.labels.reading import LabelFile


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*paths, text="0 1 a\n1 2 b\n"):
    for path in map(Path, paths):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def batch_of(*paths):
    return InputBatch([InputFile(path, path, Path(path).stem) for path in paths], many=True)


def test_the_command_offers_every_label_format(run):
    assert get_args(options.Format) == (*FORMATS, "table")
    assert ", ".join(FORMATS) in " ".join(run("segment --help").out.split())


def test_options_that_were_not_given_are_left_to_the_library():
    assert options.given(n_states="3", fmin=0, fmax=None) == {"n_states": 3, "fmin": 0}


def test_a_table_aligns_numbers_right_and_spells_out_control_characters():
    records = [{"time": 0.5, "label": "a\x1b"}, {"time": 10.0, "label": None}]
    assert format_table(records, ()).decode().splitlines() == ["  time  label", " 0.500  a\\x1b", "10.000"]


@pytest.mark.parametrize(
    ("ignore_later", "expected"), [(True, ["first", "before"]), (False, ["first", *2 * ["before"]])]
)
def test_only_the_first_signal_gets_the_action(ignore_later, expected):
    calls = []
    original = signal.signal(signal.SIGTERM, lambda *_: calls.append("before"))
    try:
        with on_first_signal([signal.SIGTERM], lambda _: calls.append("first"), ignore_later=ignore_later):
            signal.raise_signal(signal.SIGTERM)
            signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
    finally:
        signal.signal(signal.SIGTERM, original)
    assert calls == expected


def test_a_folder_gives_each_visible_recording_once_under_a_name_of_its_own():
    write("x/a.wav", "x/b.wav", "x/b.flac", "x/.hidden.wav", "x/notes.txt", "x/clips/c.wav", "y/a.wav")
    with open_batch(["x", "y", "x/a.wav"], output_folders=["x/clips"]) as batch:
        assert [one.name for one in batch] == ["x_a", "b_flac", "b_wav", "y_a"]


def test_a_recording_that_fails_is_named_and_the_others_go_on(capsys):
    batch = batch_of("1", "x", "3")
    assert [result for _, result in batch.one_by_one(lambda one, _: int(one.path), quiet=True)] == [1, 3]
    assert [one.path for one in batch.failed] == ["x"]
    assert capsys.readouterr().err.startswith("error: ")


def test_no_input_is_claimed_even_by_force_and_no_output_twice():
    write("input.txt", "old.txt")
    Path("link.txt").symlink_to("input.txt")
    claims = Claims(["input.txt"], force=True)
    with pytest.raises(ValueError, match="is an input"):
        claims.claim("link.txt")
    assert claims.claim("old.txt") == Path("old.txt")
    with pytest.raises(ValueError, match="Two results"):
        claims.claim("./old.txt")


def test_a_label_file_marks_the_recording_beside_it():
    write("y/a.txt")
    marks, files = read_known(["y"], batch_of("x/a.wav", "y/a.wav"), lambda path: LabelFile(path, Choice()))
    assert ([one.path for one in marks], files) == (["y/a.wav"], [Path("y/a.txt")])


def test_a_recording_has_only_one_label_file():
    write("x/a.txt", "x/a.lab")
    with pytest.raises(ValueError, match="both label"):
        read_known(["x"], batch_of("a.wav"), lambda path: LabelFile(path, Choice()))


def test_the_mean_leaves_out_a_recording_that_failed():
    write("true/a.txt", "true/b.txt", "true/c.txt", "found/a.lab")
    write("found/b.lab", text="0 2 a\n")
    truth, found = LabelSet("true", Choice(), "utf-8", False), LabelSet("found", Choice(), "utf-8", True)
    rows, has_failures = compare(truth, found, window=None)
    assert {row["file"]: row["accuracy"] for row in rows} == {"a": 1, "b": 0.5, "mean": 0.75}
    assert has_failures
