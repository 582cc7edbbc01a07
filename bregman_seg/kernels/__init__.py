"""Compiled kernels: arrays in, arrays out."""


def padded(n_states: int) -> int:
    """Return the number of columns that the kernels use for this many states."""
    return n_states + -n_states % 4
