"""Hazards of the negative binomial family, and its fit to how often segments ended or went on at each age.

A law is its mean and its dispersion 1 / r: 0 is Poisson and 1 is geometric. Ages count from 0 here.
"""

import numpy as np

from libc.math cimport exp, lgamma, log, log1p


cdef inline double _ratio(double n, double mean, double dispersion) noexcept nogil:
    """pmf(n + 1) / pmf(n)."""
    return mean * (1 + n * dispersion) / ((1 + mean * dispersion) * (n + 1))


cdef double _inverse_hazard(Py_ssize_t n, double mean, double dispersion) noexcept nogil:
    cdef double log_pmf, r, term = 1, total = 0
    cdef Py_ssize_t i
    if n < mean:  # the sum over longer segments would be long, so subtract the shorter ones from 1
        log_pmf = n * log(mean) - lgamma(n + 1) - mean
        if dispersion > 0:
            r = 1 / dispersion
            log_pmf += mean + lgamma(n + r) - lgamma(r) - n * log(r + mean) - r * log1p(mean / r)
        for i in range(n - 1, -1, -1):
            term /= _ratio(i, mean, dispersion)
            total += term
        return exp(-log_pmf) - total
    while term > 1e-16 * total:
        total += term
        term *= _ratio(n, mean, dispersion)
        n += 1
    return total


cdef void _fill(double mean, double dispersion, Py_ssize_t n, double* hazards) noexcept nogil:
    cdef Py_ssize_t age
    cdef double inverse = _inverse_hazard(n - 1, mean, dispersion)
    hazards[n - 1] = 1 / inverse
    for age in range(n - 2, -1, -1):
        inverse = 1 + _ratio(age, mean, dispersion) * inverse
        hazards[age] = 1 / inverse


cdef double _log_likelihood(const double* hazards, const double[:, :] counts) noexcept nogil:
    cdef Py_ssize_t age
    cdef double total = 0
    for age in range(counts.shape[1]):
        if counts[0, age] > 1e-14:
            total += counts[0, age] * log(max(hazards[age], 1e-300))
        if counts[1, age] > 1e-14:
            total += counts[1, age] * log(max(1 - hazards[age], 1e-300))
    return total


def family_hazards(double mean, double dispersion, Py_ssize_t n):
    """Return the hazards at the first `n` ages."""
    result = np.empty(n)
    cdef double[::1] hazards = result
    if n:
        _fill(mean, dispersion, n, &hazards[0])
    return result


def log_likelihood(const double[::1] hazards, const double[:, :] counts):
    """Return the log-likelihood of `counts`: exits and stays by age, of shape (2, len(hazards))."""
    if counts.shape[0] != 2 or not 0 < counts.shape[1] <= hazards.shape[0]:
        raise ValueError("counts does not fit hazards.")
    return _log_likelihood(&hazards[0], counts)


cdef class _Surface:
    """The log-likelihood over x = log mean and y = log dispersion."""

    cdef const double[:, :] counts
    cdef double[::1] hazards

    cdef double at(self, double x, double y) noexcept nogil:
        _fill(exp(x), exp(y), self.hazards.shape[0], &self.hazards[0])
        return _log_likelihood(&self.hazards[0], self.counts)


def fit_family(const double[:, :] counts, double mean, double dispersion, bint learn_dispersion, double longest):
    """Take up to four Newton steps towards the most likely law, and return its mean and dispersion."""
    if counts.shape[0] != 2 or counts.shape[1] < 1:
        raise ValueError("counts must have shape (2, n).")
    cdef _Surface f = _Surface()
    f.counts, f.hazards = counts, np.empty(counts.shape[1])
    cdef double h = 1e-4, x = log(max(mean, 1e-3)), y = log(dispersion), widest = max(y, 0), tightest = min(y, -7)
    cdef double here, east, west, north, south, gx, gy, xx, xy, yy, dx, dy, shrink, there, new_x = x, new_y = y
    cdef Py_ssize_t _step
    with nogil:
        here = f.at(x, y)
        for _step in range(4):
            east, west = f.at(x + h, y), f.at(x - h, y)
            gx, xx = (east - west) / (2 * h), max(abs(east + west - 2 * here) / (h * h), 1e-9)
            dx, dy, gy = gx / xx, 0, 0
            if learn_dispersion:
                north, south = f.at(x, y + 10 * h), f.at(x, y - 10 * h)
                gy, yy = (north - south) / (20 * h), max(abs(north + south - 2 * here) / (100 * h * h), 1e-9)
                if not (y >= widest and gy > 0 or y <= tightest and gy < 0):
                    xy = (east + north - here - f.at(x + h, y + 10 * h)) / (10 * h * h)
                    if xy * xy > 0.9 * xx * yy:
                        xy = 0
                    dx, dy = (yy * gx - xy * gy) / (xx * yy - xy * xy), (xx * gy - xy * gx) / (xx * yy - xy * xy)
            if not gx * dx + gy * dy > 1e-7:
                break
            shrink = 1 / max(1, abs(dx), abs(dy))
            dx, dy, shrink, there = dx * shrink, dy * shrink, 1, here
            while shrink > 1e-3 and not there > here:
                new_x = min(max(x + shrink * dx, -7), log(longest))
                new_y = min(max(y + shrink * dy, tightest), widest)
                there, shrink = f.at(new_x, new_y), shrink / 4
            if not there > here:
                break
            x, y, here, shrink = new_x, new_y, there, there - here
            if shrink < 0.1:  # Newton's next step would gain about the square of this
                break
    return exp(x), exp(y) if learn_dispersion else dispersion
