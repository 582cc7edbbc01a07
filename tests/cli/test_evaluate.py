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


def test_each_recording_of_a_table_is_scored_by_itself(run):
    Path("a.csv").write_text("file,time\nx.wav,1\nx.wav,2\ny.wav,3\ny.wav,4\nz.wav,5\n")
    Path("b.csv").write_text("file,time\nnew/y.wav,1\nnew/y.wav,2\nnew/x.wav,1\nnew/x.wav,2\nnew/w.wav,3\n")
    status, out, err = run("evaluate a.csv b.csv --format json")
    rows = [(row["file"], row["onset_f"]) for row in json.loads(out)]
    assert (status, rows) == (0, [("x.wav", 1), ("y.wav", 0), ("z.wav", 0), ("mean", 1 / 3)])
    assert "no rows for z.wav" in err
    assert "1 recording(s) of b.csv have no rows in a.csv" in err
    assert "no recording in common" in run("evaluate a.csv a.onsets").err


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("table", ["all.csv", "all.json", "all.rttm"])
@pytest.mark.parametrize("format", ["raven", "textgrid", "jams"])
def test_our_own_table_agrees_with_our_own_folder(run, table, format):
    assert run(f"segment songs -o {table}").status == run(f"segment songs -o each --format {format}").status == 0
    for arguments in f"{table} each", f"each {table}", f"{table} {table}":
        assert [(row["ami"], row["boundary_f"]) for row in scores(run, arguments)] == [(1, 1)] * 3


def test_a_column_may_be_meant_for_one_side_but_must_be_on_one(run):
    Path("two.csv").write_bytes("start,end,bird,who\n0,0.5,é,A\n0.5,2,e,A\n".encode("cp1252"))
    assert "--encoding" in run("evaluate two.csv true/b.csv").err
    assert "--label-column" in run("evaluate two.csv true/b.csv --encoding cp1252").err
    for files, column in ("two.csv true/b.csv", "bird"), ("true/b.csv two.csv", "bird"), ("two.csv two.csv", "3"):
        assert scores(run, f"{files} --encoding cp1252 --label-column {column}")[0]["ami"] == 1
    assert scores(run, "two.csv true/b.csv --encoding cp1252 --label-column 4")[0]["accuracy"] == 0.75
    status, out, err = run("evaluate true/b.csv found/b.txt --label-column brid")
    assert (status, out, "no column 'brid'" in err) == (1, "", True)
