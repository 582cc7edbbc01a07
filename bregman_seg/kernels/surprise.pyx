"""Surprise of each band's magnitude, given a scale that is predicted from the frames before it."""

import numpy as np

from libc.math cimport log

from .lanes cimport dispatched

cdef enum:
    RUN = 8  # bands whose ratios are multiplied between checks for overflow, to save logarithms


cdef dispatched predict_row(const double* oldest, Py_ssize_t context, Py_ssize_t n_bands, double spread,
                            double persistence, double* scale) noexcept nogil:
    cdef const double* last = oldest + (context - 1) * n_bands
    cdef double share = persistence / context
    cdef Py_ssize_t band, lag
    for band in range(n_bands):
        scale[band] = last[band]
    for lag in range(context - 1):
        for band in range(n_bands):
            scale[band] += oldest[lag * n_bands + band]
    for band in range(n_bands):
        scale[band] = max(share * scale[band], last[band])
    for band in range(1, n_bands - 1):
        scale[band] = max(scale[band], spread * max(last[band - 1], last[band + 1]))


cdef dispatched odds_row(const double* now, const double* scale, Py_ssize_t n_bands, double floor, double unit,
                         double* odds) noexcept nogil:
    cdef double ratio
    cdef Py_ssize_t band
    for band in range(n_bands):
        ratio = (now[band] + floor) / (scale[band] + floor)
        odds[band] = max(1.0, (1 + ratio * ratio) * unit)


def predict_scales(const double[:, ::1] magnitude, Py_ssize_t context, double spread, double persistence):
    """Return the scale predicted for each band of the frames after the first `context`.

    It is the largest of the band's magnitude one frame ago, `spread` times its neighbours', and `persistence` times
    its mean over the last `context` frames. Cost: O(context * n_bands) a frame.
    """
    cdef Py_ssize_t n_frames = magnitude.shape[0] - context, n_bands = magnitude.shape[1], t
    if context < 1 or n_frames < 0 or n_bands < 1:
        raise ValueError(f"magnitude needs a band and {context} frames of context.")
    result = np.empty((n_frames, n_bands))
    cdef double[:, ::1] out = result
    with nogil:
        for t in range(n_frames):
            predict_row(&magnitude[t, 0], context, n_bands, spread, persistence, &out[t, 0])
    return result


def decaying_peak(const double[::1] level, double peak, double decay):
    """Return ``peak[t] = max(level[t], decay * peak[t - 1])``, carrying on from `peak`."""
    result = np.empty(level.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t t
    with nogil:
        for t in range(level.shape[0]):
            peak = max(level[t], decay * peak)
            out[t] = peak
    return result


def excess_surprise(
    const double[:, ::1] magnitude, const double[:, ::1] scale, const double[::1] floor, double ordinary
):
    """Return the sum over bands of ``max(0, log(1 + r**2) - log(1 + ordinary**2))``, for each frame.

    ``r = (magnitude + floor) / (scale + floor)``, and ``log(1 + r**2)`` is the surprise of a Cauchy variable `r`
    scales from its centre. Cost: O(n_bands) a frame.
    """
    cdef Py_ssize_t n_frames = magnitude.shape[0], n_bands = magnitude.shape[1], t, band, run
    if floor.shape[0] != n_frames or scale.shape[0] != n_frames or scale.shape[1] != n_bands or n_bands < 1:
        raise ValueError("magnitude, scale and floor do not match.")
    result = np.zeros(n_frames)
    cdef double[::1] out = result, buffer = np.ones(n_bands + RUN)
    cdef double* odds = &buffer[0]
    cdef double product, part, unit = 1 / (1 + ordinary * ordinary)
    with nogil:
        for t in range(n_frames):
            if floor[t] <= 0:
                continue
            odds_row(&magnitude[t, 0], &scale[t, 0], n_bands, floor[t], unit, odds)
            product = 1
            for run in range((n_bands + RUN - 1) // RUN):
                part = 1
                for band in range(RUN):
                    part *= odds[run * RUN + band]
                product *= part
                if product > 1e100:
                    out[t] += log(product)
                    product = 1
            out[t] += log(product)
    return result
