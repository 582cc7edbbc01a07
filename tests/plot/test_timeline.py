import numpy as np
import pytest

from bregman_seg import Segmentation
from bregman_seg.plot.timeline import check_span, clock, extent


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0, "0:00"), (10, "0:10"), (61.25, "1:01.25"), (59.9996, "1:00"), (3600, "1:00:00"), (-5, "-0:05")],
)
def test_the_clock_rounds_to_milliseconds_and_drops_trailing_zeros(seconds, text):
    assert clock(seconds) == text


@pytest.mark.parametrize(
    ("intervals", "duration", "expected"),
    [([[1, 9]], None, (0, 9)), ([[6, 9]], None, (6, 9)), ([[6, 9]], 20, (0, 20)), ([], None, (0, 1))],
)
def test_time_starts_at_zero_unless_the_data_begin_far_from_it(intervals, duration, expected):
    assert extent([Segmentation(intervals, [0] * len(intervals)), None], duration) == expected


def test_a_span_defaults_to_everything_and_is_never_empty():
    assert [check_span(None, 2, 5), check_span(None, 2, 2), check_span([3, 9], 2, 5)] == [(2, 5), (2, 3), (3, 9)]


@pytest.mark.parametrize("span", [(1, 1), (0, np.inf), (np.nan, 1), (1, 2, 3)])
def test_a_bad_span_is_named(span):
    with pytest.raises(ValueError, match="span must be"):
        check_span(span, 0, 5)
