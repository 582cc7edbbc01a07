import pytest

from bregman_seg.io.labels.marks import Choice, Mark, Tier, close_gaps, make_mark, number, read_tier


@pytest.mark.parametrize(
    ("cell", "value"),
    [("1.5", 1.5), ("1,5", 1.5), ("1.5 s", 1.5), ("1:01.5", 61.5), ("1:00:01", 3601), ("nan", None), ("9" * 400, None)],
)
def test_the_spellings_of_a_number(cell, value):
    assert number(cell) == value


def test_a_row_ends_at_its_end_after_its_duration_or_where_it_starts():
    ends = [make_mark("", {"start": "0.1"} | cells).end for cells in ({"end": "2"}, {"duration": "0.2"}, {})]
    assert ends == [2, 0.3, 0.1]


@pytest.mark.parametrize(("cells", "fault"), [({"duration": "-1"}, "the duration must be"), ({"end": "0"}, "it ends")])
def test_a_bad_time_is_refused_with_its_place(cells, fault):
    with pytest.raises(ValueError, match=f"line 3: {fault}"):
        make_mark("line 3", {"start": "1"} | cells)


def test_only_a_gap_of_one_millisecond_is_closed():
    marks = [Mark("", 0, 0.999, "a"), Mark("", 1, 1.998, "b"), Mark("", 2, 3, "c")]
    assert [mark.end for mark in close_gaps(marks)] == [1, 1.998, 3]


def test_a_choice_prefers_an_exact_name_then_any_case_then_a_number():
    names = ["Bird", "bird", "1", "Call"]
    assert [Choice(tier=wanted).find("tier", names) for wanted in ("bird", "CALL", "1", 1, "2")] == [1, 3, 2, 0, 1]


def test_a_lenient_choice_notes_what_a_strict_one_refuses():
    lenient = Choice(tier="x", is_strict=False)
    assert (lenient.find("tier", ["a"]), list(lenient.unmet)) == (None, ["tier"])
    with pytest.raises(ValueError, match="there is no tier 'x'"):
        Choice(tier="x").find("tier", ["a"])


def test_segments_come_from_the_tier_of_stretches_and_onsets_from_that_of_points():
    word, beat = Mark("", 0, 1, "word"), Mark("", 0, 0, "beat")
    tiers = [Tier("words", True, True, lambda: [word]), Tier("beats", False, True, lambda: [beat])]
    assert (read_tier(tiers, Choice()), read_tier(tiers, Choice(onsets=True))) == ([word], [beat])
