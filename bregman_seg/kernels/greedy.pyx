"""Online k-means, with a price for each switch. With the slides' z, mu and lambda * d as label, centre and penalty::

    label[t] = argmin over k of D(x[t], centre[k]) + penalty[label[t - 1], k]
    centre[label[t]] += (x[t] - centre[label[t]]) / size[label[t]]

O(n_centres * n_features) a frame. With a lag, label[t] begins the cheapest path through the next `lag` frames too.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdlib cimport free, malloc

from .generators cimport EUCLIDEAN, KL, Generator, cost
from .lanes cimport dispatched

# This share of the prior is mixed into each centre, to keep it off the domain's edge, where divergences are infinite.
cdef double PRIOR_SHARE = 1e-12
INSET = PRIOR_SHARE
cdef double GLITCH = 1e5  # a frame is a glitch if its divergence is this many times the largest recent one


cdef struct Rule:
    Py_ssize_t n_born, n_features
    const double* table
    bint euclidean
    double price  # of any switch, unless there is a matrix
    const double* matrix
    Py_ssize_t matrix_row


cdef inline double _penalty(const Rule* r, Py_ssize_t source, Py_ssize_t target) noexcept nogil:
    if source < 0:
        return 0
    return r.price * (source != target) if r.matrix == NULL else r.matrix[source * r.matrix_row + target]


cdef dispatched _costs(const Rule* r, const double* x, double* out) noexcept nogil:
    cdef Py_ssize_t k, p = r.n_features
    for k in range(r.n_born):
        out[k] = cost(x, r.table + k * (p + 1), p, True) if r.euclidean else cost(x, r.table + k * (p + 1), p, False)


cdef inline Py_ssize_t _least(const double* values, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t k, best = 0
    for k in range(1, n):
        if values[k] < values[best]:
            best = k
    return best


cdef Py_ssize_t _choose(
    const Rule* r, const double* x, Py_ssize_t n_ahead, Py_ssize_t previous, double* scratch
) noexcept nogil:
    """Viterbi's recursion, in which a path remembers only its first label. Scratch: 4 rows."""
    cdef Py_ssize_t i, k, t, source, best, n = r.n_born
    cdef double* totals = scratch
    cdef double* following = scratch + n
    cdef double* firsts = scratch + 2 * n
    cdef double* inherited = scratch + 3 * n
    cdef bint agreed
    _costs(r, x, totals)
    for k in range(n):
        totals[k], firsts[k] = totals[k] + _penalty(r, previous, k), k
    best = _least(totals, n)
    for t in range(1, n_ahead + 1):
        _costs(r, x + t * r.n_features, following)
        agreed = True
        for k in range(n):
            source = k if totals[k] + _penalty(r, k, k) <= totals[best] + _penalty(r, best, k) else best
            for i in range(0 if r.matrix == NULL else n):
                if totals[i] + _penalty(r, i, k) < totals[source] + _penalty(r, source, k):
                    source = i
            following[k] += totals[source] - totals[best] + _penalty(r, source, k)
            inherited[k] = firsts[source]
            agreed &= inherited[k] == inherited[0]
        totals, following, firsts, inherited = following, totals, inherited, firsts
        best = _least(totals, n)
        if agreed:
            break
    return <Py_ssize_t>firsts[best]


cdef dispatched _step(
    double* centre, const double* x, const double* prior, double share, double size, Py_ssize_t p
) noexcept nogil:
    cdef Py_ssize_t j
    cdef double step = 1 / size
    for j in range(p):
        centre[j] = centre[j] + step * ((x[j] + share * (prior[j] - x[j])) - centre[j])


