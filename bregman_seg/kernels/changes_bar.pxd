# The automatic threshold (the *bar*) of the change test: a gain that noise alone seldom reaches. The noise is measured
# from the gains of cutting pairs of frames that are one apart (`near`) and two apart (`far`). Pairs with outlying gains
# are left out, so a change that was missed cannot hide the next. Constants for which no source is given are empirical.

from libc.math cimport INFINITY, cbrt, expm1, sqrt

cdef enum:
    RECENT = 256  # pairs that are kept
    FEWEST = 4  # pairs that are needed to measure the noise
    MOTION_FACTOR = 8  # in smoothly moving data, a change must gain this many times the `motion`
    NATS = 14  # noise passes the bar about once in exp(NATS) tries


cdef struct Noise:
    # The gain of a pair is modelled as a chi-square variable with `freedom` degrees, scaled to have this `mean`.
    double mean, freedom, correlation, n_pairs
    double motion  # the mean gain of frames two apart if the data move smoothly, and else 0


cdef inline Py_ssize_t _sift(double* x, Py_ssize_t low, Py_ssize_t high, double pivot, bint equal) noexcept nogil:
    """Move the values below `pivot`, or `equal` to it too, to the front, with no branch to mispredict."""
    cdef Py_ssize_t i, front = low
    cdef double value
    for i in range(low, high):
        value = x[i]
        x[i] = x[front]
        x[front] = value
        front += (not value > pivot) if equal else value < pivot
    return front


cdef inline double _select(double* x, Py_ssize_t n, Py_ssize_t k) noexcept nogil:
    """Return the k-th least, and leave no greater one before it."""
    cdef Py_ssize_t front, low = 0, high = n
    cdef double pivot
    while True:
        pivot = x[(low + high) // 2]
        front = _sift(x, low, high, pivot, False)
        if k < front:
            high = front
            continue
        low = front if front > low else _sift(x, low, high, pivot, True)
        if k < low:
            return pivot


cdef inline Noise measure(
    const double* near, const double* far, Py_ssize_t last, Py_ssize_t n, Py_ssize_t n_features
) noexcept nogil:
    """Measure the noise in the `n` pairs up to frame `last`. `near` and `far` are ring buffers of RECENT gains.

    These estimates are each corrected for a small `n`:

    * A gain is an outlier if its cube root is 2.2 interquartile ranges (3 standard deviations) above the median. The
      cube root of a chi-square variable is nearly normal (Wilson and Hilferty, PNAS, 1931).
    * freedom = 2 * mean^2 / variance, by matching moments (Satterthwaite, Biometrics Bulletin, 1946).
    * correlation = mean(far) / mean(near) - 1, since that ratio is 1 + r in AR(1) noise with coefficient r.
    """
    cdef double gaps[RECENT]
    cdef double gap, before = INFINITY, count = 0, total = 0, squares = 0, steps = 0, leaps = 0
    cdef Py_ssize_t i, n_returns = 0
    gaps[0] = 0
    for i in range(n):
        gaps[i] = near[(last - i) % RECENT]
        n_returns += gaps[i] > 0 and far[(last - i) % RECENT] == 0
    cdef double high = _select(gaps, n, 3 * (n - 1) // 4), middle = _select(gaps, 3 * (n - 1) // 4 + 1, (n - 1) // 2)
    cdef double root = cbrt(middle) + 2.2 * (cbrt(high) - cbrt(_select(gaps, (n + 1) // 2, (n - 1) // 4)))
    cdef double cap = max(root * root * root, 1.2 * high) * (1 + 12.0 / n)
    if high == 0 and n_returns > 1:  # brief departures from a constant level are noise, not outliers
        cap = 1e300
    for i in range(last - n + 1, last + 1):
        gap = near[i % RECENT]
        if gap <= cap:
            count, total, squares = count + 1, total + gap, squares + gap * gap
            if before <= cap:
                steps, leaps = steps + (gap + before) / 2, leaps + far[i % RECENT]
        before = gap
    if not (steps > 0 and total * total > 0):
        return Noise(total / max(count, 1), 1, 0, count, 0)
    cdef double variation = (squares * count / (total * total) - 1) / 2 * (1 + 8 / count) + 1 / (count * count)
    cdef double freedom = min(max(1 / variation, 1), n_features)
    cdef double correlation = leaps / steps - 1 - 0.5 / sqrt(count * freedom)
    cdef double motion = 0
    # Many features that vary together (few degrees of freedom) and slowly (high correlation) are not noise about a
    # fixed mean, so the chi-square model does not apply to them.
    if n_features >= 8 and freedom < n_features / 3.0 and correlation > 0.25 + 1.5 / sqrt(count):
        for i in range(last - n + 1, last + 1):
            motion += min(far[i % RECENT], 100 * leaps / count) / n
    return Noise(total / count, freedom, min(max(correlation, 0), 0.9), count, motion)


cdef inline double chi_square_bar(double freedom, double nats) noexcept nogil:
    """Return a value that a chi-square variable exceeds with a probability of at most exp(-nats).

    This is Lemma 1 of Laurent and Massart, Annals of Statistics, 2000.
    """
    return freedom + 2 * sqrt(freedom * nats) + 2 * nats


cdef inline double usual_gain(Noise noise, double length) noexcept nogil:
    """Return the mean gain of cutting `length` frames off noise.

    In AR(1) noise, a pair shows only 1 - r of the variance, and the variance of a long mean is (1 + r) / (1 - r) times
    that of independent frames (Bayley and Hammersley, J. Royal Statistical Society Supplement, 1946).
    """
    cdef double r = noise.correlation
    return noise.motion or noise.mean / (1 - r) * min((1 + r) / (1 - r), length)


cdef inline double noise_bar(Noise noise, double length) noexcept nogil:
    """Return the gain that cutting `length` frames off noise passes about once in exp(NATS) tries.

    The noise level is estimated with `known` degrees of freedom, so Student's tail replaces the normal one: `nats`
    solves (1 + 2 * nats / known)^(-known / 2) = exp(-NATS). It is raised for runs of one or two frames, which are too
    short to average out the heavier tails of real noise.
    """
    if noise.motion:
        return MOTION_FACTOR * noise.motion
    cdef double known = noise.freedom * max(noise.n_pairs, 1), nats = known / 2 * expm1(2 * NATS / known)
    return usual_gain(noise, length) / noise.freedom * chi_square_bar(noise.freedom, nats * max(3 / length, 1))
