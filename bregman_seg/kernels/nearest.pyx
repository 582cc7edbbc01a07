"""Each frame's nearest centre, exactly, with most of the work skipped or done in float32.

Under any Bregman divergence the nearest centre is the one whose tangent plane is highest at the frame. Take a frame as
((x - origin) * scales, lift), whose length is its `radius`, and a plane as a vector of `weights`. Then

* a float32 product errs by at most a known `slack`, so only a near tie is taken again in float64;
* a plane that moves by d changes a frame's score by at most radius * d, so a frame whose lead is m keeps its centre
  until the planes have `travelled` m / radius further, and is not read before that is `due`;
* only the frames that change are moved between the `sums`, which keep their rounding errors beside them, so that a far
  frame that passes through a cluster leaves no trace.

O(n_centres * n_features) for a frame that is read. X may have any row stride, but its rows must be contiguous.
"""

import numpy as np

from cython cimport floating
from libc.float cimport FLT_EPSILON
from libc.math cimport INFINITY, fabs, sqrt

from .generators cimport cost
from .lanes cimport dispatched, flush_denormals, restore_denormals
from .nearest_screen cimport AHEAD, BATCH, Screen, score_batch


cdef struct FrameView:
    const void* data
    bint single
    Py_ssize_t n_frames, n_features, stride


cdef struct Search:
    Screen screen
    const float* slack
    double unit  # of the weights
    const double* table  # the rows that `cost` takes
    bint euclidean
    const double* travelled
    const double* radii
    double* due
    Py_ssize_t* labels
    double* sums  # (n_centres, 2, n_features + 1), or NULL
    Py_ssize_t* rows  # scratch for the frames that are due
    Py_ssize_t n_changed


