import json
import re

import mir_eval
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bregman_seg import Segmentation, read_labels, write_labels
from bregman_seg.io.labels.reading import read_onsets
from bregman_seg.io.labels.writing import write_onsets

CLEAN = Segmentation([[0, 0.5], [0.5, 1.25], [2, 63]], ["rest", "song é", "rest"])
AUDACITY = "0.000000\t0.500000\trest\n0.500000\t1.250000\tsong é\n2.000000\t63.000000\trest\n"
CSV = "0,0.5,rest\n0.5,1.25,song é\n2,63,rest\n"


@pytest.mark.parametrize(
    "text",
    [
        AUDACITY,
        "\ufeff" + AUDACITY.replace("\n", "\r\n\r\n"),
        AUDACITY.replace("\n", "\r").strip(),
        AUDACITY.replace("\n", "\n\\\t100.0\t-1.000000\n"),
        AUDACITY.replace(".", ","),
        AUDACITY.replace("\t", "  "),
        AUDACITY.replace("\t", " ").replace(".", ","),
        AUDACITY.replace("\t", ";").replace(".", ","),
        AUDACITY.replace("\t", " ", 1),
        AUDACITY.replace("é", "e\u0301"),
        AUDACITY.replace(" ", "\xa0"),
        "".join(reversed(AUDACITY.splitlines(keepends=True))),
        "Labels from Monday to check\n\n" + AUDACITY,
        "Sample labels, take 2\n" + AUDACITY,
        "Onset notes\n" + AUDACITY,
        "Labels from Monday to check\n" + AUDACITY.replace("\t", " "),
        "start time end time label\n" + AUDACITY.replace("\t", " "),
        "# made on Monday\n#7\t8\tleft out\n" + AUDACITY,
        CSV,
        CSV.replace(",", ", "),
        CSV.replace("\n", ",,\n") + ",,,,\n",
        "Bird 12,,\nStart (s),End (s),Label\n" + CSV,
        "Anfang,Ende,Name\n" + CSV,
        "start,fin,what\n" + CSV,
        'sep=,\n"0","0,5","rest"\n"0,5","1,25","song é"\n"2","63","rest"\n',
        "label,onset_s,duration\nrest,0,0.5\nsong é,0.5,0.75\nrest,2,61\n",
        ",start,end,label,remark\n0,0,0.5,rest,ok\n1,0.5,1.25,song é,\n2,2,63,rest,7\n",
        "Selection\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tAnnotation\n"
        "1\t0\t0.5\t80\trest\n2\t0.5\t1.25\t80\tsong é\n3\t2\t63\t80\trest\n",
        "0:00 0:00.5 rest\n0:00.5 0:01.25 song é\n0:02 0:01:03 rest\n",
        json.dumps([segment._asdict() for segment in CLEAN]),
    ],
)
def test_files_as_people_save_them_give_the_clean_result(saved, text):
    assert read_labels(saved(text)) == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (AUDACITY + "70\t65\tx\n", "line 4: it ends at 65 s, before"),
        (AUDACITY + "Total\t63\n", "line 4: the start must be a number"),
        (AUDACITY + "70\n", "line 4: the end must be a number"),
        ("-1\t0\tx\n" + AUDACITY, "line 1: the start"),
        ("O.0" + AUDACITY[8:], "line 1: the start"),
        ("about " + AUDACITY, "line 1: the start"),
        ("#REF!" + AUDACITY[8:], "line 1: the start"),
        ("nan" + CSV[1:], "line 1: the start"),
        ("0,0,0,5,rest\n0,5,1,25,song\n", "line 1: 5 columns"),
        (AUDACITY + "1,200\t1,300\tx\n", "line 4: times mix"),
        ("start_ms,end_ms,label\n" + CSV, "line 1: .* not in seconds"),
        ("t0 (samples),t1 (samples),label\n" + CSV, "line 1: .* not in seconds"),
        (CSV.replace("song", '"song'), "line 2: a quote is not closed"),
        ("1.5\t1.5\tx\n", "line 1: there are only points"),
        ("Dear diary\n", "line 1: expected a start"),
        (AUDACITY.encode("cp1252"), "line 2: .*UTF-8"),
        ('[{"start": 0,\n"end": }]', "line 2: not valid JSON"),
        ('[{"end": 1}]', "item 1"),
    ],
)
def test_unclear_files_get_the_line_and_the_cause(saved, text, message):
    with pytest.raises(ValueError, match=rf"labels\.txt, {message}"):
        read_labels(saved(text))


def test_point_labels_among_stretches_are_left_out_with_a_warning(saved):
    with pytest.warns(UserWarning, match="line 4: left out 1 point"):
        assert read_labels(saved(AUDACITY + "1.0\t1.0\tlisten\n")) == CLEAN


@pytest.mark.parametrize(("cells", "labels"), [("7 -1", [7, -1]), ("7.0 8.0", [7, 8]), ("007 7", ["007", "7"])])
def test_labels_are_integers_only_where_nothing_is_lost(saved, cells, labels):
    assert read_labels(saved("0,1,{}\n1,2,{}\n".format(*cells.split()))).labels.tolist() == labels


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_decides_the_encoding(saved, encoding):
    path = saved(("\ufeff" + AUDACITY).encode(encoding))
    assert read_labels(path) == read_labels(path, encoding="cp1252") == CLEAN


