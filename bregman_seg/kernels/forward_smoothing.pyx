"""Forward smoothing (Cappé) over the (state, age) cells of cells.pyx, as in Bietti's semi-Markov extension.

`expected[u]`, the papers' rho, holds the statistics of all frames so far, given that the chain is now in cell u::

    expected'[u'] = sum over u of P(u | u', frames before) * (expected[u] + weight * statistics(u, u', x))

Only the entry into a segment mixes states, so a frame takes K D + K^2 passes over a row of `expected`. A row holds the
chain's counts and then each state's emission statistics.
"""

import numpy as np

from libc.math cimport exp, log, log1p
from libc.string cimport memcpy, memmove

from .cells cimport Cells
from .lanes cimport NEVER, add_scaled, dispatched, fill, flush_denormals, restore_denormals, scale


cdef inline double _log(double x) noexcept nogil:
    return log(x) if x > 0 else NEVER


cdef inline double _log_stay(double hazard) noexcept nogil:
    return log1p(-hazard) if hazard < 1 else NEVER


cdef inline double _to_shares(double* terms, Py_ssize_t n) noexcept nogil:
    """Turn logs into shares of their sum, and return the log of that sum."""
    cdef Py_ssize_t i
    cdef double top = terms[0], mass = 0
    for i in range(n):
        top = max(top, terms[i])
    for i in range(n):
        terms[i] = exp(terms[i] - top)
        mass += terms[i]
    for i in range(n):
        terms[i] /= mass
    return max(top + log(mass), NEVER)


cdef dispatched _average(
    const double* rows, const double* shares, Py_ssize_t n, Py_ssize_t size, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    scale(rows, size, shares[0], out)
    for i in range(1, n):
        if shares[i] > 1e-18:
            add_scaled(rows + i * size, size, shares[i], out)


cdef class _Smoother:
    cdef Cells chain
    cdef double[::1] log_filter, log_exit, shares
    cdef double[:, ::1] expected, on_exit, incoming
    cdef Py_ssize_t size

    def __init__(self, Cells chain, log_filter, expected):
        self.chain, self.log_filter, self.expected, self.size = chain, log_filter, expected, expected.shape[1]
        self.log_exit, self.shares = np.empty(chain.n_states), np.empty(chain.n_cells + 2)
        self.on_exit, self.incoming = np.empty((chain.n_states, self.size)), np.empty((2, self.size))

    cdef void start(self, double weight) noexcept nogil:
        cdef Py_ssize_t k
        self.log_filter[:] = NEVER
        fill(&self.expected[0, 0], self.chain.n_cells * self.size, 0)
        for k in range(self.chain.n_states):
            self.log_filter[self.chain.bounds[k]] = _log(self.chain.startprob[k])
            self.expected[self.chain.bounds[k], k] = weight

    cdef void leave(self, Py_ssize_t k, double weight) noexcept nogil:
        """Split state k's cells into what exits and what stays."""
        cdef Py_ssize_t i, begin = self.chain.bounds[k], n = self.chain.bounds[k + 1] - begin
        for i in range(n):
            self.shares[i] = self.log_filter[begin + i] + _log(self.chain.hazards[begin + i])
        self.log_exit[k] = _to_shares(&self.shares[0], n)
        _average(&self.expected[begin, 0], &self.shares[0], n, self.size, &self.on_exit[k, 0])
        for i in range(n):
            self.on_exit[k, self.chain.exits_at + begin + i] += weight * self.shares[i]
            self.expected[begin + i, self.chain.stays_at + begin + i] += weight
            self.log_filter[begin + i] += _log_stay(self.chain.hazards[begin + i])

    cdef void enter(self, Py_ssize_t k, double weight) noexcept nogil:
        """Age state k's cells by one frame, with the new segments as the youngest."""
        cdef Py_ssize_t i, n = self.chain.n_states, begin = self.chain.bounds[k], last = self.chain.bounds[k + 1] - 1
        cdef double log_tail = self.log_filter[last]
        memcpy(&self.incoming[0, 0], &self.expected[last, 0], self.size * sizeof(double))
        if last > begin:
            memmove(&self.expected[begin + 1, 0], &self.expected[begin, 0], (last - begin) * self.size * sizeof(double))
            memmove(&self.log_filter[begin + 1], &self.log_filter[begin], (last - begin) * sizeof(double))
        for i in range(n):
            self.shares[i] = self.log_exit[i] + _log(self.chain.transmat[i, k])
        self.log_filter[begin] = _to_shares(&self.shares[0], n)
        _average(&self.on_exit[0, 0], &self.shares[0], n, self.size, &self.expected[begin, 0])
        for i in range(n):
            self.expected[begin, self.chain.transitions_at + i * n + k] += weight * self.shares[i]
        if log_tail > NEVER / 2:
            memcpy(&self.incoming[1, 0], &self.expected[last, 0], self.size * sizeof(double))
            self.shares[0], self.shares[1] = log_tail, self.log_filter[last]
            self.log_filter[last] = _to_shares(&self.shares[0], 2)
            _average(&self.incoming[0, 0], &self.shares[0], 2, self.size, &self.expected[last, 0])

    cdef void observe(self, const double* scores, const double* statistics, Py_ssize_t m, double weight) noexcept nogil:
        cdef Py_ssize_t k, j, cell
        cdef double* target
        cdef double top = NEVER
        for k in range(self.chain.n_states):
            for cell in range(self.chain.bounds[k], self.chain.bounds[k + 1]):
                target = &self.expected[cell, self.chain.counts_size + k * m]
                for j in range(m):
                    target[j] += weight * statistics[k * m + j]
                self.log_filter[cell] += scores[k]
                top = max(top, self.log_filter[cell])
        for cell in range(self.chain.n_cells):
            self.log_filter[cell] = max(self.log_filter[cell] - top, NEVER)


def advance_smoother(
    Cells chain, const double[:, ::1] scores, const double[:, :, ::1] statistics, const double[::1] weights,
    bint first, log_filter, expected,
):
    """Move `log_filter` (up to a constant) and `expected` over the frames.

    `statistics` has shape (n_frames, n_states, m), and `expected` (n_cells, counts_size + n_states * m), padded to a
    multiple of 4 columns.
    """
    cdef Py_ssize_t t, k, n = chain.n_states, m = statistics.shape[2]
    if not (
        weights.shape[0] == scores.shape[0] == statistics.shape[0] and scores.shape[1] >= n == statistics.shape[1]
        and len(log_filter) == len(expected) == chain.n_cells
        and expected.shape[1] >= chain.counts_size + n * m and expected.shape[1] % 4 == 0 and m > 0
    ):
        raise ValueError("The arrays do not fit the chain.")
    cdef _Smoother smoother = _Smoother(chain, log_filter, expected)
    cdef unsigned mode
    with nogil:
        mode = flush_denormals()
        for t in range(scores.shape[0]):
            if first and t == 0:
                smoother.start(weights[t])
            else:
                for k in range(n):
                    smoother.leave(k, weights[t])
                for k in range(n):
                    smoother.enter(k, weights[t])
            smoother.observe(&scores[t, 0], &statistics[t, 0, 0], m, weights[t])
        restore_denormals(mode)
