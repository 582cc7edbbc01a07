# Operations on rows of doubles. Every length here is a multiple of 4, the widest vector.

cdef extern from "lanes.h" nogil:
    ctypedef double lanes
    # The return type of a function that is compiled with and without AVX2, and chosen when the module loads.
    # Clang lets no call in its body take or return `lanes`, so such work goes in an inline helper that takes pointers.
    ctypedef void dispatched "DISPATCHED void"
    enum: LANES
    const double NEVER
    unsigned flush_denormals()
    void restore_denormals(unsigned mode)
    void prefetch(const void* address)
    lanes load(const double* source)
    void store(double* target, lanes x)
    lanes splat(double x)
    lanes larger(lanes a, lanes b)
    double lane_sum(lanes x)
    double lane_max(lanes x)
    lanes lane_exp(lanes x)
    lanes lane_log(lanes x)


cdef inline Py_ssize_t padded(Py_ssize_t n) noexcept nogil:
    return (n + 3) & ~3


cdef inline void fill(double* x, Py_ssize_t n, double value) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(n // LANES):
        store(x + v * LANES, splat(value))


cdef inline void copy(const double* x, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(n // LANES):
        store(out + v * LANES, load(x + v * LANES))


cdef inline double maximum(const double* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t v
    cdef lanes best = load(x)
    for v in range(1, n // LANES):
        best = larger(best, load(x + v * LANES))
    return lane_max(best)


cdef inline double total(const double* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t v
    cdef lanes partial = load(x)
    for v in range(1, n // LANES):
        partial = partial + load(x + v * LANES)
    return lane_sum(partial)


cdef inline double dot(const double* x, const double* y, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i = 0
    cdef lanes even = splat(0), odd = splat(0)
    while i + 2 * LANES <= n:
        even = even + load(x + i) * load(y + i)
        odd = odd + load(x + i + LANES) * load(y + i + LANES)
        i += 2 * LANES
    if i < n:
        even = even + load(x + i) * load(y + i)
    return lane_sum(even + odd)


cdef inline double largest_sum(const double* x, const double* y, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i = n % (4 * LANES), v
    cdef lanes best[4]
    for v in range(4):
        best[v] = load(x) + load(y)
    for v in range(1, i // LANES):
        best[0] = larger(best[0], load(x + v * LANES) + load(y + v * LANES))
    while i < n:
        for v in range(4):
            best[v] = larger(best[v], load(x + i + v * LANES) + load(y + i + v * LANES))
        i += 4 * LANES
    return lane_max(larger(larger(best[0], best[1]), larger(best[2], best[3])))


cdef inline void scale(const double* x, Py_ssize_t n, double factor, double* out) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(n // LANES):
        store(out + v * LANES, load(x + v * LANES) * splat(factor))


cdef inline void add_scaled(const double* x, Py_ssize_t n, double factor, double* out) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(n // LANES):
        store(out + v * LANES, load(out + v * LANES) + load(x + v * LANES) * splat(factor))


cdef inline void add_logs(const double* x, const double* y, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(n // LANES):
        store(out + v * LANES, larger(load(x + v * LANES) + load(y + v * LANES), splat(NEVER)))


cdef inline void subtract(const double* x, Py_ssize_t n, double amount, double* out) noexcept nogil:
    cdef Py_ssize_t v
    for v in range(n // LANES):
        store(out + v * LANES, larger(load(x + v * LANES) - splat(amount), splat(NEVER)))


cdef inline void exponentiate(const double* x, Py_ssize_t n, double origin, double* out) noexcept nogil:
    """out = exp(x - origin)."""
    cdef Py_ssize_t v
    for v in range(n // LANES):
        store(out + v * LANES, lane_exp(load(x + v * LANES) - splat(origin)))


cdef inline void logarithm(const double* x, Py_ssize_t n, double origin, double* out) noexcept nogil:
    """out = log(x) + origin."""
    cdef Py_ssize_t v
    for v in range(n // LANES):
        store(out + v * LANES, larger(lane_log(load(x + v * LANES)) + splat(origin), splat(NEVER)))


cdef inline Py_ssize_t best_sum(const double* x, const double* y, Py_ssize_t n) noexcept nogil:
    """The first index of the largest x + y; any n will do."""
    cdef Py_ssize_t i, best = 0
    cdef double value = x[0] + y[0]
    for i in range(1, n):
        if x[i] + y[i] > value:
            best, value = i, x[i] + y[i]
    return best
