import pytest

from bregman_seg.plot.learning import plot_learning_curves


def test_values_count_iterations_and_pairs_bring_their_steps(ax):
    plain, paired = plot_learning_curves({"a": [-3, -2], "b": ([10, 50], [-4, -1])}, ax=ax)
    assert plain.get_xydata().tolist() == [[1, -3], [2, -2]]
    assert paired.get_xydata().tolist() == [[10, -4], [50, -1]]


def test_forty_curves_all_look_different(ax):
    lines = plot_learning_curves({k: [0, k] for k in range(40)}, ax=ax)
    assert len({(tuple(line.get_color()), line.get_linestyle()) for line in lines}) == 40


@pytest.mark.parametrize(("curves", "cause"), [({}, "empty"), ({"mine": ([1, 2], [1])}, "mine")])
def test_bad_curves_are_named(ax, curves, cause):
    with pytest.raises(ValueError, match=cause):
        plot_learning_curves(curves, ax=ax)
