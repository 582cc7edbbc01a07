import numpy as np
import pytest

from bregman_seg import ICASurpriseOnset
from bregman_seg.audio.onset.base import LOUDEST, check_loudness, check_rate
from bregman_seg.audio.onset.live import REVIEW_INTERVAL

from .signals import SR, notes


def test_a_learning_stream_reviews_its_states_on_a_grid_of_frames():
    stream, reviews = ICASurpriseOnset(SR, basis="fourier", online=True).stream(), []
    stream.states.review = lambda: reviews.append(stream.n_frames)
    for chunk in np.array_split(notes(), 7):
        stream.push(chunk)
    assert reviews == [REVIEW_INTERVAL, 2 * REVIEW_INTERVAL, 3 * REVIEW_INTERVAL]


def test_the_limits_on_rate_and_loudness_are_inclusive():
    assert (check_rate(100), check_loudness(np.array([-LOUDEST]))) == (100, -LOUDEST)
    with pytest.raises(ValueError, match="at least 100"):
        check_rate(99)
    with pytest.raises(ValueError, match="scale it down"):
        check_loudness(np.array([0, -2 * LOUDEST]))
