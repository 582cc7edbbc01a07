"""The per-frame loop of peak picking."""

import numpy as np

from libc.math cimport sqrt


cdef struct PeakTests:
    Py_ssize_t before, after, mask_before, mask_after, fade_after
    double least, crowding, shoulder, quantile, contrast, jitter, hush, mask, valley, fade, backtrack


cdef inline bint masked(const double* s, Py_ssize_t reach, Py_ssize_t step, const PeakTests* rule) noexcept nogil:
    """Return whether a higher value within `reach` frames is far above ``s[0]``, or no valley separates the two."""
    cdef double lowest = s[0], other
    cdef Py_ssize_t distance
    for distance in range(1, reach + 1):
        other = s[distance * step]
        lowest = min(lowest, other)
        if other > s[0] and (lowest > rule.valley * s[0] or s[0] < rule.mask * other):
            return True
    return False


cdef inline bint stands_out(const double* s, const double* level, Py_ssize_t after, double weight,
                            const PeakTests* rule) noexcept nogil:
    """Return whether ``s[0]`` is high against its surroundings. A `weight` above 1 eases all tests but `contrast`."""
    cdef double rising = (s - 2)[0], falling = s[2] if rule.after > 2 else rising
    cdef double mass = weight * (s[0] + rule.shoulder * (rising + falling)), total = 0
    cdef Py_ssize_t n_counted = 0, n_below = 0, u
    if mass <= rule.least:
        return False
    # The highest background b that the peak would clear: contrast * b + jitter / weight * sqrt(b) = s[0].
    cdef double jitter = rule.jitter / weight
    cdef double root = (sqrt(jitter * jitter + 4 * rule.contrast * s[0]) - jitter) / (2 * rule.contrast)
    for u in range(-rule.before, after):
        total += s[u]
        if u <= 0 or level[u] >= rule.hush * level[0]:
            n_counted += 1
            n_below += s[u] < root * root
    return mass > rule.least + rule.crowding * total / (rule.before + after) and n_below > rule.quantile * n_counted


def find_peaks(const double[::1] surprise, const double[::1] level, const double[::1] weight, Py_ssize_t end, settings):
    """Return the index, fractional shift and height of each peak, as an array of shape (3, n_peaks).

    `settings` is a `PeakRule`, which says what a peak is. The frames to judge start at ``settings.before + 1``, and
    `weight` has a factor on the evidence of each. `surprise` and `level` reach ``settings.after`` frames further;
    those from `end` on are padding. Cost: O(1) a frame, and O(before + after) a peak.
    """
    cdef PeakTests rule = settings._asdict()
    cdef Py_ssize_t n = surprise.shape[0], first = rule.before + 1, stop = first + weight.shape[0], count = 0, t
    if (
        level.shape[0] != n or stop + rule.after > n or not stop <= end or rule.after < 2 or rule.before < 3
        or not 0 <= rule.mask_after < rule.after or not 0 <= rule.fade_after <= rule.after
        or not 0 <= rule.mask_before <= rule.before
    ):
        raise ValueError("The peak rule reaches past the frames that were given.")
    table = np.empty((3, weight.shape[0]))
    cdef double[:, ::1] out = table
    cdef double[::1] s = np.zeros(n)
    cdef double height, vertex
    with nogil:
        for t in range(1, n - 1):
            s[t] = 0.5 * surprise[t] + 0.25 * (surprise[t - 1] + surprise[t + 1])
        for t in range(first, stop):
            height = s[t]
            if (
                height > s[t - 1] and height >= s[t + 1] and level[t + rule.fade_after] >= rule.fade * level[t - 2]
                and stands_out(&s[t], &level[t], min(rule.after, end - t), weight[t - first], &rule)
                and not masked(&s[t], rule.mask_before, -1, &rule) and not masked(&s[t], rule.mask_after, 1, &rule)
            ):
                vertex = 0.5 * (s[t - 1] - s[t + 1]) / ((s[t - 1] - height) + (s[t + 1] - height))
                out[0, count], out[2, count] = t, height
                out[1, count] = vertex - rule.backtrack * min(s[t - 3] / height, 1.0)
                count += 1
    return table[:, :count]
