"""The E-step of incremental EM for chains (Bietti, after Neal and Hinton). O(K D + K^2) a frame.

For each cell u, q(u' | u) is proportional to P(u' | u) p(x_t | u'), and the marginal moves by phi <- phi @ q. It is not
the Bayes filter: the frame never changes the weight of the cell that it came from.
"""

import numpy as np

from libc.math cimport exp, log

from .cells cimport Cells
from .lanes cimport NEVER


cdef double _choose(const double* chances, const double* scores, Py_ssize_t n, double* out) noexcept nogil:
    """Make `out` proportional to chances * exp(scores), and return the log of what that sums to."""
    cdef Py_ssize_t j
    cdef double top = NEVER, mass = 0
    for j in range(n):
        if chances[j] > 0:
            top = max(top, scores[j])
    for j in range(n):
        out[j] = chances[j] * exp(scores[j] - top) if chances[j] > 0 else 0
        mass += out[j]
    if mass == 0:
        return NEVER
    for j in range(n):
        out[j] /= mass
    return top + log(mass)


def advance_bound(
    Cells chain, const double[:, ::1] scores, const double[::1] weights, bint first, double[::1] marginal,
    double[:, ::1] occupancy, double[::1] counts,
):
    """Move `marginal` over the frames; write each state's share of each frame, and add to `counts`, times `weights`."""
    cdef Py_ssize_t t, k, j, cell, last, n = chain.n_states
    if not (
        weights.shape[0] == scores.shape[0] == occupancy.shape[0] and min(scores.shape[1], occupancy.shape[1]) >= n
        and marginal.shape[0] == chain.n_cells and counts.shape[0] == chain.counts_size
    ):
        raise ValueError("The arrays do not fit the chain.")
    cdef double[::1] entering = np.zeros(n), choice = np.zeros(n)
    cdef double odds, leaving, exits, stays, mass
    with nogil:
        for t in range(scores.shape[0]):
            if first and t == 0:
                marginal[:] = 0
                _choose(&chain.startprob[0], &scores[t, 0], n, &entering[0])
                for j in range(n):
                    counts[j] += weights[t] * entering[j]
            else:
                entering[:] = 0
                for k in range(n):
                    odds = _choose(&chain.transmat[k, 0], &scores[t, 0], n, &choice[0]) - scores[t, k]
                    odds, leaving, last = exp(min(max(odds, -600), 600)), 0, chain.bounds[k + 1] - 1
                    for cell in range(last, chain.bounds[k] - 1, -1):
                        exits, stays = chain.hazards[cell] * odds, 1 - chain.hazards[cell]
                        mass = exits + stays
                        exits, stays = marginal[cell] * (exits / mass), marginal[cell] * (stays / mass)
                        counts[chain.exits_at + cell] += weights[t] * exits
                        counts[chain.stays_at + cell] += weights[t] * stays
                        marginal[cell] = 0
                        marginal[min(cell + 1, last)] += stays
                        leaving += exits
                    for j in range(n):
                        entering[j] += leaving * choice[j]
                        counts[chain.transitions_at + k * n + j] += weights[t] * leaving * choice[j]
            for k in range(n):
                marginal[chain.bounds[k]] += entering[k]
                mass = 0
                for cell in range(chain.bounds[k], chain.bounds[k + 1]):
                    mass += marginal[cell]
                occupancy[t, k] = weights[t] * mass
