from cython cimport floating

from .lanes cimport LANES, lane_sum, lanes, load, splat

cdef enum Kind:
    EUCLIDEAN, KL, POISSON, ITAKURA_SAITO, BERNOULLI, OTHER


cdef class Generator:
    cdef Kind kind
    cdef readonly Py_ssize_t n_features
    cdef object divergence

    cdef int potentials(self, const double* rows, Py_ssize_t n, double* out) except -1 nogil
    cdef int tangent(self, const double* mean, double* out) except -1 nogil


cdef inline lanes _read(const floating* x) noexcept nogil:
    cdef double widened[4]
    cdef int j
    for j in range(LANES):
        widened[j] = x[j]
    return load(widened)


cdef inline lanes _term(const floating* x, const double* row, bint euclidean) noexcept nogil:
    cdef lanes step = _read(x) - load(row)
    return step * step if euclidean else -(_read(x) * load(row))


cdef inline double cost(const floating* x, const double* row, Py_ssize_t p, bint euclidean) noexcept nogil:
    """Return the divergence of frame `x` from a mean. Unless `euclidean`, the term potential(x) is left out.

    `row` has p + 1 entries: the mean and 0 if `euclidean`, and otherwise the slopes and height of the tangent there.
    """
    cdef lanes even = splat(0), odd = splat(0)
    cdef Py_ssize_t j = 0
    while j + 2 * LANES <= p:
        even, odd = even + _term(x + j, row + j, euclidean), odd + _term(x + j + LANES, row + j + LANES, euclidean)
        j += 2 * LANES
    cdef double total = lane_sum(even + odd) if j else 0
    while j < p:
        total += (x[j] - row[j]) * (x[j] - row[j]) if euclidean else -x[j] * row[j]
        j += 1
    return total - row[p]
