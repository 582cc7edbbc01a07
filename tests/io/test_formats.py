"""Raven tables, TextGrids, RTTM and JAMS, against the libraries that their users read and write them with."""

import crowsetta
import jams
import numpy as np
import pytest
from praatio import textgrid
from pyannote.core import Annotation, Segment
from pyannote.database.util import load_rttm

from bregman_seg import Segmentation, read_labels, write_labels
from bregman_seg.io import read_onsets, write_onsets

SONG = Segmentation([[0.1, 0.3], [0.3, 1.25], [2, 63]], ['"a"_é', "item_[2]!", "7"], [1, 0.5, 0.25])
ROWS = [tuple(segment) for segment in SONG]
ONSETS = [0.5, 1.25]


@pytest.mark.parametrize("name", ["a.selections.txt", "a.TextGrid", "a.rttm", "a.jams"])
def test_the_content_tells_the_format_whatever_the_name(tmp_path, name):
    write_labels(SONG, tmp_path / name)
    found = read_labels((tmp_path / name).rename(tmp_path / "renamed.txt"))
    assert list(found) == ROWS
    assert name == "a.TextGrid" or found == SONG


def test_crowsetta_reads_a_raven_table(tmp_path):
    write_labels(SONG, path := tmp_path / "a.Table.1.selections.txt", band=(500, 8000))
    boxes = crowsetta.formats.bbox.Raven.from_file(path).to_bbox()
    assert [(box.onset, box.offset, box.label) for box in boxes] == ROWS
    assert {(box.low_freq, box.high_freq) for box in boxes} == {(500, 8000)}


def test_a_label_stays_text_when_a_raven_table_is_opened_as_a_spreadsheet(tmp_path):
    write_labels(Segmentation([[0, 1]], ["=1+1\t2"]), path := tmp_path / "a.txt", format="raven")
    assert path.read_text().splitlines()[1].split("\t")[7:] == ["'=1+1 2"]


def test_a_selection_counts_once_however_many_views_list_it(saved):
    rows = [f"{n}\t{view} 1\t1\t{n}\t{n + 0.5}\twren\n" for n in (1, 2) for view in ("Waveform", "Spectrogram")]
    path = saved("Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tSpecies\n" + "".join(rows))
    assert (read_onsets(path).tolist(), read_labels(path).overlaps) == ([1, 2], None)


def test_a_raven_table_of_a_sequence_of_files_is_timed_within_each(saved):
    head = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tSpecies\n"
    path = saved(head + "1\t2\t3\ta.wav\t2\twren\n2\t61.5\t62\tb.wav\t1.5\ttit\n")
    assert list(read_labels(path, recording="b.wav")) == [(1.5, 2, "tit")]


@pytest.mark.parametrize("format", ["textgrid", "textgrid_short"])
def test_praatio_reads_a_textgrid(tmp_path, format):
    write_labels(SONG, path := tmp_path / "a.TextGrid", format=format, duration=70, tier="calls")
    assert [tuple(entry) for entry in textgrid.openTextgrid(str(path), False).getTier("calls").entries] == ROWS
    whole = textgrid.openTextgrid(str(path), True).getTier("calls").entries
    assert [entry.start for entry in whole] + [70] == [0] + [entry.end for entry in whole]
    write_onsets(ONSETS, path, format=format)
    assert [point.time for point in textgrid.openTextgrid(str(path), False).getTier("onsets").entries] == ONSETS


@pytest.fixture(params=["long_textgrid", "short_textgrid"])
def grid(request, tmp_path):
    """Write a TextGrid with praatio, from the entries of each tier."""

    def write(**tiers):
        made = textgrid.Textgrid()
        for name, entries in tiers.items():
            kind = textgrid.PointTier if entries and len(entries[0]) == 2 else textgrid.IntervalTier
            made.addTier(kind(name, entries, 0, 70))
        made.save(str(path := tmp_path / "a.TextGrid"), request.param, includeBlankSpaces=True)
        return path

    return write


@pytest.mark.parametrize("resave", [str.encode, lambda text: text.strip().replace("\n", "\r\n").encode("utf-16")])
def test_the_only_tier_of_its_kind_is_read(grid, resave):
    path = grid(unused=[], calls=[(5e-5, 0.05, "two\nlines"), *ROWS], taps=[(time, "") for time in ONSETS])
    path.write_bytes(resave(path.read_text("utf-8")))
    assert list(read_labels(path)) == [(5e-5, 0.05, "two\nlines"), *ROWS]
    assert read_onsets(path).tolist() == ONSETS


def test_one_of_several_tiers_must_be_chosen(grid):
    path = grid(words=ROWS, phones=[(0, 1, "p")])
    with pytest.raises(ValueError, match="tiers are 1 'words', 2 'phones'; choose one with --tier"):
        read_labels(path)
    assert list(read_labels(path, tier="phones")) == list(read_labels(path, tier=2)) == [(0, 1, "p")]
    with pytest.raises(ValueError, match="no tier 'word'"):
        read_labels(path, tier="word")


