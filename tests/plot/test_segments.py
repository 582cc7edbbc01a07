import numpy as np
import pytest

from bregman_seg import Segmentation
from bregman_seg.plot import style
from bregman_seg.plot.segments import plot_segments

from .drawn import colors_at, texts


def test_ribbons_differ_only_where_the_result_is_wrong(ax, ostinato):
    truth = ostinato.segmentation
    labels = np.array([5, 3, 3, 0, 1, 2, 4, 6, 5])
    found = Segmentation(truth.intervals, labels)
    artists = plot_segments(found, ostinato.samples, sr=8000, reference=truth, ax=ax)
    lower, upper = (
        colors_at(ax, [(start + 0.04, height) for start, _, _ in truth], ax.get_xaxis_transform())
        for height in (0.85, 0.95)
    )
    np.testing.assert_allclose(lower, style.colors(labels), atol=0.01)
    assert np.flatnonzero((lower != upper).any(axis=1)).tolist() == [2]
    assert [line[0, 0] for line in artists.boundaries.get_segments()] == truth.intervals[1:, 0].tolist()


def test_a_name_has_one_colour_in_both_ribbons(ax):
    found, reference = (Segmentation.from_frames(list(names), hop_seconds=1) for names in ("ab", "ba"))
    artists = plot_segments(found, reference=reference, ax=ax)
    np.testing.assert_array_equal(artists.segments.get_facecolor(), artists.reference.get_facecolor()[::-1])


def test_numbers_far_apart_get_colours_of_their_own(ax):
    ribbon = plot_segments(Segmentation.from_frames([-1, 39, 48, 88], hop_seconds=1), ax=ax).segments
    assert len(np.unique(ribbon.get_facecolor(), axis=0)) == 4


def test_names_appear_when_zooming_makes_room(ax):
    plot_segments(Segmentation([[0, 50], [50, 50.2], [50.2, 100]], ["wide", "narrow", "wide"]), legend=False, ax=ax)
    assert [text for text in texts(ax.figure) if text in ("wide", "narrow")] == ["wide", "wide"]
    ax.set_xlim(49.9, 50.3)
    assert "narrow" in texts(ax.figure)


def test_very_many_segments_are_drawn_with_few_boxes(ax):
    labels = np.r_[np.arange(50_000) % 39, np.full(50_000, 39)]
    artists = plot_segments(Segmentation.from_frames(labels, hop_seconds=0.036), ax=ax)
    assert len(artists.segments.get_paths()) <= style.N_COLUMNS
    assert len(np.unique(artists.segments.get_facecolor(), axis=0)) == len(artists.legend.get_texts()) == 40
    np.testing.assert_allclose(colors_at(ax, [(2000, 0.2)], ax.get_xaxis_transform()), style.colors([39]), atol=0.01)


def test_no_segments_leave_the_spectrogram(ax, ostinato):
    nothing = Segmentation([], [])
    artists = plot_segments(nothing, ostinato.samples, sr=8000, reference=nothing, ax=ax)
    assert not artists.segments.get_paths()
    assert "frequency (Hz)" in texts(ax.figure)


def test_labels_of_frames_are_refused_with_advice(ax):
    with pytest.raises(TypeError, match="from_frames"):
        plot_segments(np.array([0, 0, 1]), ax=ax)
