"""The per-frame loop of peak picking."""

import numpy as np


cdef struct Rule:
    Py_ssize_t before, after, mask_before, mask_after, fade_after
    double least, crowding, contrast, mask, valley, fade, shoulder, backtrack


cdef inline bint masked(const double* s, Py_ssize_t reach, Py_ssize_t step, const Rule* rule) noexcept nogil:
    """Whether a higher value within `reach` frames dwarfs ``s[0]``, or has no valley between them."""
    cdef double lowest = s[0], other
    cdef Py_ssize_t distance
    for distance in range(1, reach + 1):
        other = s[distance * step]
        lowest = min(lowest, other)
        if other > s[0] and (lowest > rule.valley * s[0] or s[0] < rule.mask * other):
            return True
    return False


def weigh_peaks(const double[::1] surprise, const double[::1] level, Py_ssize_t stop, Py_ssize_t end, settings):
    """Return the index, fractional shift, height and evidence of each peak from ``settings.before + 1`` to `stop`.

    `settings` is a `PeakRule`, which says what a peak is. The arrays reach ``settings.after`` frames past `stop`;
    frames from `end` on are padding. Evidence is 1 at the threshold. Cost: O(1) a frame, and O(before + after) a peak.
    """
    cdef Rule rule = settings._asdict()
    cdef Py_ssize_t n = surprise.shape[0], count = 0, t, u, last, n_rivals
    if (
        level.shape[0] != n or stop + rule.after > n or not 2 <= rule.after
        or not 0 <= rule.mask_after < rule.after or not 0 <= rule.fade_after <= rule.after
        or not 0 <= rule.mask_before <= rule.before or rule.before < 3
    ):
        raise ValueError("The peak rule reaches past the frames that were given.")
    indices, table = np.empty(n, np.intp), np.empty((3, n))
    cdef Py_ssize_t[::1] index = indices
    cdef double[:, ::1] out = table
    cdef double[::1] s = np.zeros(n)
    cdef double total, height
    with nogil:
        for t in range(1, n - 1):
            s[t] = 0.5 * surprise[t] + 0.25 * (surprise[t - 1] + surprise[t + 1])
        for t in range(rule.before + 1, stop):
            height = s[t]
            if height <= s[t - 1] or height < s[t + 1] or level[t + rule.fade_after] < rule.fade * level[t - 2]:
                continue
            if masked(&s[t], rule.mask_before, -1, &rule) or masked(&s[t], rule.mask_after, 1, &rule):
                continue
            total, n_rivals, last = 0, 0, min(t + rule.after, end)
            for u in range(t - rule.before, last):
                total += s[u]
                n_rivals += rule.contrast * s[u] > height
            if 2 * n_rivals >= last - t + rule.before:
                continue
            index[count] = t
            out[0, count] = (
                0.5 * (s[t - 1] - s[t + 1]) / ((s[t - 1] - height) + (s[t + 1] - height))
                - rule.backtrack * min(s[t - 3] / height, 1.0)
            )
            out[1, count] = height
            out[2, count] = (height + rule.shoulder * (s[t - 2] + (s[t + 2] if rule.after > 2 else s[t - 2]))) / (
                rule.least + rule.crowding * total / (last - t + rule.before)
            )
            count += 1
    return indices[:count], table[0, :count], table[1, :count], table[2, :count]