cdef bint _is_glitch(Generator generator, const double* x, const double* row, double* reach) except -1 nogil:
    """Return whether a frame is an outlier so extreme that its centre would not recover from learning it.

    `reach` is the largest recent divergence. Each outlier raises it, so a lasting change is learned after a few frames.
    """
    cdef bint euclidean = generator.kind == EUCLIDEAN
    cdef double potential = 0
    if not euclidean:
        generator.potentials(x, 1, &potential)
    cdef double misfit = potential + cost(x, row, generator.n_features, euclidean)
    if generator.kind == KL and misfit == 0 and potential == 0:
        return True  # a frame of zeros has no proportions, and would only shrink its centre
    cdef bint glitch = misfit > GLITCH * reach[0] > 0
    if glitch:
        reach[0] = max(30 * reach[0], 1e-14 * misfit)
    elif misfit > 1e-10 * fabs(potential):  # a frame that equals its centre says nothing about the noise
        reach[0] = max(0.99 * reach[0], misfit)
    return glitch


cdef Rule _rule(Generator generator, const double[:, ::1] X, const double[:, ::1] table, Py_ssize_t n_born) except *:
    cdef Py_ssize_t p = generator.n_features
    if X.shape[1] != p or table.shape[1] != p + 1 or not 0 < n_born <= table.shape[0]:
        raise ValueError("The frames and the centres disagree.")
    return Rule(n_born, p, &table[0, 0], generator.kind == EUCLIDEAN, 0, NULL, 0)


def follow(
    Generator generator not None, const double[:, ::1] X, Py_ssize_t n_frames, Py_ssize_t lag, Py_ssize_t previous,
    double[:, ::1] table, Py_ssize_t n_born, penalty,
    double[:, ::1] centres=None, double[::1] sizes=None, const double[::1] prior=None, double memory=INFINITY,
    double[::1] reach=None,
):
    """Return the labels of the first `n_frames` of X, after the label `previous` (-1 at a sequence's start).

    `penalty` is a float or a matrix. Given the arrays after it, it learns: `table`, `centres`, `sizes` and `reach`
    change in place, and no size grows past `memory`.
    """
    cdef Rule r = _rule(generator, X, table, n_born)
    cdef Py_ssize_t t, k, p = r.n_features, n = table.shape[0]
    cdef const double[:, ::1] matrix
    cdef bint learn = centres is not None
    if not (0 <= n_frames <= X.shape[0] and previous < n):
        raise ValueError("n_frames or previous is out of range.")
    if learn and not (centres.shape[0] == sizes.shape[0] == n and centres.shape[1] == prior.shape[0] == p):
        raise ValueError("centres, sizes or prior has the wrong shape.")
    if learn and reach.shape[0] != 1:
        raise ValueError("reach must have one entry.")
    if isinstance(penalty, float):
        r.price = penalty
        lag = lag if r.price else 0
    else:
        matrix = penalty
        if not matrix.shape[0] == matrix.shape[1] == n:
            raise ValueError("penalty has the wrong shape.")
        r.matrix, r.matrix_row = &matrix[0, 0], n
    result = np.empty(n_frames, dtype=np.intp)
    cdef Py_ssize_t[::1] labels = result
    cdef double* scratch = <double*>malloc(4 * n * sizeof(double))
    if scratch == NULL:
        raise MemoryError
    try:
        with nogil:
            for t in range(n_frames):
                k = previous = labels[t] = _choose(&r, &X[t, 0], min(lag, X.shape[0] - 1 - t), previous, scratch)
                if learn and not _is_glitch(generator, &X[t, 0], &table[k, 0], &reach[0]):
                    sizes[k] = min(sizes[k] + 1, memory)
                    _step(&centres[k, 0], &X[t, 0], &prior[0], 0 if r.euclidean else PRIOR_SHARE, sizes[k], p)
                    generator.tangent(&centres[k, 0], &table[k, 0])
    finally:
        free(scratch)
    return result


def misfits(Generator generator not None, const double[:, ::1] X, const double[:, ::1] table, Py_ssize_t n_born):
    """Return each frame's divergence from the nearest of the first `n_born` centres."""
    cdef Rule r = _rule(generator, X, table, n_born)
    cdef Py_ssize_t t, n = X.shape[0]
    result = np.zeros(n + n_born)
    cdef double[::1] out = result
    with nogil:
        if n and not r.euclidean:
            generator.potentials(&X[0, 0], n, &out[0])
        for t in range(n):
            _costs(&r, &X[t, 0], &out[n])
            out[t] += out[n + _least(&out[n], n_born)]
    return result[:n]
