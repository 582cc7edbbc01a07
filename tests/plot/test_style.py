from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib import pyplot

from bregman_seg import Segmentation, plot
from bregman_seg.plot import style

from .drawn import texts


def chain(n):
    return SimpleNamespace(transmat_=np.eye(n), means_=np.eye(n), covariances_=np.ones((n, 2)))


named_plots = pytest.mark.parametrize(
    "draw",
    [
        lambda names, ax: plot.plot_segments(Segmentation.from_frames(names, hop_seconds=1), ax=ax),
        lambda names, ax: plot.plot_lanes(Segmentation.from_frames(names, hop_seconds=1), ax=ax),
        lambda names, ax: plot.plot_posteriors(np.eye(len(names)), labels=names, ax=ax),
        lambda names, ax: plot.plot_state_spectra(chain(len(names)), labels=names, ax=ax),
        lambda names, ax: plot.plot_covariances(chain(len(names)), labels=names, ax=ax),
        lambda names, ax: plot.plot_transitions(chain(len(names)), labels=names, ax=ax),
        lambda names, ax: plot.plot_durations(chain(len(names)), labels=names, ax=ax),
        lambda names, ax: plot.plot_learning_curves({name: [0, 1] for name in names}, ax=ax),
        lambda names, ax: plot.plot_embedding(np.eye(len(names)), names, ax=ax),
    ],
    ids=[
        "segments",
        "lanes",
        "posteriors",
        "spectra",
        "covariances",
        "transitions",
        "durations",
        "curves",
        "embedding",
    ],
)


@named_plots
def test_users_names_are_written_as_they_are(ax, draw):
    literal = [r"$\frac$", "$1 or $2", "_hidden", r"a\$b <&>"]
    draw([*literal, "two\nlines\x07", "x" * 500 + "end"], ax)
    assert {*literal, "two lines\N{REPLACEMENT CHARACTER}"} <= set(shown := texts(ax.figure))
    assert any(text.endswith("xend") and len(text) <= 32 for text in shown)


@named_plots
def test_forty_names_fit_a_new_figure_without_touching(draw):
    pyplot.switch_backend("agg")
    names = [f"note {number}" for number in range(40)]
    draw(names, None)
    figure = pyplot.gcf()
    pyplot.close(figure)
    assert set(names) <= set(texts(figure))
    figure.canvas.draw()
    ax = figure.axes[0]
    for labels in (ax.get_yticklabels(), ax.get_xticklabels(), ax.get_legend().get_texts() if ax.get_legend() else []):
        boxes = [label.get_window_extent() for label in labels if label.get_text() in names]
        assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_forty_states_have_forty_colours():
    assert len(np.unique(style.colors(np.arange(40)), axis=0)) == 40
