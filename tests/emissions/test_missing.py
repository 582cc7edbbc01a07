import numpy as np

from bregman_seg.emissions.missing import fill_from_nearer_side, fill_missing

NAN = np.nan


def test_a_gap_takes_the_last_value_or_else_the_first_or_else_one():
    X = np.array([[NAN, 2, NAN], [5, NAN, NAN], [7, NAN, NAN], [NAN, 3, NAN]])
    assert fill_missing(X).tolist() == [[5, 2, 1], [5, 2, 1], [7, 2, 1], [7, 3, 1]]
    assert np.isnan(X).sum() == 8


def test_gaps_at_a_change_are_filled_from_their_own_side():
    X = np.array([[0, 0], [0, NAN], [0, 0], [9, NAN], [9, 9], [9, NAN], [0, 0]])
    assert fill_from_nearer_side(X)[:, 1].tolist() == X[:, 0].tolist()
