import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bregman_seg import read_labels
from bregman_seg.io.labels.marks import Mark
from bregman_seg.io.labels.overlaps import pieces_of
from bregman_seg.io.labels.reading import without_overlaps


@pytest.mark.parametrize(
    ("text", "segments"),
    [
        ("0 1.02 a\n1 2 b\n", [(0, 1.01, "a"), (1.01, 2, "b")]),
        ("0 1.05 a\n1 2 b\n", [(0, 1.025, "a"), (1.025, 2, "b")]),
        ("1 3 wren\n2 4 tit\n", [(1, 2, "wren"), (2, 3, "tit+wren"), (3, 4, "tit")]),
        ("0 9 a\n4 4.01 b\n", [(0, 4, "a"), (4, 4.01, "a+b"), (4.01, 9, "a")]),
        ("0 0.01 a\n0.002 0.012 b\n", [(0, 0.002, "a"), (0.002, 0.01, "a+b"), (0.01, 0.012, "b")]),
        ("0 1 b\n0 1 a\n", [(0, 1, "a+b")]),
        ("0 9 a\n4 5 a\n4 5 a\n9 10 a\n", [(0, 9, "a"), (9, 10, "a")]),
        ("0 5 a\n4 9 a\n", [(0, 4.5, "a"), (4.5, 9, "a")]),
        ("0 3 rain\n1 2.02 a\n2 3 b\n", [(0, 1, "rain"), (1, 2.01, "a+rain"), (2.01, 3, "b+rain")]),
    ],
)
def test_a_slip_is_split_and_a_real_overlap_has_both_names(saved, text, segments):
    found = read_labels(saved(text))
    assert found.labels.tolist() == [label for _, _, label in segments]
    np.testing.assert_allclose(found.intervals, [segment[:2] for segment in segments])


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 30), st.sampled_from("abcd")), min_size=1, max_size=12))
def test_no_row_is_lost_and_only_slips_move(rows):
    marks = sorted(Mark("", start / 100, (start + length) / 100, label) for start, length, label in rows)
    pieces = pieces_of(marks)
    edges = np.array([piece[:2] for piece in pieces])
    assert (np.diff(edges.ravel()) >= 0).all()
    assert (edges[:, 1] > edges[:, 0]).all()

    def heard(time):
        return {label for piece in pieces if piece.start <= time < piece.end for label in piece.labels}

    for mark in marks:
        assert mark.label in heard((mark.start + mark.end) / 2)
    for time in np.arange(0.001, 0.9, 0.0025):
        sounding = {mark.label for mark in marks if mark.start <= time < mark.end}
        assert {mark.label for mark in marks if mark.start + 0.026 < time < mark.end - 0.026} <= heard(time) <= sounding
        assert bool(heard(time)) == bool(sounding)


def test_shared_time_is_told_from_a_name_that_looks_like_it(saved):
    found = read_labels(saved("0 2 kick\n1 3 hat\n4 5 hat+kick\n"))
    assert found.overlaps.tolist() == [False, True, False, False]
    assert list(without_overlaps(found.drop("kick"))) == [(2, 3, "hat"), (4, 5, "hat+kick")]
    assert without_overlaps(read_labels(saved("0 2 7\n1 3 8\n"))).labels.tolist() == [7, 8]


def test_too_many_rows_at_once_are_refused(saved):
    with pytest.raises(ValueError, match=r"line 101: .* limit of 100 at once"):
        read_labels(saved("".join(f"{start} 1000 s{start}\n" for start in range(500))))