cdef FrameView _frames(X, Py_ssize_t n_features) except *:
    cdef const float[:, :] singles
    cdef const double[:, :] doubles
    if X.shape[1] != n_features or not X.size or (n_features > 1 and X.strides[1] != X.itemsize):
        raise ValueError("X must have contiguous rows of the centres' features.")
    if X.itemsize == 4:
        singles = X
        return FrameView(&singles[0, 0], True, singles.shape[0], n_features, singles.strides[0] // 4)
    doubles = X
    return FrameView(&doubles[0, 0], False, doubles.shape[0], n_features, doubles.strides[0] // 8)


cdef inline void _add(const floating* x, double sign, double* sums, Py_ssize_t p) noexcept nogil:
    """Add sign * x to `sums`, and keep the rounding errors by Knuth's two-sum. The last column counts the frames."""
    cdef double* errors = sums + p + 1
    cdef double term, total, taken
    cdef Py_ssize_t j
    for j in range(p):
        term = sign * x[j]
        total = sums[j] + term
        taken = total - sums[j]
        errors[j] += (sums[j] - (total - taken)) + (term - taken)
        sums[j] = total
    sums[p] += sign


cdef inline void _move(Search* s, const floating* x, Py_ssize_t t, Py_ssize_t label) noexcept nogil:
    cdef Py_ssize_t p = s.screen.n_features, before = s.labels[t]
    if label == before:
        return
    s.labels[t] = label
    s.n_changed += 1
    if s.sums != NULL:
        if 0 <= before < s.screen.n_centres:
            _add(x, -1, s.sums + before * 2 * (p + 1), p)
        _add(x, 1, s.sums + label * 2 * (p + 1), p)


cdef inline Py_ssize_t _break_tie(const Search* s, const floating* x, const float* scores, double bar) noexcept nogil:
    cdef Py_ssize_t k, best = 0, p = s.screen.n_features
    cdef double value, least = INFINITY
    for k in range(s.screen.n_centres):
        if not scores[k * BATCH] + s.slack[k] < bar:
            value = cost(x, s.table + k * (p + 1), p, s.euclidean)
            if value < least:
                best, least = k, value
    return best


cdef inline void _decide(
    Search* s, const floating* X, Py_ssize_t stride, const Py_ssize_t* rows, Py_ssize_t n
) noexcept nogil:
    cdef float top[BATCH]
    cdef float second[BATCH]
    cdef int leader[BATCH]
    cdef float score, lower, slack
    cdef const float* scores = s.screen.scores
    cdef int k
    cdef Py_ssize_t i, label
    cdef double bar
    score_batch(&s.screen, X, stride, s.radii, rows, n)
    for i in range(BATCH):
        top[i], second[i], leader[i] = -4, -4, 0
    for k in range(<int>s.screen.n_centres):
        slack = s.slack[k]
        for i in range(BATCH):
            score = scores[<Py_ssize_t>k * BATCH + i] + slack
            lower = score if score < top[i] else top[i]
            second[i] = lower if lower > second[i] else second[i]
            leader[i] += (k - leader[i]) & -<int>(score > top[i])
            top[i] = score if score > top[i] else top[i]
    for i in range(n):
        label = leader[i]
        bar = top[i] - 2.0 * s.slack[label]
        s.due[rows[i]] = s.travelled[label] + (bar - second[i]) * s.unit
        if bar <= second[i]:
            label, s.due[rows[i]] = _break_tie(s, X + rows[i] * stride, scores + i, bar), 0
        _move(s, X + rows[i] * stride, rows[i], label)


cdef inline void _search(Search* s, const floating* X, const FrameView* f) noexcept nogil:
    cdef Py_ssize_t t, n = 0
    cdef Py_ssize_t* rows = s.rows
    cdef size_t label, n_centres = s.screen.n_centres
    for t in range(f.n_frames):
        label, rows[n] = s.labels[t], t
        n += label >= n_centres or s.due[t] <= s.travelled[label]
    for t in range(n, n + 2 * AHEAD):
        rows[t] = 0
    for t in range((n + BATCH - 1) // BATCH):
        _decide(s, X, f.stride, rows + t * BATCH, min(BATCH, n - t * BATCH))


cdef dispatched _run_search(Search* s, const FrameView* f) noexcept nogil:
    if f.single:
        _search(s, <const float*>f.data, f)
    else:
        _search(s, <const double*>f.data, f)


cdef dispatched _run_moves(Search* s, const FrameView* f, const Py_ssize_t* wanted) noexcept nogil:
    cdef Py_ssize_t t
    for t in range(f.n_frames):
        if f.single:
            _move(s, <const float*>f.data + t * f.stride, t, wanted[t])
        else:
            _move(s, <const double*>f.data + t * f.stride, t, wanted[t])


cdef inline double _cost(const FrameView* f, Py_ssize_t t, const double* row, bint euclidean) noexcept nogil:
    if f.single:
        return cost(<const float*>f.data + t * f.stride, row, f.n_features, euclidean)
    return cost(<const double*>f.data + t * f.stride, row, f.n_features, euclidean)


cdef dispatched _run_costs(
    const FrameView* f, const double* table, Py_ssize_t n_rows, const Py_ssize_t* labels, bint euclidean, double* out
) noexcept nogil:
    cdef Py_ssize_t t, k
    cdef const double* row
    for t in range(f.n_frames):
        for k in range(n_rows):
            row = table + (k if labels == NULL else labels[t]) * (f.n_features + 1)
            out[t * n_rows + k] = _cost(f, t, row, True) if euclidean else _cost(f, t, row, False)


cdef const Py_ssize_t* _checked(const Py_ssize_t[::1] labels, Py_ssize_t n_frames, Py_ssize_t n_centres) except NULL:
    cdef Py_ssize_t t
    cdef bint outside = labels.shape[0] != n_frames
    for t in range(labels.shape[0]):
        outside |= <size_t>labels[t] >= <size_t>n_centres
    if outside:
        raise ValueError("labels must name a centre for each frame.")
    return &labels[0]


def costs(X, const double[:, ::1] table, bint euclidean, const Py_ssize_t[::1] labels=None):
    """Return each frame's cost under every row of a generator's `table` or, in one column, under that of its label."""
    cdef FrameView f = _frames(X, table.shape[1] - 1)
    cdef const Py_ssize_t* chosen = NULL
    if labels is not None:
        chosen = _checked(labels, f.n_frames, table.shape[0])
    result = np.empty((f.n_frames, table.shape[0] if labels is None else 1))
    cdef double[:, ::1] out = result
    with nogil:
        _run_costs(&f, &table[0, 0], out.shape[1], chosen, euclidean, &out[0, 0])
    return result


def move(X, Py_ssize_t[::1] labels, const Py_ssize_t[::1] wanted, double[:, :, ::1] sums):
    """Give frames the `wanted` labels, update the `sums`, and return how many changed. -1 is no label yet."""
    cdef FrameView f = _frames(X, sums.shape[2] - 1)
    cdef const Py_ssize_t* chosen = _checked(wanted, f.n_frames, sums.shape[0])
    cdef Search s
    if labels.shape[0] != f.n_frames or sums.shape[1] != 2:
        raise ValueError("labels or sums has the wrong shape.")
    s.screen.n_centres, s.screen.n_features = sums.shape[0], f.n_features
    s.labels, s.sums, s.n_changed = &labels[0], &sums[0, 0, 0], 0
    with nogil:
        _run_moves(&s, &f, chosen)
    return s.n_changed


cdef class Planes:
    """The tangent planes of one iteration: `weights` and `table` have a row of n_features + 1 for each."""

    cdef Search search
    cdef list arrays

    def __init__(
        self, const double[:, ::1] weights, const double[:, ::1] table, bint euclidean, const double[:, ::1] axes,
        double lift, const double[::1] travelled,
    ):
        cdef Py_ssize_t j, k, n = table.shape[0], p = axes.shape[1], width = (p + 8) & ~7
        if not (weights.shape[0] == travelled.shape[0] == n > 0 and weights.shape[1] == table.shape[1] == p + 1 > 1):
            raise ValueError("The planes' arrays disagree.")
        if axes.shape[0] != 2:
            raise ValueError("axes must hold the origin and the scales.")
        cdef float[::1] memory = np.zeros(n * (width + 1) + 2 * p + 16, dtype=np.float32)
        cdef float* rows = &memory[(-<size_t>&memory[0] & 63) // 4]
        cdef float* slack = rows + n * width
        cdef float* single_axes = slack + n
        cdef double scaled, squares, unit = 1e-300
        cdef bint exact = True
        for k in range(n):
            for j in range(p + 1):
                unit = max(unit, fabs(weights[k, j]) * (p + 1))
        for k in range(n):
            squares = 0
            for j in range(p + 1):
                scaled = weights[k, j] / unit
                rows[k * width + j], squares = <float>scaled, squares + scaled * scaled
            # Each term and each addition rounds by 2^-24 at most; the constant covers what float32 flushes to zero.
            slack[k] = <float>((p + 8) * FLT_EPSILON * sqrt(squares) + 1e-30)
        for j in range(2 * p):
            single_axes[j] = <float>min(max(axes[j // p, j % p], -1e30), 1e30)
            exact &= single_axes[j] == axes[j // p, j % p]
        if not exact:
            single_axes = NULL
        self.arrays = [memory, table, axes, travelled]
        self.search = Search(
            Screen(n, p, width, &axes[0, 0], single_axes, lift, rows, NULL, NULL), slack, unit,
            &table[0, 0], euclidean, &travelled[0], NULL, NULL, NULL, NULL, NULL, 0,
        )

    def assign(self, X, const double[::1] radii, Py_ssize_t[::1] labels, double[::1] due, double[:, :, ::1] sums=None):
        """Bring `labels` (-1 for none yet), `due` and `sums` up to date, and return how many frames changed."""
        cdef Search s = self.search
        cdef Py_ssize_t n = s.screen.n_centres
        cdef FrameView f = _frames(X, s.screen.n_features)
        if not radii.shape[0] == labels.shape[0] == due.shape[0] == f.n_frames:
            raise ValueError("radii, labels and due must have an entry for each frame.")
        if sums is not None and (sums.shape[0] != n or sums.shape[1] != 2 or sums.shape[2] != f.n_features + 1):
            raise ValueError("sums has the wrong shape.")
        cdef float[::1] scratch = np.zeros(BATCH * (s.screen.width + n) + 16, dtype=np.float32)
        cdef Py_ssize_t[::1] rows = np.empty(f.n_frames + 2 * AHEAD, dtype=np.intp)
        s.rows = &rows[0]
        s.screen.frames = &scratch[(-<size_t>&scratch[0] & 63) // 4]
        s.screen.scores = s.screen.frames + BATCH * s.screen.width
        s.radii, s.labels, s.due, s.sums = &radii[0], &labels[0], &due[0], NULL if sums is None else &sums[0, 0, 0]
        cdef unsigned mode
        with nogil:
            mode = flush_denormals()
            _run_search(&s, &f)
            restore_denormals(mode)
        return s.n_changed
