"""The convex functions that generate Bregman divergences, and their tangents, for loops that need them each frame."""

import numpy as np

from libc.math cimport log
from libc.string cimport memcpy

from .lanes cimport LANES, dispatched, lane_log, lane_sum, lanes, larger, load, splat, store

KINDS = {
    "squared_euclidean": EUCLIDEAN, "kl": KL, "poisson": POISSON, "itakura_saito": ITAKURA_SAITO,
    "bernoulli": BERNOULLI,
}


cdef inline lanes _log(lanes x) noexcept nogil:
    return lane_log(larger(x, splat(1e-300)))  # a mean that rounding took past the edge counts as on it


cdef inline lanes _terms(Kind kind, lanes x) noexcept nogil:
    if kind == EUCLIDEAN:
        return x * x
    if kind == ITAKURA_SAITO:
        return -_log(x)
    if kind == BERNOULLI:
        return x * _log(x) + (splat(1) - x) * _log(splat(1) - x)
    return x * _log(x)


cdef inline lanes _last(const double* x, Py_ssize_t n, double filler) noexcept nogil:
    cdef double padded[4]
    cdef Py_ssize_t j
    for j in range(LANES):
        padded[j] = x[j] if j < n else filler
    return load(padded)


cdef inline void _potentials(Kind kind, const double* x, Py_ssize_t n, Py_ssize_t p, double* out) noexcept nogil:
    cdef Py_ssize_t i, v, rest = p % LANES
    cdef lanes terms, mass, entries
    cdef double total
    for i in range(n):
        terms = mass = splat(0)
        for v in range(p // LANES):
            entries = load(x + v * LANES)
            terms, mass = terms + _terms(kind, entries), mass + entries
        if rest:
            entries = _last(x + p - rest, rest, kind == ITAKURA_SAITO)
            terms, mass = terms + _terms(kind, entries), mass + entries
        total, out[i] = lane_sum(mass), lane_sum(terms)
        if kind == POISSON:
            out[i] -= total
        elif kind == KL and total > 0:
            out[i] -= total * log(total)
        x += p


cdef inline lanes _slopes(Kind kind, lanes mean, double scale, lanes* heights) noexcept nogil:
    cdef lanes absent
    if kind == ITAKURA_SAITO:
        heights[0] = heights[0] - _log(mean)
        return splat(-1) / mean
    if kind == BERNOULLI:
        absent = _log(splat(1) - mean)
        heights[0] = heights[0] + absent
        return _log(mean) - absent
    return _log(mean * splat(scale))


cdef inline void _tangent(Kind kind, const double* mean, Py_ssize_t p, double* out) noexcept nogil:
    cdef Py_ssize_t j, rest = p % LANES
    cdef lanes heights = splat(0), mass = _last(mean + p - rest, rest, 0)
    cdef double last[4]
    for j in range(p // LANES):
        mass = mass + load(mean + j * LANES)
    cdef double total = lane_sum(mass), scale = 1 / max(total, 1e-300) if kind == KL else 1
    for j in range(p // LANES):
        store(out + j * LANES, _slopes(kind, load(mean + j * LANES), scale, &heights))
    if rest:
        store(last, _slopes(kind, _last(mean + p - rest, rest, kind == ITAKURA_SAITO), scale, &heights))
        memcpy(out + p - rest, last, rest * sizeof(double))
    out[p] = -total if kind == POISSON else lane_sum(heights) + (p if kind == ITAKURA_SAITO else 0)


cdef dispatched _run_potentials(Kind kind, const double* x, Py_ssize_t n, Py_ssize_t p, double* out) noexcept nogil:
    _potentials(kind, x, n, p, out)


cdef dispatched _run_tangent(Kind kind, const double* mean, Py_ssize_t p, double* out) noexcept nogil:
    _tangent(kind, mean, p, out)


cdef class Generator:
    """A generator. It is compiled if `name` is in KINDS, and otherwise calls the Python methods of `divergence`."""

    def __init__(self, name, divergence, Py_ssize_t n_features):
        if n_features < 1:
            raise ValueError("A generator needs at least one feature.")
        self.kind, self.divergence, self.n_features = KINDS.get(name, OTHER), divergence, n_features

    @property
    def is_euclidean(self):
        """Whether costs are plain squared differences, which lose nothing to an offset."""
        return self.kind == EUCLIDEAN

    cdef int potentials(self, const double* rows, Py_ssize_t n, double* out) except -1 nogil:
        """Write the generator of each of `n` rows."""
        if self.kind != OTHER:
            _run_potentials(self.kind, rows, n, self.n_features, out)
        elif n:
            with gil:
                frames = np.array(<double[:n, :self.n_features]><double*>rows)
                np.asarray(<double[:n]>out)[:] = self.divergence.potential(frames)
        return 0

    cdef int tangent(self, const double* mean, double* out) except -1 nogil:
        """Write the row that `cost` takes for this mean."""
        cdef Py_ssize_t p = self.n_features
        if self.kind == EUCLIDEAN:
            memcpy(out, mean, p * sizeof(double))
            out[p] = 0
        elif self.kind != OTHER:
            _run_tangent(self.kind, mean, p, out)
        else:
            with gil:
                slopes, heights = self.divergence.tangent(np.array(<double[:1, :p]><double*>mean))
                np.asarray(<double[:p + 1]>out)[:] = np.append(slopes, heights.sum())
        return 0

    def table(self, const double[:, ::1] means):
        """Return the row that `cost` takes for each mean, of shape (n_means, n_features + 1)."""
        if means.shape[1] != self.n_features:
            raise ValueError("means does not have this generator's features.")
        result = np.empty((means.shape[0], self.n_features + 1))
        cdef double[:, ::1] rows = result
        cdef Py_ssize_t k
        for k in range(means.shape[0]):
            self.tangent(&means[k, 0], &rows[k, 0])
        return result
