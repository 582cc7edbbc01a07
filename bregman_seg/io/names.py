"""Keep the names of outputs apart."""

from collections import Counter
from collections.abc import Callable, Iterable


def numbered(
    names: Iterable[str], key: Callable[[str], str] = str.casefold, shorten: Callable[[str], str] = str
) -> list[str]:
    """Return `names`, with a number after each whose `key` an earlier one has. `shorten` makes room for the number."""
    distinct, taken = [], Counter[str]()
    for name in names:
        while taken[key(name)]:
            taken[key(name)] += 1
            name = f"{shorten(name)}_{taken[key(name)]}"
        taken[key(name)] = 1
        distinct.append(name)
    return distinct
