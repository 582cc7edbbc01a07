import numpy as np
import pandas as pd
import pytest

from bregman_seg import Segmentation
from bregman_seg.plot import style
from bregman_seg.plot.activity import plot_lanes, plot_posteriors

from .drawn import colors_at, texts


def row_names(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


@pytest.mark.parametrize("n_states", [1, 3, 40])
def test_labels_and_posteriors_fill_their_own_row_in_their_own_colour(ax, n_states):
    order = np.random.default_rng(0).permutation(n_states)
    frames = np.repeat(order, 100)
    for draw in (
        lambda: plot_lanes(Segmentation.from_frames(frames, hop_seconds=0.01), ax=ax),
        lambda: plot_posteriors(np.eye(n_states)[frames], np.arange(len(frames)) / 100, ax=ax),
    ):
        ax.clear()
        draw()
        shown = colors_at(ax, [(k + 0.5, row) for k in range(n_states) for row in range(n_states)])
        shown = shown.reshape(n_states, n_states, 3)
        np.testing.assert_allclose(shown[np.arange(n_states), order], style.colors(order), atol=0.02)
        assert (shown.min(axis=2) < 0.9).sum() == n_states
        assert row_names(ax) == [str(k) for k in range(n_states)]


def test_a_twentieth_of_a_second_shows_in_an_hour(ax):
    frames = np.zeros(360_000, int)
    frames[100_000:100_005] = 1
    for image in (
        plot_lanes(Segmentation.from_frames(frames, hop_seconds=0.01), ax=ax),
        plot_posteriors(np.eye(2)[frames], np.arange(len(frames)) / 100, ax=ax),
    ):
        assert image.get_array().shape[1] == style.N_COLUMNS
        assert np.flatnonzero(image.get_array()[-1, :, 2] < 0.6).tolist() == [333]


def test_labels_past_the_rows_are_pooled(ax):
    plot_lanes(Segmentation.from_frames(np.r_[np.arange(5000), [4999] * 9], hop_seconds=1), ax=ax)
    assert row_names(ax)[-2:] == ["4999", "4941 others"]


@pytest.mark.parametrize(
    ("times", "ticks"),
    [
        (np.arange(4) * 900, {"0:00", "30:00", "1:00:00"}),
        (np.arange(4) * 50, {"1:00", "3:00"}),
        (pd.date_range("2024-03-01", periods=4, freq="MS"), {"Apr", "Jun"}),
        (pd.date_range("2024-03-01 08:00", periods=4, freq="h", tz="Asia/Tokyo"), {"09:00", "11:00"}),
    ],
)
def test_the_time_axis_suits_the_series(ax, times, ticks):
    plot_lanes(Segmentation.from_frames(list("abab"), times), ax=ax)
    assert ticks <= set(texts(ax.figure))


def test_a_series_that_starts_far_from_zero_fills_the_axes(ax):
    plot_lanes(Segmentation([[1.7e9, 1.7e9 + 60]], [0]), ax=ax)
    assert ax.get_xlim() == (1.7e9, 1.7e9 + 60)


def test_no_segments_give_no_rows(ax):
    plot_lanes(Segmentation([], []), ax=ax)
    assert "label" in texts(ax.figure)
    assert not row_names(ax)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"probabilities": [0.5, 0.5]}, "shape"),
        ({"probabilities": [[-3.0, -0.1]]}, "from 0 to 1"),
        ({"probabilities": [[np.nan, 1]]}, "from 0 to 1"),
        ({"probabilities": [[0, 1]], "times": [0, 1]}, "times"),
        ({"probabilities": [[0, 1]], "labels": ["a"]}, "labels"),
    ],
)
def test_bad_posteriors_are_named(ax, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        plot_posteriors(**arguments, ax=ax)
