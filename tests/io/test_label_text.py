"""Each format's reader and writer, on text and without files."""

import pytest

from bregman_seg.io.labels.columns import Table, find_roles, follow_each_other
from bregman_seg.io.labels.formats import FORMATS, detect_format, label_format
from bregman_seg.io.labels.jams import read_json
from bregman_seg.io.labels.marks import Choice, Mark
from bregman_seg.io.labels.raven import selections
from bregman_seg.io.labels.records import SEGMENT_COLUMNS, Subject, as_text_cell, from_text_cell, onset_records
from bregman_seg.io.labels.rttm import read_rttm
from bregman_seg.io.labels.table import read_table
from bregman_seg.io.labels.textgrid import format_textgrid

RECORDS = [{"start": 0.5, "end": 1.0, "label": "a"}, {"start": 2.0, "end": 2.25, "label": "b"}]
SUBJECT = Subject(SEGMENT_COLUMNS, "song", duration=77.0)


def rows(marks):
    return [(mark.start, mark.end, mark.label) for mark in marks]


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "times"])
def test_each_format_does_what_its_entry_says(name):
    format = FORMATS[name]
    text = format.write([{"file": "other"} | record for record in RECORDS], SUBJECT)
    marks = format.read(text, Choice())
    assert (
        rows(marks) == rows(detect_format("unknown.dat", text).read(text, Choice())) == [(0.5, 1, "a"), (2, 2.25, "b")]
    )
    assert (marks[0].recording == "other") == format.holds_several_recordings
    assert ("77" in text) == format.states_duration


def test_the_extension_chooses_the_format_to_write():
    names = "a.txt", "a.tsv", "a.Table.1.selections.txt", "a.TEXTGRID"
    assert [label_format(name) for name in names] == ["audacity", "audacity", "raven", "textgrid"]


@pytest.mark.parametrize(
    ("names", "roles"),
    [
        (["End Time (s)", "Begin Time (s)", "Duration"], {"start": 1, "end": 0}),
        (["start_ms", "onset_s", "offset_s"], {"start": 1, "end": 2}),
        (["TIME", "OFFSET", "DURATION"], {"start": 1, "duration": 2}),
        (["end", "label"], {}),
    ],
)
def test_columns_get_their_roles_from_their_names(names, roles):
    assert find_roles(names) == roles


def test_pitches_are_not_taken_for_ends():
    assert follow_each_other(["0", "1", "2"], ["1.1", "1.5", "3"])
    assert not follow_each_other(["0", "1", "2"], ["440", "220", "330"])


@pytest.mark.parametrize("text", ["0,5;2;a b", "0.5,2,a b", "0,5 2 a b", "Title\nlabel|start|end\na b|0.5|2"])
def test_the_delimiter_is_the_one_that_gives_two_times(text):
    assert rows(read_table(text, Choice())) == [(0.5, 2, "a b")]


def test_a_raven_selection_counts_once_and_is_timed_within_its_file():
    table = Table(["Selection", "File Offset (s)"], {"line 2": ["1", "0.5"], "line 3": ["1", "0.5"]})
    marks = [Mark(place, 60.5, 62, "a", recording="b.wav") for place in table.rows]
    assert rows(selections(table, marks)) == [(0.5, 2, "a")]


def test_rttm_skips_comments_and_other_types_of_line():
    text = ";; a note\nNOSCORE x 1 0 9 <NA> <NA> <NA> <NA>\nSPEAKER x 1 0.5 1.5 <NA> <NA> Ann Lee 0.9 <NA>\n"
    assert read_rttm(text, Choice()) == [Mark("line 3", 0.5, 2, "Ann Lee", 0.9, "x")]


def test_json_may_be_a_list_of_times():
    assert rows(read_json("[0.5, 2]", Choice())) == [(0.5, 0.5, ""), (2, 2, "")]


def test_a_textgrid_fills_its_gaps_with_empty_intervals():
    *_, intervals = format_textgrid(RECORDS, SUBJECT, short=True).partition('"labels"\n0\n77\n5\n')
    assert " ".join(intervals.split()) == '0 0.5 "" 0.5 1 "a" 1 2 "" 2 2.25 "b" 2.25 77 ""'


@pytest.mark.parametrize("text", ["=1+1", "'=1+1", " @a", "-", "'tis", "plain"])
def test_no_cell_starts_a_formula_and_escaping_can_be_undone(text):
    assert not as_text_cell(text).lstrip().startswith(("=", "@", "-"))
    assert from_text_cell(as_text_cell(text)) == text


def test_a_strength_that_is_not_finite_is_unknown():
    assert [record["strength"] for record in onset_records([0, 1], [float("inf"), 2])] == [None, 2]
