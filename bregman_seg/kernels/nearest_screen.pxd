# The float32 products that screen a batch of frames: scores[k, i] = weights[k] . frame i, scaled to length 1.

from cython cimport floating

from .lanes cimport prefetch


cdef extern from "singles.h" nogil:
    ctypedef float singles
    enum: SINGLES
    singles load_singles(const float* source)
    void store_singles(float* target, singles x)
    singles splat_singles(float x)
    void store_four_sums(float* target, const singles* x)

cdef enum:
    BATCH = 32  # frames
    AHEAD = 8  # frames; how far fetching runs ahead of the arithmetic
    WIDE = 24  # from this many features on, vectors run along a frame, and not across frames


cdef struct Screen:
    Py_ssize_t n_centres, n_features, width  # width: n_features + 1, rounded up to 8
    const double* axes  # the origin, then each feature's scale
    const float* single_axes  # or NULL if float32 cannot hold them exactly
    double lift  # every frame's last coordinate, which meets a plane's height
    const float* weights  # (n_centres, width)
    float* frames  # BATCH * width, zeros at first
    float* scores  # (n_centres, BATCH)


cdef inline void _normalise(
    const Screen* s, const floating* x, double radius, float* out, Py_ssize_t step
) noexcept nogil:
    cdef const double* axes = s.axes
    cdef const float* single_axes = s.single_axes
    cdef double scale = 1 / radius
    cdef Py_ssize_t j, p = s.n_features
    if floating is float and single_axes != NULL and 1e-15 < radius < 1e30:
        for j in range(p):
            out[j * step] = (x[j] - single_axes[j]) * single_axes[p + j] * <float>scale
    else:
        for j in range(p):
            out[j * step] = <float>((x[j] - axes[j]) * axes[p + j] * scale)
    out[p * step] = <float>(s.lift * scale)


cdef inline void _along(
    const Screen* s, Py_ssize_t k, int height, float* out, const char* upcoming, Py_ssize_t step
) noexcept nogil:
    """Score four frames under `height` centres, and meanwhile fetch a later frame."""
    cdef singles sums[12]
    cdef singles entries
    cdef Py_ssize_t i, j, v, width = s.width
    cdef const float* weights = s.weights + k * width
    for i in range(4 * height):
        sums[i] = splat_singles(0)
    for v in range(width // SINGLES):
        prefetch(upcoming + v * step)
        for i in range(4):
            entries = load_singles(s.frames + i * width + v * SINGLES)
            for j in range(height):
                sums[4 * j + i] = sums[4 * j + i] + entries * load_singles(weights + j * width + v * SINGLES)
    for j in range(height):
        store_four_sums(out + (k + j) * BATCH, &sums[4 * j])


cdef inline void _across(const Screen* s, Py_ssize_t k) noexcept nogil:
    """Score the whole batch, which is stored by feature, under one centre."""
    cdef singles sums[BATCH]
    cdef singles weight
    cdef Py_ssize_t j, v
    for v in range(BATCH // SINGLES):
        sums[v] = splat_singles(0)
    for j in range(s.n_features + 1):
        weight = splat_singles(s.weights[k * s.width + j])
        for v in range(BATCH // SINGLES):
            sums[v] = sums[v] + weight * load_singles(s.frames + j * BATCH + v * SINGLES)
    for v in range(BATCH // SINGLES):
        store_singles(s.scores + k * BATCH + v * SINGLES, sums[v])


cdef inline void score_batch(
    const Screen* s, const floating* X, Py_ssize_t stride, const double* radii, const Py_ssize_t* rows, Py_ssize_t n
) noexcept nogil:
    """Score `n` of the `rows`, which go on for another 2 * AHEAD."""
    cdef Py_ssize_t i, j, k, left, top = 0, step = SINGLES * sizeof(floating)
    cdef const char* upcoming
    if s.n_features < WIDE:
        for i in range(n):
            for j in range(s.n_features * <Py_ssize_t>sizeof(floating) // 64 + 1):
                prefetch(<const char*>(X + rows[i + 2 * AHEAD] * stride) + 64 * j)
            _normalise(s, X + rows[i] * stride, radii[rows[i]], s.frames + i, BATCH)
        for k in range(s.n_centres):
            _across(s, k)
        return
    while top < n:
        for i in range(top, min(top + 4, n)):
            _normalise(s, X + rows[i] * stride, radii[rows[i]], s.frames + (i - top) * s.width, 1)
        i = k = 0
        while k < s.n_centres:
            left, upcoming = s.n_centres - k, <const char*>(X + rows[top + AHEAD + min(i, 3)] * stride)
            i += 1
            if left == 1:
                _along(s, k, 1, s.scores + top, upcoming, step)
                k += 1
            elif left == 2 or left == 4:
                _along(s, k, 2, s.scores + top, upcoming, step)
                k += 2
            else:
                _along(s, k, 3, s.scores + top, upcoming, step)
                k += 3
        top += 4
