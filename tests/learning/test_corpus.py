import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bregman_seg.learning.corpus import PART_FRAMES, SMALL, Corpus, Part, group_sequences, split_stack
from tests.small_models import part_of

ROWS = np.arange(10_000.0)[:, None]


def test_short_sequences_are_joined_and_a_large_one_is_not_copied():
    sequences = [np.zeros((2, 1)), np.ones((3, 1)), np.ones((SMALL + 1, 1)), np.ones((4, 1))]
    parts = group_sequences(sequences)
    assert [part.bounds.tolist() for part in parts] == [[0, 2, 5], [0, SMALL + 1], [0, 4]]
    assert parts[0].first().tolist() == [1, 0, 1, 0, 0]
    assert parts[1].frames() is sequences[2]


def test_a_stack_is_cut_into_views_between_its_sequences():
    lengths = [5, PART_FRAMES, 7, 2 * PART_FRAMES, 1]
    X = np.arange(sum(lengths))[:, None]
    parts = split_stack(X, np.cumsum([0, *lengths]))
    assert len(parts) > 1
    assert np.concatenate([np.diff(part.bounds) for part in parts]).tolist() == lengths
    assert_array_equal(np.concatenate([part.frames() for part in parts]), X)
    assert all(np.shares_memory(part.frames(), X) for part in parts)


def test_a_sample_spans_the_corpus_and_breaks_at_every_jump_and_new_sequence():
    sample = Corpus([part_of(ROWS, [4, 9996])], 1).sample(160)
    rows = sample.frames()[:, 0]
    assert (len(rows), rows[0], rows[-1]) == (160, 0, 9999)
    assert_array_equal(sample.first(), (np.diff(rows, prepend=-2) > 1) | (rows == 4))


def test_a_sample_holds_every_known_label():
    known = np.where(ROWS[:, 0] == 5123, 1, -1)
    sample = Corpus([part_of(ROWS[:3000]), part_of(ROWS[3000:])], 1).knowing(known).sample(160)
    assert sample.frames()[sample.known == 1].tolist() == [[5123]]


def test_a_sequence_that_changes_its_length_is_refused():
    with pytest.raises(ValueError, match="had 4 frames"):
        Part(lambda: ROWS[:3], np.array([0, 4])).frames()
