import json
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def label_files(run):
    for name, text in {
        "true/a.lab": "0 1 x\n1 2 y\n",
        "true/b.csv": "start;end;label\r\n0;0,5;x\r\n0,5;2;y\r\n",
        "found/a.txt": "0\t1.5\t7\n1.5\t2\t3\n",
        "found/b.txt": "0\t0.5\t7\n0.5\t2\t3\n",
        "a.onsets": "0\n1\n",
        "b.txt": "0.04\t0.04\n1.2\t1.2\n",
        "none.txt": "",
    }.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text.encode())


def scores(run, arguments):
    return json.loads(run(f"evaluate {arguments} --format json").out)


def test_segments(run):
    (row,) = scores(run, "true/a.lab found/a.txt")
    assert (row["accuracy"], row["boundary_f"], row["window"]) == (0.75, 0, 0.2)
    assert scores(run, "true/a.lab found/a.txt --window 0.6")[0]["boundary_f"] == 1
    assert run("evaluate true/b.csv found/b.txt").out.split()[4:7] == ["1.000"] * 3


def test_onsets(run):
    assert [scores(run, f"a.onsets {name}")[0]["onset_f"] for name in ("b.txt", "none.txt")] == [0.5, 0]
    assert "pass --onsets" in run("evaluate a.onsets true/a.lab").err
    assert scores(run, "a.onsets true/a.lab --onsets")[0]["onset_f"] == 1


def test_folders_are_paired_by_stem_and_a_missing_file_fails(run):
    rows = scores(run, "true found")
    assert [(row["file"], row["accuracy"]) for row in rows] == [("a", 0.75), ("b", 1), ("mean", 0.875)]
    Path("found/a.txt").unlink()
    status, _, err = run("evaluate true found")
    assert status == 1
    assert "no label files named a" in err


def test_a_bad_line_is_named(run):
    Path("bad.txt").write_text("0 1 a\n1 soon b\n")
    assert run("evaluate bad.txt found/a.txt").err.startswith("error: bad.txt, line 2: the end must be a number")
