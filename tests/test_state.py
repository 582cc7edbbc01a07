from types import SimpleNamespace

import numpy as np
import pytest

from bregman_seg.state import Fields, attributes


def test_restore_undoes_attributes():
    values, blank = attributes(SimpleNamespace(n_iter_=3, tol=1), "n_iter", "tol"), SimpleNamespace()
    assert values == {"n_iter": 3}
    Fields(values).restore(blank, "n_iter", "tol")
    assert vars(blank) == {"n_iter_": 3}


def test_none_in_a_shape_is_any_size():
    for table in (np.ones((5, 2)), np.ones((0, 2))):
        assert Fields(table=table).doubles("table", (None, 2), low=1) is table


@pytest.mark.parametrize(
    "table",
    [[[1.0, 1.0]], np.ones((1, 2), int), np.ones((1, 2), np.float32), np.ones(2), np.ones((1, 3))]
    + [np.array([[1, entry]]) for entry in (np.nan, np.inf, -0.5, 1e201)],
)
def test_a_wrong_array_is_refused_by_name(table):
    with pytest.raises(ValueError, match=r"^table"):
        Fields(table=table).doubles("table", (None, 2), low=0)


def test_absent_and_wrong_scalars_are_refused_by_name():
    fields = Fields(size=2**63, weight=-1.0)
    for read, name in [(fields.count, "absent"), (fields.count, "size"), (fields.number, "weight")]:
        with pytest.raises(ValueError, match=name):
            read(name)
    with pytest.raises(ValueError, match="weight is not a bool"):
        fields.instance("weight", bool)
