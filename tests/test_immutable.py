import pickle
from dataclasses import dataclass
from functools import cached_property

from bregman_seg.immutable import Immutable


@dataclass(frozen=True)
class Square(Immutable):
    side: int

    @cached_property
    def area(self):
        return self.side**2


def test_a_pickle_holds_the_fields_and_no_cached_property():
    square = Square(3)
    assert square.area == 9
    loaded = pickle.loads(pickle.dumps(square))
    assert vars(loaded) == {"side": 3}
    assert loaded.area == 9
