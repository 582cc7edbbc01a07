"""The per-frame loops of the conditional model."""

import numpy as np

from libc.math cimport log, sqrt

cdef enum:
    RUN = 8  # bands whose ratios are multiplied before one logarithm is taken


def predict_scales(const double[:, ::1] power, Py_ssize_t context, double spread, double persistence):
    """Return the magnitude and predicted scale, (n, 2, n_bands), and level, (n,), of the frames after `context`.

    A band's scale is the largest of its magnitude one frame ago, `spread` times its neighbours', and `persistence`
    times its mean over the last `context` frames. The level is the root of the total power. Cost: O(n_bands) a frame.
    """
    cdef Py_ssize_t n_frames = power.shape[0] - context, n_bands = power.shape[1], t, band, lag
    if context < 1 or n_frames < 0 or n_bands < 2:
        raise ValueError(f"power needs 2 bands and {context} frames of context.")
    bands, levels = np.empty((n_frames, 2, n_bands)), np.empty(n_frames)
    cdef double[:, :, ::1] out = bands
    cdef double[::1] level = levels
    cdef const double[:, ::1] magnitude = np.sqrt(power)
    cdef const double* last
    cdef double* scale
    cdef double total, share = persistence / context
    with nogil:
        for t in range(n_frames):
            last, scale, total = &magnitude[t + context - 1, 0], &out[t, 1, 0], 0
            for band in range(n_bands):
                out[t, 0, band] = magnitude[t + context, band]
                scale[band] = last[band]
            for lag in range(context - 1):
                for band in range(n_bands):
                    scale[band] += magnitude[t + lag, band]
            for band in range(n_bands):
                scale[band] = max(share * scale[band], last[band])
            for band in range(1, n_bands - 1):
                scale[band] = max(scale[band], spread * max(last[band - 1], last[band + 1]))
            for band in range(n_bands):
                total += power[t + context, band]
            level[t] = sqrt(total)
    return bands, levels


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


def excess_surprise(const double[:, :, ::1] bands, const double[::1] floor, double ordinary):
    """Return the sum over bands of ``max(0, log(1 + r**2) - log(1 + ordinary**2))``, for each frame.

    ``r = (magnitude + floor) / (scale + floor)``, from the output of `predict_scales`; ``log(1 + r**2)`` is the
    surprise of a Cauchy variable `r` scales from its centre. Cost: O(n_bands) a frame.
    """
    cdef Py_ssize_t n_frames = bands.shape[0], n_bands = bands.shape[2], t, band, run
    if floor.shape[0] != n_frames or bands.shape[1] != 2:
        raise ValueError("bands and floor do not match.")
    result = np.zeros(n_frames)
    cdef double[::1] out = result, odds = np.ones(n_bands + RUN)
    cdef double ratio, product, lift, unit = 1 / (1 + ordinary * ordinary)
    with nogil:
        for t in range(n_frames):
            lift = floor[t]
            if lift <= 0:
                continue
            for band in range(n_bands):
                ratio = (bands[t, 0, band] + lift) / (bands[t, 1, band] + lift)
                odds[band] = max(1.0, (1 + ratio * ratio) * unit)
            product = 1
            for run in range((n_bands + RUN - 1) // RUN):
                for band in range(RUN):
                    product *= odds[run * RUN + band]
                if product > 1e100:
                    out[t] += log(product)
                    product = 1
            out[t] += log(product)
    return result
