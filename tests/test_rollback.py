import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from bregman_seg.rollback import Shared, all_or_nothing, partial_fit, rollback
from bregman_seg.stream import Stream


class Total(Shared):
    def __init__(self):
        self.value = np.zeros(1)


class SumStream(Stream):
    """Adds numbers in place one by one, and is interrupted by a negative one."""

    def __init__(self, total):
        self.total, self.seen = total, []

    def _push(self, chunk):
        for number in chunk:
            if number < 0:
                raise KeyboardInterrupt
            self.total.value += number
            self.seen.append(number)
        return list(self.seen)

    def _flush(self):
        return []


class Summer(BaseEstimator):
    def __init__(self, option=None):
        self.option = option

    def stream(self):
        return SumStream(vars(self).setdefault("total_", Total()))


def fail_under(guard, *actions):
    def run():
        with guard:
            for action in actions:
                action()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run()


@pytest.mark.parametrize("guard", [all_or_nothing, rollback])
def test_attributes_come_back_after_a_failure_only(guard):
    summer = Summer([1])
    summer.kept_, option = 1, summer.option
    fail_under(guard(summer), lambda: vars(summer).pop("kept_"), lambda: vars(summer).update(new_=2, option=3))
    assert vars(summer) == {"option": [1], "kept_": 1}
    assert summer.option is option
    with guard(summer):
        summer.kept_ = 2
    assert summer.kept_ == 2


def test_rollback_undoes_changes_in_place_inside_nested_estimators():
    pipeline = Pipeline([("outer", Summer(inner := Summer()))])
    inner.counts_ = np.zeros(2)
    fail_under(rollback(pipeline), lambda: inner.counts_.fill(7))
    assert pipeline["outer"].option is inner
    assert inner.counts_.tolist() == [0, 0]


def test_an_open_stream_still_teaches_its_estimator_after_a_rollback():
    stream = (summer := Summer()).stream()
    stream.push([1])
    fail_under(rollback(summer), lambda: summer.stream().push([10]))
    stream.push([2])
    assert summer.total_.value == 3


def test_chunks_continue_one_stream_which_short_ones_do_not_copy(monkeypatch):
    assert partial_fit(summer := Summer(), [1]) == [1]
    monkeypatch.setattr("bregman_seg.rollback.deepcopy", None)
    assert partial_fit(summer, [2, 3], long_chunk=2) == [1, 2, 3]


def test_a_failed_first_chunk_leaves_the_estimator_unfitted():
    with pytest.raises(KeyboardInterrupt):
        partial_fit(summer := Summer(), [1, -1])
    assert vars(summer) == {"option": None}


def test_an_interrupted_long_chunk_changes_neither_the_stream_nor_what_was_learned():
    partial_fit(summer := Summer(), [1])
    with pytest.raises(KeyboardInterrupt):
        partial_fit(summer, [10, 10, -1], long_chunk=2)
    assert partial_fit(summer, [2]) == [1, 2]
    assert summer.total_.value == 3


def test_whole_sequences_are_learned_all_or_none_and_leave_the_own_stream_alone():
    def learn(sequences):
        return [summer.stream().push(sequence) for sequence in sequences]

    partial_fit(summer := Summer(), [1])
    assert partial_fit(summer, [[2], [3]], learn) == [[2], [3]]
    with pytest.raises(KeyboardInterrupt):
        partial_fit(summer, [[10], [-1]], learn)
    assert partial_fit(summer, [4]) == [1, 4]
    assert summer.total_.value == 10
