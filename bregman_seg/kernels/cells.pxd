cdef class Cells:
    cdef readonly Py_ssize_t n_states, n_cells, counts_size
    cdef const double[::1] startprob, hazards
    cdef const double[:, ::1] transmat
    cdef const Py_ssize_t[::1] bounds
    cdef Py_ssize_t transitions_at, exits_at, stays_at
