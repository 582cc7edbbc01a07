import numpy as np
import pytest

from bregman_seg.parameters import check_flag, check_integer, check_number, check_option


def test_limits_are_inclusive_and_numpy_scalars_become_pythons():
    values = [check_integer(np.int8(1), "n", 1, 1), check_number(np.float32(2), "x", 2, 2), check_flag(np.True_, "f")]
    assert [(value, type(value)) for value in values] == [(1, int), (2.0, float), (True, bool)]
    assert check_option(None, "kind", ["a", None]) is None


@pytest.mark.parametrize(
    ("check", "value", "limits", "error"),
    [
        (check_integer, True, [0], TypeError),
        (check_integer, 2.0, [0], TypeError),
        (check_integer, 0, [1], ValueError),
        (check_integer, 4, [1, 3], ValueError),
        (check_number, True, [], TypeError),
        (check_number, "1", [], TypeError),
        (check_number, np.nan, [], ValueError),
        (check_number, np.inf, [], ValueError),
        (check_number, 1.5, [0, 1], ValueError),
        (check_option, "c", [["a", "b"]], ValueError),
        (check_option, np.zeros(2), [{"a"}], ValueError),
        (check_flag, 1, [], TypeError),
    ],
)
def test_an_error_names_the_argument_and_the_value(check, value, limits, error):
    with pytest.raises(error, match=r"^width") as caught:
        check(value, "width", *limits)
    assert repr(value) in str(caught.value)


def test_above_excludes_the_lower_limit():
    with pytest.raises(ValueError, match="above 0"):
        check_number(0, "x", above=True)