def test_a_textgrid_that_was_cut_short_is_refused(grid):
    text = (path := grid(calls=ROWS)).read_text("utf-8")
    path.write_text(text[: text.index('!"') + 3], "utf-8")
    with pytest.raises(ValueError, match="cut short"):
        read_labels(path)


def test_pyannote_reads_rttm(tmp_path):
    write_labels(SONG.drop(ROWS[0][2]), path := tmp_path / "my take.rttm")
    turns = list(load_rttm(path)["my_take"].itertracks(yield_label=True))
    assert [label for _, _, label in turns] == ["item_[2]!", "7"]
    np.testing.assert_allclose([tuple(turn) for turn, _, _ in turns], SONG.intervals[1:])


def test_rttm_that_pyannote_wrote(saved):
    first, second = Annotation(uri="one"), Annotation(uri="two")
    first[Segment(0.1, 0.3)], first[Segment(0.3, 2)], first[Segment(1, 3)] = "A", "B", "A"
    second[Segment(0, 1)] = "C"
    head = ";; a comment\nSPKR-INFO one 1 <NA> <NA> <NA> unknown A <NA>\n"
    path = saved(head + first.to_rttm() + second.to_rttm(), "all.rttm")
    assert list(read_labels(path, recording="one.wav")) == [(0.1, 0.3, "A"), (0.3, 1, "B"), (1, 2, "A+B"), (2, 3, "A")]
    with pytest.raises(ValueError, match="line 2: expected RTTM's SPEAKER"):
        read_labels(saved(second.to_rttm() + "SPEAKER two 1 1.0 2\n", "cut.rttm"))


def test_jams_reads_and_validates_a_file(tmp_path):
    write_labels(SONG, path := tmp_path / "a.jams", duration=70)
    loaded = jams.load(str(path), validate=True)
    intervals, labels = loaded.search(namespace="segment_open")[0].to_interval_values()
    assert (labels, loaded.file_metadata.duration) == (SONG.labels.tolist(), 70)
    np.testing.assert_allclose(intervals, SONG.intervals)
    write_onsets(ONSETS, path, strengths=[3, np.nan])
    assert [(row.time, row.confidence) for row in jams.load(str(path)).annotations[0].data] == [(0.5, 3), (1.25, None)]


def test_jams_that_jams_wrote(tmp_path):
    document = jams.JAMS(file_metadata={"duration": 70})

    def add(namespace, rows):
        document.annotations.append(annotation := jams.Annotation(namespace))
        for start, end, value in rows:
            annotation.append(time=start, duration=end - start, value=value)
        document.save(str(tmp_path / "a.jams"))
        return tmp_path / "a.jams"

    add("onset", [(time, time, None) for time in ONSETS])
    path = add("segment_open", ROWS)
    assert list(read_labels(path)) == ROWS
    assert read_onsets(path).tolist() == ONSETS
    add("pitch_hz", [(0, 1, 440.5)])  # written in the dense form
    add("multi_segment", [(0, 1, {"label": "verse", "level": 0})])
    with pytest.raises(ValueError, match=r"1 'onset', 2 'segment_open', 3 'pitch_hz', .* --tier"):
        read_labels(path)
    assert [read_labels(path, tier=tier).labels[0] for tier in ("pitch_hz", 4)] == ["440.5", "verse"]


def test_turns_that_were_rounded_to_milliseconds_still_meet(saved):
    edges, turns = np.cumsum(np.random.default_rng(0).uniform(0.2, 2, 60)), Annotation(uri="a")
    for index in range(59):
        turns[Segment(*edges[index : index + 2])] = "AB"[index % 2]
    intervals = read_labels(saved(turns.to_rttm(), "a.rttm")).intervals
    np.testing.assert_array_equal(intervals[1:, 0], intervals[:-1, 1])
    np.testing.assert_allclose(intervals[:, 0], edges[:-1], atol=0.0011)


@pytest.mark.parametrize("ending", [" <NA> <NA>", " <NA>", " 0.75 <NA>", ""])
@pytest.mark.parametrize(("recording", "speaker"), [("rec", "7"), ("rec 01", "A"), ("rec", "Speaker 1")])
def test_rttm_with_spaces_in_its_names_or_fewer_fields(saved, recording, speaker, ending):
    path = saved(f"SPEAKER {recording} 1 0.5 1.0 <NA> <NA> {speaker}{ending}\n", "a.rttm")
    assert [(start, end, str(label)) for start, end, label in read_labels(path)] == [(0.5, 1.5, speaker)]


@pytest.mark.parametrize("name", ["a.TextGrid", "a.selections.txt"])
def test_a_segment_without_a_name_is_not_lost(tmp_path, name):
    write_labels(Segmentation([[1, 2]], [""]), tmp_path / name)
    assert list(read_labels(tmp_path / name)) == [(1, 2, "unnamed")]
