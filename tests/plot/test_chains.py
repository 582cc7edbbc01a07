from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from bregman_seg import BregmanHSMM, Poisson
from bregman_seg.plot.chains import plot_durations, plot_transitions

from .drawn import colors_at


def curve(line, row):
    return line.get_xdata(), row + 0.45 - line.get_ydata()


def test_a_sticky_cycle_shows_from_row_to_column(ax):
    matrix = 0.998 * np.eye(3) + 0.002 * np.roll(np.eye(3), 1, axis=1)
    plot_transitions(SimpleNamespace(transmat_=matrix), ax=ax)
    stay, forward, never = colors_at(ax, [(column + 0.3, 0.3) for column in range(3)])
    np.testing.assert_allclose([stay, never], [[0.6] * 3, [1] * 3], atol=0.01)
    assert forward[0] < 0.1
    assert {text.get_position(): text.get_text() for text in ax.texts if text.get_position()[1] == 0} == {
        (0, 0): ".998",
        (1, 0): ".002",
    }


def test_durations_sampled_from_a_law_fill_its_curve(ax):
    laws = [stats.nbinom(5, 0.2, loc=1), stats.nbinom(8, 0.03, loc=1)]
    runs = np.column_stack([law.rvs(4000, random_state=0) for law in laws]).ravel()
    model = SimpleNamespace(transmat_=1 - np.eye(2), durations_=laws)
    artists = plot_durations(model, np.repeat(np.arange(len(runs)) % 2, runs), hop_seconds=0.01, ax=ax)
    for row, (line, histogram) in enumerate(zip(*artists, strict=True)):
        seconds, height = curve(line, row)
        frames = np.arange(1, 2000)
        assert seconds[height.argmax()] == pytest.approx(0.01 * frames[(frames * laws[row].pmf(frames)).argmax()], 0.15)
        outline, tall = histogram.get_paths()[0], height > 0.2
        assert outline.contains_points(np.c_[seconds, line.get_ydata() + 0.12][tall]).all()
        assert not outline.contains_points(np.c_[seconds, line.get_ydata() - 0.12]).any()


def test_a_markov_chain_shows_geometric_laws(ax):
    matrix = np.array([[0.9, 0.1], [0.01, 0.99]])
    implied = plot_durations(SimpleNamespace(transmat_=matrix), ax=ax)
    stated = plot_durations(SimpleNamespace(transmat_=matrix, durations_=[stats.geom(0.1), stats.geom(0.01)]), ax=ax)
    for first, second in zip(implied.laws, stated.laws, strict=True):
        np.testing.assert_allclose(first.get_xydata(), second.get_xydata(), atol=1e-9)


@pytest.mark.parametrize("matrix", [[[1.0]], [[0, 1], [0, 1]], [[0.99999, 0.00001], [0.5, 0.5]]])
def test_states_that_never_stay_or_never_leave_are_drawn(ax, matrix):
    model = SimpleNamespace(transmat_=np.array(matrix, float))
    for states in (None, np.zeros(5, int), np.r_[np.zeros(100_000, int), len(matrix) - 1]):
        for line in plot_durations(model, states, ax=ax).laws:
            assert len(line.get_xdata()) > 1
            assert np.isfinite(line.get_xydata()).all()


def test_the_last_run_of_each_sequence_is_left_out(ax):
    model = SimpleNamespace(transmat_=np.full((2, 2), 0.5))
    ended, cut = plot_durations(model, [np.array([0, 0, 1]), np.array([0, 1, 1])], ax=ax).histograms
    assert np.ptp(ended.get_paths()[0].vertices[:, 1]) > 0.5
    assert np.ptp(cut.get_paths()[0].vertices[:, 1]) == 0


@pytest.mark.parametrize("states", [[0, 2], ["a"], [[0], [-1]]])
def test_states_must_be_the_models(ax, states):
    with pytest.raises(ValueError, match=r"labels, \[0, 1\]"):
        plot_durations(SimpleNamespace(transmat_=np.eye(2)), states, ax=ax)


def test_a_label_with_substates_has_the_law_of_their_sum(ax):
    parts = [Poisson(mean=mean) for mean in (4, 8, 20, 10)]
    model = BregmanHSMM.from_parameters(means=np.eye(4), durations=parts, n_states=2, n_substates=2)
    whole = SimpleNamespace(transmat_=1 - np.eye(2), durations_=[stats.poisson(10, loc=2), stats.poisson(28, loc=2)])
    for found, expected in zip(plot_durations(model, ax=ax).laws, plot_durations(whole, ax=ax).laws, strict=True):
        np.testing.assert_allclose(found.get_xydata(), expected.get_xydata(), atol=1e-4)


def test_rows_carry_the_names_that_the_model_learned(ax):
    names = np.repeat(["low", "high"] * 3, 10)
    X = (names == "high")[:, None] + np.random.default_rng(0).normal(size=(60, 1)) / 10
    model = BregmanHSMM(2, n_substates=2, tol=0, max_iter=3).fit(X, known_states=names)
    plot_transitions(model, ax=ax)
    assert [text.get_text() for text in ax.get_yticklabels()] == ["high (1)", "high (2)", "low (1)", "low (2)"]
    assert len(plot_durations(model, model.predict(X), ax=ax).histograms) == 2
    assert [text.get_text() for text in ax.get_yticklabels()] == ["high", "low"]
