"""The two products between frames and states: log-densities, and weighted sums of sufficient statistics.

A frame's statistics are z = x - origin, then the second-order terms of its `order`, then what `missing` adds. They
are made a cache-sized block at a time, so neither they nor a float64 copy of X ever exist in full.
"""

import numpy as np

from cython cimport floating
from libc.stdlib cimport free, malloc

from .lanes cimport (
    LANES, dispatched, dot, fill, flush_denormals, lanes, load, padded, restore_denormals, splat, store,
)
from .products cimport Product, multiply

cpdef enum Order:
    LINEAR  # nothing more
    NORM  # |z|^2
    SQUARES  # z_i^2
    PRODUCTS  # z_i z_j for i <= j

cpdef enum Missing:
    NONE
    ROWS  # a frame with any NaN is all zeros; one more statistic says whether it was observed
    ENTRIES  # a NaN is zero; one more statistic for each feature says whether it was observed

cdef enum:
    BLOCK = 48


cdef struct Layout:
    const char* data
    bint single  # float32
    Py_ssize_t n_frames, n_features, frame_stride, feature_stride  # strides in items
    const double* origin  # or NULL
    Order order
    Missing missing
    Py_ssize_t size
    double* buffer


cdef struct Block:
    const double* data
    Py_ssize_t frame_stride, statistic_stride


