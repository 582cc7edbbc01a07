import pickle
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bregman_seg import Event, Segmentation

SONG = Segmentation([[0, 1], [1, 2], [3, 4], [4, 6]], ["a", "b", "a", "a"], [0.5, 0.6, 0.7, 0.8])


@given(st.lists(st.integers(0, 2), min_size=1), st.floats(1e-4, 10))
def test_frames_become_runs_that_tile_and_give_the_frames_back(labels, hop):
    found = Segmentation.from_frames(labels, hop_seconds=hop)
    runs = [(label, len(list(run))) for label, run in groupby(labels)]
    assert found.labels.tolist() == [label for label, _ in runs]
    np.testing.assert_allclose(found.durations, [hop * length for _, length in runs])
    np.testing.assert_array_equal(found.intervals[1:, 0], found.intervals[:-1, 1])
    assert found.labels_at(np.arange(len(labels)) * hop).tolist() == labels


@pytest.mark.parametrize(("duration", "ends"), [(0.9, [0.5, 0.9]), (1.0, [0.5, 1.0]), (7, [0.5, 1, 7]), (0.1, [0.1])])
def test_duration_is_the_exact_end_and_leaves_no_empty_segment(duration, ends):
    assert Segmentation.from_frames([0, 1, 2], hop_seconds=0.5, duration=duration).intervals[:, 1].tolist() == ends


def test_centred_frames_change_halfway():
    found = Segmentation.from_frames([0, 0, 1], [0.2, 1.2, 2.2], centered=True)
    np.testing.assert_allclose(found.intervals, [[0, 1.7], [1.7, 2.7]])


def test_a_segment_has_the_mean_confidence_of_its_frames():
    found = Segmentation.from_frames([0, 0, 1, 2], hop_seconds=1, confidences=[1, 0.5, 0.25, 0], duration=3)
    assert found.confidences.tolist() == [0.75, 0.25]


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-03-30", periods=5, freq="D", tz="Europe/Paris"),  # across a change of clocks
        pd.date_range("1700-01-01", periods=5, freq="100YS", unit="ns"),
        pd.date_range("2024-01-01", periods=5, freq="MS"),
        pd.date_range("2024-01-01", periods=5, freq="22676ns"),
    ],
)
def test_a_time_index_gives_dated_stretches(index):
    labels, table = [0, 0, 1, 1, 1], pd.DataFrame({"x": range(5)}, index)
    found = Segmentation.from_frames(labels, index)
    assert found == Segmentation.from_frames(labels, table) == Segmentation.from_frames(pd.Series(labels, index))
    assert found.to_frame().start.tolist() == [index[0], index[2]]
    assert found.to_frame().end.tolist() == [index[2], index[-1] + index.freq]
    assert found.labels_at(index).tolist() == labels
    assert found.drop(0).to_frame().start.tolist() == [index[2]]


def test_periods_irregular_dates_and_time_spans():
    months = Segmentation.from_frames([0, 1], pd.period_range("2024-01", periods=2, freq="M"))
    assert months.to_frame().end.tolist() == [pd.Timestamp("2024-02-01"), pd.Timestamp("2024-03-01")]
    days = np.array(["2024-01-01", "2024-01-02", "2024-01-03", "2024-01-09"], "datetime64[D]")
    assert Segmentation.from_frames([0, 0, 0, 1], days).to_frame().end.dt.day.tolist() == [9, 10]
    assert Segmentation.from_frames([0, 1], pd.to_timedelta([1, 3], "s")).intervals.tolist() == [[1, 3], [3, 5]]


def test_labels_in_gaps_and_at_the_ends():
    assert SONG.labels_at([-1, 0, 1, 2, 2.5, 6, 6.1]).tolist() == [None, "a", "b", None, None, "a", None]
    assert SONG.labels_at([2.5, 3], fill="rest").tolist() == ["rest", "a"]
    assert SONG.labels_at(1.5) == "b"
    assert Segmentation([], []).labels_at([0.0]).tolist() == [-1]


def test_drop_and_transition_counts():
    assert SONG.drop("a") == Segmentation([[1, 2]], ["b"], [0.6])
    assert len(SONG.drop(["a", "b"])) == len(SONG.drop("a", "b")) == len(SONG.drop({"a", "b"})) == 0
    assert SONG.drop("absent") == SONG != SONG.drop("b")
    assert SONG.transition_counts().tolist() == [[1, 1], [1, 0]]


def test_events_become_segments():
    events = [Event("start", 0, 1, 7), Event("onset", 1, 1), Event("end", 2, 3, 7, 0.5), Event("start", 2, 3, 8)]
    assert Segmentation.from_events(events) == Segmentation([[0, 2]], [7], [0.5])
    assert len(Segmentation.from_events([])) == 0


def test_it_keeps_its_own_copy_and_pickles():
    intervals, labels = np.array([[0.0, 1.0]]), np.array([3])
    kept = Segmentation(intervals, labels)
    intervals[:], labels[:] = 9, 9
    assert list(pickle.loads(pickle.dumps(kept))) == [(0, 1, 3)]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Segmentation([[0, 2], [1, 3]], [0, 1]), r"intervals\[1\].*before"),
        (lambda: Segmentation([[1, 1]], [0]), "does not end after"),
        (lambda: Segmentation([[0, np.nan]], [0]), "not finite"),
        (lambda: Segmentation([0, 1], [0]), "shape"),
        (lambda: Segmentation([[0, 1]], [0, 1]), "1 intervals but 2 labels"),
        (lambda: Segmentation([[0, 1]], [0.5]), "integers or names"),
        (lambda: Segmentation([[0, 1]], [None]), "integers or names"),
        (lambda: Segmentation([[0, 1]], [0], [2]), "from 0 to 1"),
        (lambda: Segmentation.from_frames([0, 1]), "hop_seconds"),
        (lambda: Segmentation.from_frames([0, 1], [1, 0]), "increasing"),
        (lambda: Segmentation.from_frames([0, 1], [0]), "2 labels but 1 times"),
        (lambda: Segmentation.from_frames([0], [0]), "how long"),
        (lambda: Segmentation.from_frames([0, 1], ["01/02/2024", "02/02/2024"]), "to_datetime"),
        (lambda: SONG.labels_at(pd.Timestamp("2024")), "no dates"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@pytest.mark.parametrize("first", ["1500-01-01", "2262-04-09", "3000-01-01"])
def test_dates_that_nanoseconds_cannot_count(first):
    days = pd.date_range(first, periods=5, unit="s")
    table = Segmentation.from_frames([0, 0, 1, 1], days[:4]).to_frame()
    assert (table.start.tolist(), table.end.tolist()) == ([days[0], days[2]], [days[2], days[4]])