def test_another_encoding_can_be_named(saved):
    assert read_labels(saved(AUDACITY.encode("cp1252")), encoding="cp1252") == CLEAN
    with pytest.raises(ValueError, match="no text encoding named 'ansi-ish'"):
        read_labels(saved(AUDACITY), encoding="ansi-ish")


@pytest.mark.parametrize(
    "text",
    [
        "0.5\n1.25\n",
        "0,5\r\n1,25\r\n",
        "Onsets\n1.25\n0.5",
        "0.5\t0.5\t\n1.25\t1.25\tsnare\n",
        "0.5,kick\n1.25,snare\n",
        "time,strength,remark\n0.5,3,a\n1.25,0.1,b\n",
        "0.5 1 a\n1.25 2 b\n",
        "[0.5, 1.25]",
    ],
)
def test_onset_lists(saved, text):
    assert read_onsets(saved(text, "a.json" if "[" in text else "a.txt")).tolist() == [0.5, 1.25]


@pytest.mark.parametrize("extension", ["txt", "lab", "CSV", "json", "selections.txt", "TextGrid", "jams"])
@given(names=st.lists(st.text(" ab1,;'=+-@#\\é|![", min_size=1).map(lambda text: f"{text}x".strip()), max_size=5))
def test_written_labels_come_back(tmp_path_factory, extension, names):
    path = tmp_path_factory.getbasetemp() / f"round.{extension}"
    written = Segmentation.from_frames(names, hop_seconds=0.25)
    write_labels(written, path)
    assert list(read_labels(path)) == list(written)


@pytest.mark.parametrize(
    "extension", ["txt", "lab", "csv", "json", "onsets", "selections.txt", "TextGrid", "rttm", "jams"]
)
@pytest.mark.parametrize("times", [[], [0.0, 1.5]])
def test_written_onsets_come_back(tmp_path, extension, times):
    write_onsets(times, tmp_path / f"a.{extension}", strengths=[9.0] * len(times))
    assert read_onsets(tmp_path / f"a.{extension}").tolist() == times


def test_other_programs_read_what_is_written(tmp_path):
    sure = Segmentation(CLEAN.intervals, CLEAN.labels, [1, 0.5, 0.25])
    for name in ("a.lab", "a.csv", "a.json"):
        write_labels(sure, tmp_path / name)
    intervals, labels = mir_eval.io.load_labeled_intervals(str(tmp_path / "a.lab"))
    assert Segmentation(intervals, labels) == CLEAN
    for table in pd.read_csv(tmp_path / "a.csv"), pd.read_json(tmp_path / "a.json"):
        pd.testing.assert_frame_equal(table, sure.to_frame(), check_dtype=False)
    assert read_labels(tmp_path / "a.csv") == read_labels(tmp_path / "a.json") == sure


def test_a_label_stays_text_in_a_spreadsheet_and_on_its_line(tmp_path):
    names = ["=1+1", "+a", "-a", "@a", "'=a", 'a"\n=b']
    write_labels(Segmentation.from_frames(names, hop_seconds=1), tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv").label.tolist() == ["'=1+1", "'+a", "'-a", "'@a", "''=a", 'a"\n=b']
    assert read_labels(tmp_path / "a.csv").labels.tolist() == names
    write_labels(Segmentation([[0, 1]], ["a\n5\t6\tb"]), tmp_path / "a.txt")
    assert list(read_labels(tmp_path / "a.txt")) == [(0, 1, "a 5 6 b")]


def test_dates_are_written(tmp_path):
    write_labels(Segmentation.from_frames([0, 1], pd.date_range("2024-01-01", periods=2)), tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv").end_date.tolist() == ["2024-01-02T00:00:00", "2024-01-03T00:00:00"]
    assert read_labels(tmp_path / "a.csv").durations.tolist() == [86400, 86400]


def test_a_refused_write_leaves_nothing(tmp_path):
    with pytest.raises(ValueError, match="does not tell the format"):
        write_labels(CLEAN, tmp_path / "a.wav")
    with pytest.raises(ValueError, match="finite"):
        write_onsets([np.nan], tmp_path / "a.txt")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("extension", ["json", "jams", "csv", "selections.txt"])
def test_a_strength_that_is_no_number_is_left_empty(tmp_path, extension):
    write_onsets([1, 2, 3], path := tmp_path / f"a.{extension}", strengths=[np.nan, np.inf, 0.5])
    assert not re.search("nan|inf", path.read_text(), re.IGNORECASE)
    assert "0.5" in path.read_text()
    assert read_onsets(path).tolist() == [1, 2, 3]


def test_a_table_of_several_recordings_is_never_pooled(saved):
    path = saved("file,start,end,label\nx/a.wav,0,1,p\ny/a.wav,0,1,q\n#1 take.wav,0,1,r\n")
    with pytest.raises(ValueError, match=r"recordings 1 'x/a.wav', 2 'y/a.wav', 3 '#1 take.wav'; choose one"):
        read_labels(path)
    names = "x/a.wav", "C:\\data\\y\\a.flac", "#1_take"
    assert [read_labels(path, recording=name).labels[0] for name in names] == ["p", "q", "r"]
    with pytest.raises(ValueError, match=r"not clear whether a is x/a\.wav or y/a\.wav"):
        read_labels(path, recording="a")
    with pytest.raises(ValueError, match="'b' is not among them"):
        read_onsets(path, recording="b")