cdef Py_ssize_t n_statistics(Py_ssize_t p, Order order, Missing missing) noexcept:
    """Return how many statistics a frame of `p` features has."""
    return (
        p
        + (0 if order == LINEAR else 1 if order == NORM else p if order == SQUARES else p * (p + 1) // 2)
        + (0 if missing == NONE else 1 if missing == ROWS else p)
    )


cdef inline void _read_by_frame(const Layout* f, const floating* x, Py_ssize_t n, Py_ssize_t stride) noexcept nogil:
    cdef Py_ssize_t t, j, p = f.n_features, step = f.feature_stride
    cdef const double* origin = f.origin
    cdef double* z
    for t in range(n):
        z = f.buffer + t * stride
        z[p] = z[p + 1] = z[p + 2] = 0
        if origin == NULL:
            for j in range(p):
                z[j] = x[j * step]
        else:
            for j in range(p):
                z[j] = x[j * step] - origin[j]
        x += f.frame_stride
    if f.order == NORM:
        for t in range(n):
            z = f.buffer + t * stride
            z[p] = dot(z, z, padded(p))


cdef inline void _read_by_feature(const Layout* f, const floating* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t t, j, step = f.frame_stride
    cdef double origin
    cdef double* z
    for j in range(f.n_features):
        z, origin = f.buffer + j * BLOCK, 0 if f.origin == NULL else f.origin[j]
        for t in range(n):
            z[t] = x[t * step] - origin
        for t in range(n, padded(n)):
            z[t] = 0
        x += f.feature_stride


cdef inline void _mask(const Layout* f, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t t, j, p = f.n_features, step = BLOCK if f.missing == ENTRIES else 0
    cdef double* observed = f.buffer + (f.size - (p if step else 1)) * BLOCK
    cdef double* z = f.buffer
    for t in range(p * BLOCK if step else BLOCK):
        observed[t] = 1
    for j in range(p):
        for t in range(n):
            if z[j * BLOCK + t] != z[j * BLOCK + t]:
                observed[j * step + t] = 0
    for j in range(p):
        for t in range(n):
            if observed[j * step + t] == 0:
                z[j * BLOCK + t] = 0


cdef inline void _add_second_order(const Layout* f, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j, v, p = f.n_features
    cdef double* out = f.buffer + p * BLOCK
    cdef lanes term
    if f.order == NORM:
        fill(out, n, 0)
    for i in range(p):
        for j in range(i, p if f.order == PRODUCTS else i + 1):
            for v in range(n // LANES):
                term = load(f.buffer + i * BLOCK + v * LANES) * load(f.buffer + j * BLOCK + v * LANES)
                store(out + v * LANES, term + load(out + v * LANES) if f.order == NORM else term)
            if f.order != NORM:
                out += BLOCK


cdef inline Block _expand(const Layout* f, Py_ssize_t begin, Py_ssize_t n) noexcept nogil:
    cdef const float* singles = <const float*>f.data + begin * f.frame_stride
    cdef const double* doubles = <const double*>f.data + begin * f.frame_stride
    cdef Py_ssize_t stride = padded(f.n_features + 4) | 4  # never a multiple of the cache's set size
    if f.missing == NONE and f.order == LINEAR and f.origin == NULL and not f.single and f.frame_stride & 255:
        return Block(doubles, f.frame_stride, f.feature_stride)
    if f.missing == NONE and f.order <= NORM and f.n_features >= 12:
        if f.single:
            _read_by_frame(f, singles, n, stride)
        else:
            _read_by_frame(f, doubles, n, stride)
        return Block(f.buffer, stride, 1)
    if f.single:
        _read_by_feature(f, singles, n)
    else:
        _read_by_feature(f, doubles, n)
    if f.missing != NONE:
        _mask(f, n)
    if f.order != LINEAR:
        _add_second_order(f, padded(n))
    return Block(f.buffer, 1, BLOCK)


cdef inline void _sweep(const Layout* f, Product product, bint summing) noexcept nogil:
    """Run `product` over blocks of frames: along its rows or, if `summing`, along its depth."""
    cdef Py_ssize_t n, item = 4 if f.single else 8, begin = 0
    cdef Block block
    product.upcoming_step = (item * f.n_features + f.size - 1) // f.size
    while begin < f.n_frames:
        n = min(BLOCK, f.n_frames - begin)
        block = _expand(f, begin, n)
        begin += n
        product.left, product.upcoming = block.data, f.data + begin * f.frame_stride * item
        if summing:
            product.depth, product.left_row, product.left_column = n, block.statistic_stride, block.frame_stride
        else:
            product.n_rows, product.left_row, product.left_column = n, block.frame_stride, block.statistic_stride
        multiply(product)
        if summing:
            product.right += n * product.right_row
        else:
            product.out += n * product.out_row


cdef dispatched _run(const Layout* f, Product* product, bint summing) noexcept nogil:
    cdef unsigned mode = flush_denormals()
    _sweep(f, product[0], summing)
    restore_denormals(mode)


cdef inline void _sum_columns(const double* rows, Py_ssize_t n, Py_ssize_t width, double* out) noexcept nogil:
    cdef Py_ssize_t t, v
    cdef lanes column
    for v in range(width // LANES):
        column = splat(0)
        for t in range(n):
            column = column + load(rows + t * width + v * LANES)
        store(out + v * LANES, load(out + v * LANES) + column)


cdef dispatched _add_rows(const double* rows, Py_ssize_t n, Py_ssize_t width, double* out) noexcept nogil:
    _sum_columns(rows, n, width, out)


cdef class Expansion:
    """One way of turning frames into statistics, about one `origin` (None for 0)."""

    cdef Layout layout
    cdef const double[::1] origin
    cdef readonly Py_ssize_t size

    def __init__(self, Py_ssize_t n_features, Order order, Missing missing, const double[::1] origin=None):
        if n_features < 1 or origin is not None and origin.shape[0] != n_features:
            raise ValueError("origin must have an entry for each of at least one feature.")
        self.origin, self.size = origin, n_statistics(n_features, order, missing)
        self.layout = Layout(NULL, False, 0, n_features, 0, 0, NULL, order, missing, self.size, NULL)
        if origin is not None:
            self.layout.origin = &origin[0]

    cdef int run(self, const floating[:, :] X, Product* product, bint summing) except -1:
        cdef Layout f = self.layout
        if X.shape[1] != f.n_features or X.shape[0] == 0:
            raise ValueError("X must have at least one frame, of this expansion's features.")
        f.data, f.single, f.n_frames = <const char*>&X[0, 0], floating is float, X.shape[0]
        f.frame_stride = X.strides[0] // <Py_ssize_t>sizeof(floating)
        f.feature_stride = X.strides[1] // <Py_ssize_t>sizeof(floating)
        cdef double* memory = <double*>malloc(((f.size + 12) * BLOCK + 8) * sizeof(double))
        if memory == NULL:
            raise MemoryError
        f.buffer = memory + (-<size_t>memory & 63) // 8
        with nogil:
            _run(&f, product, summing)
        free(memory)
        return 0

    cdef int run_any(self, X, Product product, bint summing) except -1:
        cdef const float[:, :] singles
        cdef const double[:, :] doubles
        if X.itemsize == 4:
            singles = X
            return self.run(singles, &product, summing)
        doubles = X
        return self.run(doubles, &product, summing)

    def score(self, X, const double[:, ::1] coefficients, double[:, ::1] out, Py_ssize_t begin=0):
        """Write statistics @ coefficients[:-1] + coefficients[-1] into the first columns of `out`, from row `begin`."""
        cdef Py_ssize_t width = coefficients.shape[1]
        if coefficients.shape[0] != self.size + 1 or width % 4 or not 0 < width <= out.shape[1]:
            raise ValueError("coefficients do not fit this expansion and out.")
        if not 0 <= begin <= out.shape[0] - len(X):
            raise ValueError("out has too few rows.")
        self.run_any(X, Product(
            0, self.size, width, NULL, 0, 0, &coefficients[0, 0], width, &coefficients[self.size, 0], 0,
            &out[begin, 0], out.shape[1], NULL, 0,
        ), False)

    def accumulate(self, X, const double[:, ::1] weights, double[:, ::1] sums):
        """Add statistics.T @ weights to sums[:-1], and the total weights to sums[-1]."""
        cdef Py_ssize_t width = weights.shape[1], n = len(X)
        if sums.shape[0] != self.size + 1 or sums.shape[1] != width or width % 4 or not width or weights.shape[0] < n:
            raise ValueError("weights and sums do not fit this expansion and X.")
        self.run_any(X, Product(
            self.size, 0, width, NULL, 0, 0, &weights[0, 0], width, &sums[0, 0], width, &sums[0, 0], width, NULL, 0
        ), True)
        with nogil:
            _add_rows(&weights[0, 0], n, width, &sums[self.size, 0])

    def statistics(self, X):
        """Return every frame's statistics and a column of ones, of shape (n_frames, size + 1)."""
        sums = np.zeros((self.size + 1, padded(len(X))))
        self.accumulate(X, np.eye(len(X), sums.shape[1]), sums)
        return sums.T[:len(X)]
