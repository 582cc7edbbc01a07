"""Compiled kernels: arrays in, arrays out."""

import bregman_seg.durations  # noqa: F401  (it says what to run if nothing is built)
