import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bregman_seg import BregmanHMM
from bregman_seg.emissions import get_family
from bregman_seg.models.inputs import Domain, as_frames, fetch, read_input, refuse_positional_lengths

X = np.arange(20.0).reshape(10, 2)
DOMAIN = Domain(get_family("poisson"), False)


def frames_of(data):
    return data.gather([part.frames() for part in data.corpus.parts])


def test_results_come_back_in_the_form_of_the_input(tmp_path):
    np.save(tmp_path / "head.npy", X[:3])
    stacked = read_input(BregmanHMM(), X, DOMAIN, lengths=[3, 7], reset=True)
    assert_array_equal(frames_of(stacked), X)
    assert np.flatnonzero(stacked.corpus.parts[0].first()).tolist() == [0, 3]
    for sequences in ([X[:3], X[3:].tolist()], [tmp_path / "head.npy", lambda: X[3:]]):
        pieces = frames_of(read_input(BregmanHMM(), sequences, DOMAIN, reset=True))
        assert [piece.tolist() for piece in pieces] == [X[:3].tolist(), X[3:].tolist()]


@pytest.mark.parametrize("wrap", [lambda frames: frames, lambda frames: lambda: frames])
@pytest.mark.parametrize(("second", "message"), [(X[:, :1], "1 features"), (-X, "Negative")])
def test_every_sequence_of_a_list_is_checked(wrap, second, message):
    with pytest.raises(ValueError, match=message):
        read_input(BregmanHMM(), [wrap(X), wrap(second)], DOMAIN, reset=True)


def test_floats_are_not_copied_and_integers_become_doubles():
    single = X.astype(np.float32)
    assert as_frames(BregmanHMM(), single, reset=True) is single
    assert as_frames(BregmanHMM(), X.astype(int), reset=True).dtype == np.float64


def test_allowing_nan_allows_nothing_else():
    holed, lenient = np.where(X == 7, np.nan, X), DOMAIN._replace(allow_missing=True)
    with pytest.raises(ValueError, match="first in row 3"):
        DOMAIN.check(holed)
    assert lenient.check(holed) is holed
    for value, message in [(np.inf, "infinity"), (-1, "Negative")]:
        with pytest.raises(ValueError, match=message):
            lenient.check(np.where(X == 6, value, holed))


def test_a_path_to_audio_is_pointed_to_the_segmenter():
    with pytest.raises(ValueError, match="use Segmenter"):
        fetch("song.wav")


def test_lengths_in_the_place_of_y_are_caught_but_labels_are_not():
    refuse_positional_lengths(X, [1] * 10)
    with pytest.raises(ValueError, match="lengths="):
        refuse_positional_lengths(X, [3, 7])
