import numpy as np
import pandas as pd
import pytest

from bregman_seg.timeline import dates_at, frame_edges, seconds_since


@pytest.mark.parametrize(
    ("times", "hop_seconds", "duration", "centered", "edges"),
    [
        (None, 0.5, None, False, [0, 0.5, 1, 1.5]),
        ([1, 2, 3], None, None, False, [1, 2, 3, 4]),
        ([1, 2, 3], None, None, True, [0, 1.5, 2.5, 3.5]),
        ([1, 2, 3], None, 2.5, False, [1, 2, 2.5]),
    ],
)
def test_where_frames_start_and_end(times, hop_seconds, duration, centered, edges):
    assert frame_edges(times, 3, hop_seconds, duration, centered)[0].tolist() == edges


def test_the_calendar_ends_the_last_frame():
    edges, origin = frame_edges(pd.period_range("2024-01", periods=2, freq="M"), 2, None, None, False)
    assert ((edges / 86400).tolist(), origin) == ([0, 31, 60], pd.Timestamp("2024-01-01"))


@pytest.mark.parametrize(("origin", "seconds"), [("2024-01-01", 1.000000001), ("1500-01-01", 400 * 365 * 86400.0)])
def test_dates_and_seconds_convert_both_ways(origin, seconds):
    _, ends = dates_at(pd.Timestamp(origin), np.array([[0, seconds]]))
    assert seconds_since(pd.Timestamp(origin), ends) == pytest.approx([seconds], abs=1e-12, rel=0)
