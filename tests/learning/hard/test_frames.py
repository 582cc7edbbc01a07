import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import uniform_filter1d

from bregman_seg.learning.corpus import Corpus
from bregman_seg.learning.hard import frames
from tests.small_models import part_of

X = np.random.default_rng(0).normal(size=(1200, 2))
TABLE = frames.FrameTable(Corpus([part_of(X[:500]), part_of(np.asfortranarray(X[500:]))], 2))


def test_pieces_are_contiguous_and_cover_every_frame_once(monkeypatch):
    monkeypatch.setattr(frames, "PIECE_ROWS", 300)
    pieces = list(TABLE.pieces(3))
    assert [(rows.start, rows.stop) for _, rows in pieces] == [
        (0, 300),
        (300, 500),
        (500, 800),
        (800, 1100),
        (1100, 1200),
    ]
    assert all(piece.flags.c_contiguous and np.array_equal(piece, X[rows]) for piece, rows in pieces)
    assert np.shares_memory(pieces[0][0], X)


def test_taken_frames_are_moving_averages_within_their_part():
    rows = np.array([1199, 0, 499, 500, 77])
    smooth = np.vstack([uniform_filter1d(part, 4, axis=0, mode="nearest") for part in (X[:500], X[500:])])
    assert_array_equal(TABLE.take(rows), X[rows])
    assert_allclose(TABLE.take(rows, 4), smooth[rows])


def test_even_rows_fall_one_in_each_stretch_and_at_every_phase():
    rows = TABLE.evenly(100)
    assert_array_equal(rows // 12, np.arange(100))
    assert len(set(rows % 12)) == 12
