import numpy as np
import pytest

from bregman_seg.plot import style
from bregman_seg.plot.onsets import plot_embedding, plot_onsets, plot_surprise


def test_an_hour_of_surprise_keeps_its_extremes_in_few_points(ax):
    times = np.arange(720_000) / 200
    surprise = np.zeros((len(times), 1))
    surprise[[123_457, 500_001], 0] = 9, -4
    artists = plot_surprise(surprise, times, onsets=[times[123_455]], reference=[617.3, 4000], ax=ax)
    x, y = artists.surprise.get_data()
    assert len(x) <= 2 * style.N_COLUMNS
    assert (y.min(), y.max()) == (-4, 9)
    assert x[y.argmax()] == pytest.approx(times[123_457], abs=3)
    assert artists.onsets.get_offsets().tolist() == [[times[123_455], 9]]
    assert [line[0, 0] for line in artists.reference.get_segments()] == [617.3]
    assert plot_surprise(surprise, times, span=(617, 618), ax=ax).surprise.get_ydata().tolist().count(9) == 1


def test_no_onsets_draw_no_marks(ax):
    assert not len(plot_surprise([1.0], [0.0], onsets=[], reference=[], ax=ax).onsets.get_offsets())
    assert not plot_onsets([], ax=ax)[0].get_segments()


def test_few_onsets_are_ticks_and_many_a_rate(ax):
    onsets = np.r_[np.arange(0.1, 1800, 0.5), np.arange(1800.1, 3600, 0.2)]
    (ticks,) = plot_onsets(onsets, span=(10, 11), ax=ax)
    assert [line[0, 0] for line in ticks.get_segments()] == pytest.approx([10.1, 10.6])
    (curve,) = plot_onsets(onsets, span=(0, 3600), ax=ax)
    np.testing.assert_allclose(curve.get_data().values, np.repeat([2, 5], 60))


def test_thinning_keeps_a_rare_cluster_whole_and_on_top(ax):
    points = np.random.default_rng(0).normal(size=(300_000, 3))
    states = np.where(np.arange(len(points)) % 1000 == 7, 0, 1)
    rare, common = plot_embedding(points, states, dimensions=(2, 0), ax=ax)
    np.testing.assert_array_equal(rare.get_offsets(), points[7::1000, [2, 0]])
    assert 5000 < len(common.get_offsets()) <= 10_000
    assert rare.zorder > common.zorder


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: plot_surprise([1, 2], [0]), "times"),
        (lambda: plot_surprise([1, 2], [1, 0]), "rise"),
        (lambda: plot_surprise([1, np.nan], [0, 1]), "surprise"),
        (lambda: plot_onsets([[0, 1], [1, 2]]), "onsets"),
        (lambda: plot_embedding([1, 2]), "embedding"),
        (lambda: plot_embedding([[1, np.inf]]), "finite"),
        (lambda: plot_embedding([[1, 2]], [0, 1]), "states"),
        (lambda: plot_embedding([[1, 2]], dimensions=(0, 2)), "dimensions"),
    ],
)
def test_bad_input_is_named(draw, cause):
    with pytest.raises(ValueError, match=cause):
        draw()
