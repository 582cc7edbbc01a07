import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from bregman_seg.sequences import check_lengths, in_container, is_empty, is_sequence_list


def test_a_list_of_rows_is_one_sequence():
    rows = [[1.0, 2.0], [3.0, 4.0]]
    assert is_sequence_list([rows])
    assert is_sequence_list((np.array(rows),))
    assert not any(map(is_sequence_list, [rows, [], np.array([rows])]))


def test_only_a_chunk_of_no_rows_is_empty():
    assert all(map(is_empty, [[], (), np.empty((0, 2))]))
    assert not any(map(is_empty, [[[]], np.empty((2, 0)), None]))


def test_lengths_become_bounds_without_overflow():
    assert check_lengths(np.array([200, 100], dtype=np.uint8), 300).tolist() == [0, 200, 300]


@pytest.mark.parametrize("lengths", [[2, 2], [5, 0], [6, -1], [2.0, 3.0], [[2, 3]], [], 5])
def test_lengths_must_be_positive_and_add_up(lengths):
    with pytest.raises(ValueError, match="lengths"):
        check_lengths(lengths, 5)


def test_rows_come_in_the_container_that_set_output_chose():
    X = np.eye(2)
    scaler = StandardScaler().fit(X)
    assert in_container(scaler, X, X) is X
    assert in_container(scaler.set_output(transform="pandas"), X, X).columns.tolist() == ["x0", "x1"]
