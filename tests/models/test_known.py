import numpy as np
import pandas as pd
import pytest

from bregman_seg.learning.corpus import Corpus
from bregman_seg.models.inputs import Input
from bregman_seg.models.known import all_names, find_background, read_known
from tests.small_models import part_of

DATA = Input(Corpus([part_of(np.zeros((4, 1)), [2, 2])], 1), False)


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (np.array([1, -1, 0, 1]), None),
        ([1.0, np.nan, 0, 1], None),
        (pd.array([1, None, 0, 1], dtype="Int64"), None),
        (["b", None, "a", "b"], ("a", "b")),
        (["b", "", "a", "b"], ("a", "b")),
        (np.array(["b", -1, "a", "b"]), ("a", "b")),
    ],
)
def test_every_spelling_gives_the_same_labels(values, names):
    known = read_known(values, DATA)
    assert (known.labels.tolist(), known.names, known.n_labels) == ([1, -1, 0, 1], names, 2)


def test_a_fitted_models_names_keep_their_numbers_and_none_is_a_whole_sequence():
    assert read_known([None, ["a", "z"]], Input(DATA.corpus, True), ("z", "a")).labels.tolist() == [-1, -1, 1, 0]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0, 1], "each of the 4"),
        ([0, 0, 0, -2], "got -2"),
        ([0, 0, 0, 0.5], "whole"),
        (["a", 0, 0, 0], "mixes"),
        (["q"] * 4, "lacks"),
    ],
)
def test_bad_labels_are_refused_with_the_reason(values, message):
    with pytest.raises(ValueError, match=message):
        read_known(values, DATA, ("a",))


@pytest.mark.parametrize(
    ("known", "lengths", "names", "expected"),
    [
        ([0, 0, 2, 1, 2], None, None, 2),
        ([0, 1, 1, 1, 0], None, None, 1),
        ([0, 1, 2, 0, 0], None, None, None),
        ([1, 0, 2, 1, 1], [2, 3], None, 1),
        ([1, 0, -1, 2, 1], None, None, 1),
        ([0, 0, 2, 1, 2], None, ("a", "background", "c"), 1),
    ],
)
def test_the_background_is_so_named_or_takes_part_in_every_change(known, lengths, names, expected):
    assert find_background(Corpus([part_of(np.zeros((5, 1)), lengths, np.array(known))], 1), names) == expected


def test_new_names_differ_from_the_users():
    assert all_names(("state 1",), 4, 2) == ("state 1", "state 1'", "background", "state 3")
