"""Single passes over frames that NumPy would need several for. A row's result does not depend on its neighbours."""

import numpy as np

from cython cimport floating
from libc.math cimport INFINITY, NAN, lgamma, rint

from .lanes cimport LANES, dispatched, lane_log, lane_max, lane_sum, lanes, larger, load, padded, splat

cdef enum:
    BLOCK = 256
    N_FACTORIALS = 1024

cdef double LOG_FACTORIALS[N_FACTORIALS]
LOG_FACTORIALS[:] = [lgamma(count + 1) for count in range(N_FACTORIALS)]


cdef struct Run:
    # A strided vector of float32 (if `single`) or float64.
    const void* data
    bint single
    Py_ssize_t length, stride


cdef inline Py_ssize_t _read(Run run, Py_ssize_t begin, double* out) noexcept nogil:
    cdef Py_ssize_t i, n = min(BLOCK, run.length - begin)
    if run.single:
        for i in range(n):
            out[i] = (<const float*>run.data)[(begin + i) * run.stride]
    else:
        for i in range(n):
            out[i] = (<const double*>run.data)[(begin + i) * run.stride]
    return n


cdef inline void _extend(Run run, double* found) noexcept nogil:
    cdef double block[BLOCK]
    cdef lanes low = splat(-found[0]), high = splat(found[1]), poison = splat(found[2])
    cdef lanes other_low = low, other_high = high, other_poison = poison, x
    cdef Py_ssize_t i, n, begin = 0
    while begin < run.length:
        n = _read(run, begin, block)
        begin += n
        for i in range(n, (n + 7) & ~7):
            block[i] = block[0]
        for i in range((n + 2 * LANES - 1) // (2 * LANES)):
            x = load(block + 2 * i * LANES)
            low, high, poison = larger(-x, low), larger(x, high), poison + (x - x)
            x = load(block + (2 * i + 1) * LANES)
            other_low, other_high, other_poison = larger(-x, other_low), larger(x, other_high), other_poison + (x - x)
    found[0], found[1] = -lane_max(larger(low, other_low)), lane_max(larger(high, other_high))
    found[2] = lane_sum(poison + other_poison)


cdef dispatched _extent(Run* run, double* found) noexcept nogil:
    _extend(run[0], found)


cdef inline void _add_terms(Run run, bint weighted, double* out) noexcept nogil:
    cdef double block[BLOCK]
    cdef lanes logs = splat(0), total = splat(0), x
    cdef Py_ssize_t i, n, begin = 0
    while begin < run.length:
        n = _read(run, begin, block)
        begin += n
        for i in range(n, padded(n)):
            block[i] = not weighted
        for i in range(padded(n) // LANES):
            x = load(block + i * LANES)
            logs, total = logs + (x * lane_log(x) if weighted else lane_log(x)), total + x
    out[0], out[1] = lane_sum(logs), lane_sum(total)


cdef dispatched _terms(Run* run, bint weighted, double* out) noexcept nogil:
    _add_terms(run[0], weighted, out)


cdef inline Run _row(const floating[:, :] X, Py_ssize_t t) noexcept nogil:
    cdef Run run
    run.data, run.single = &X[t, 0], floating is float
    run.length, run.stride = X.shape[1], X.strides[1] // <Py_ssize_t>sizeof(floating)
    return run


def extent(const floating[:, :] X):
    """Return the least and greatest of the entries that are not NaN, and whether all entries are finite."""
    cdef double found[3]
    cdef Py_ssize_t t
    cdef Run run
    found[0], found[1], found[2] = INFINITY, -INFINITY, 0
    if abs(X.strides[0]) < abs(X.strides[1]):
        X = X.T
    with nogil:
        for t in range(X.shape[0] if X.shape[1] else 0):
            run = _row(X, t)
            if X.strides[0] == X.shape[1] * X.strides[1]:
                run.length *= X.shape[0]
                _extent(&run, found)
                break
            _extent(&run, found)
    return found[0], found[1], found[2] == 0


def log_sums(const floating[:, :] X, bint weighted):
    """Return each row's sum of log x or, if `weighted`, its sum of x log x and its sum of x: shape (n, 2)."""
    result = np.zeros((X.shape[0], 2))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t t
    cdef Run run
    with nogil:
        for t in range(X.shape[0] if X.shape[1] else 0):
            run = _row(X, t)
            _terms(&run, weighted, &out[t, 0])
    return result


def log_factorial_sums(const floating[:, :] X):
    """Return each row's sum of log x!, or NaN for a row that is not all counts."""
    result = np.zeros(X.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t t, j
    cdef double x, total
    with nogil:
        for t in range(X.shape[0]):
            total = 0
            for j in range(X.shape[1]):
                x = X[t, j]
                if 0 <= x < N_FACTORIALS and <int>x == x:
                    total += LOG_FACTORIALS[<int>x]
                elif x > 0 and rint(x) == x:
                    total += lgamma(x + 1)
                else:
                    total = NAN
                    break
            out[t] = total
    return result
