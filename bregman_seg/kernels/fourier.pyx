"""Short-time spectra in one pass: window, fast Fourier transform, square, raise to a power, and pool in bands.

A group of consecutive frames is transformed at once, one in each lane of a vector. Lanes never mix, so the result for
a frame does not depend on its neighbours.

A real frame is packed into n complex points, two samples in each; if its length is odd, every second sample is a zero.
The points are transformed by mixed-radix decimation in time (Cooley and Tukey, 1965). If n has a large prime factor,
the transform is computed as a convolution with a chirp, by two longer transforms (Bluestein, 1970).
"""

import sys
from functools import lru_cache

import numpy as np
from scipy.fft import next_fast_len

from cython cimport floating
from libc.math cimport sqrt
from libc.string cimport memcpy

from .lanes cimport (
    LANES, add_scaled, dispatched, fill, flush_denormals, lane_exp, lane_log, lanes, larger, load, restore_denormals,
    scale, splat, store,
)

from .recursion import aligned_empty


cdef extern from "singles.h" nogil:
    ctypedef float singles
    enum: SINGLES

cdef enum:
    MAX_RADIX = 61  # for larger prime factors, the convolution is faster
    CACHED_POINTS = 512  # this many fit in a first-level cache of 32 KiB

cdef enum:  # the rows of the tables that `_plan` returns
    ROOTS, UNPACK, CHIRP_IN, RESPONSE, CHIRP_OUT

cdef struct SinglePoint:
    singles re, im

cdef struct DoublePoint:
    lanes re, im

ctypedef fused Point:  # one complex number of each frame in a group
    SinglePoint
    DoublePoint

ctypedef fused output:
    float
    double


cdef inline Point plus(Point a, Point b) noexcept nogil:
    return [a.re + b.re, a.im + b.im]


cdef inline Point minus(Point a, Point b) noexcept nogil:
    return [a.re - b.re, a.im - b.im]


cdef inline Point times_i(Point a) noexcept nogil:
    return [-a.im, a.re]


cdef inline Point scaled(Point a, floating factor) noexcept nogil:
    cdef Point factors  # without AVX, GCC is twice as fast with this loop as with a vector times a number
    cdef size_t lane
    for lane in range(sizeof(a.re) // sizeof(floating)):
        (<floating*>&factors.re)[lane] = factor
    return [a.re * factors.re, a.im * factors.re]


cdef inline Point times(Point a, floating* table, Py_ssize_t k) noexcept nogil:
    """Multiply by complex number `k` of a table in which real and imaginary parts alternate."""
    return plus(scaled(a, table[2 * k]), scaled(times_i(a), table[2 * k + 1]))


cdef inline void butterfly(Point* z, int span, int radix, floating* roots, int twiddle, int root) noexcept nogil:
    """Replace `radix` points, `span` apart, by their discrete Fourier transform.

    Point q is first multiplied by ``roots[q * twiddle]``, and ``roots[root]`` is exp(-2 pi i / radix).
    """
    cdef Point x[MAX_RADIX]
    cdef Point even, odd, first = z[0]
    cdef int q, k, angle
    for q in range(1, radix):
        x[q] = times(z[q * span], roots, q * twiddle) if twiddle else z[q * span]
    # Points q and radix - q meet conjugate roots, so cosines multiply their sum and sines their difference.
    for q in range(1, (radix + 1) // 2):
        x[q], x[radix - q] = plus(x[q], x[radix - q]), times_i(minus(x[q], x[radix - q]))
    if radix == 2:
        z[0], z[span] = plus(first, x[1]), minus(first, x[1])
    elif radix == 4:
        even, odd = plus(first, x[2]), minus(first, x[2])
        z[0], z[2 * span] = plus(even, x[1]), minus(even, x[1])
        z[span], z[3 * span] = minus(odd, x[3]), plus(odd, x[3])
    else:
        for k in range(1, radix // 2 + 1):
            even, odd, angle = first, minus(first, first), 0
            for q in range(1, radix // 2 + 1):
                angle += k if angle + k < radix else k - radix
                even = plus(even, scaled(x[q], roots[2 * angle * root]))
                odd = plus(odd, scaled(x[radix - q], roots[2 * angle * root + 1]))
            z[0], z[k * span], z[(radix - k) * span] = plus(z[0], x[k]), plus(even, odd), minus(even, odd)


cdef inline void join(Point* z, Py_ssize_t count, int span, int radix, floating* roots, int step) noexcept nogil:
    """Join every `radix` adjacent transforms of `span` points into one, over `count` points."""
    cdef Py_ssize_t run, j
    for run in range(count // (radix * span)):
        for j in range(span):
            butterfly(z + run * radix * span + j, span, radix, roots, j * step, span * step)


cdef dispatched transform(Point* z, int count, int size, int* radices, floating* roots, int step) noexcept nogil:
    """Transform each run of `size` among `count` points, which are in digit-reversed order, in place.

    The product of `radices` is `size`, and ``roots[step]`` is exp(-2 pi i / size).
    """
    cdef int part, radix = radices[0], span = size // radix
    if size > CACHED_POINTS:  # finish one part before the next, so that it stays in the cache
        for part in range(radix):
            transform(z + part * span, span, span, radices + 1, roots, step * radix)
    elif span > 1:
        transform(z, count, span, radices + 1, roots, step * radix)
    # The compiler unrolls the butterflies of a constant radix.
    if radix == 2:
        join(z, count, span, 2, roots, step)
    elif radix == 3:
        join(z, count, span, 3, roots, step)
    elif radix == 4:
        join(z, count, span, 4, roots, step)
    elif radix == 5:
        join(z, count, span, 5, roots, step)
    else:
        join(z, count, span, radix, roots, step)


cdef inline void gather(Point* z, int* order, floating* factors, Py_ssize_t count, Point* out) noexcept nogil:
    """Write ``z[order] * factors`` to `out`."""
    cdef Py_ssize_t j
    for j in range(count):
        out[j] = times(z[order[j]], factors, j)


def _radices(n):
    """Factor `n` into fours and primes up to `MAX_RADIX`. What remains is the last factor."""
    for radix in (4, *range(2, MAX_RADIX + 1)):
        if n > max(radix, 4) and n % radix == 0:
            return [radix, *_radices(n // radix)]
    return [n]


@lru_cache(maxsize=8)
def _plan(n, dtype):
    """Return the radices, the orders of shape (3, size), and the bytes of the complex tables that transform `n` points.

    The orders are the natural, the digit-reversed and the backward one, which turns a transform into its inverse.
    """
    size = n if max(_radices(n)) <= MAX_RADIX else next_fast_len(2 * n - 1, real=True)
    radices, index = _radices(size), np.arange(size)
    order = index.reshape(radices[::-1]).T.ravel()
    tables = np.zeros((CHIRP_OUT + 1, size + 1), np.result_type(dtype, np.complex64))
    tables[ROOTS, :size] = np.exp(-2j * np.pi * index / size)
    tables[UNPACK, :n + 1] = -1j * np.exp(-1j * np.pi * np.arange(n + 1) / n)
    if size > n:
        chirp = np.exp(-1j * np.pi * (np.minimum(index, size - index) ** 2 % (2 * n)) / n)
        tables[CHIRP_IN:, :size] = chirp[order], np.fft.fft(chirp.conj())[order] / size, chirp
    return np.array(radices, np.intc), np.array([index, order, -index % size], np.intc), tables.view(np.uint8)


cdef class SpectrumKernel:
    """Compute ``bands @ abs(rfft(window * frame, n_fft)) ** exponent`` for frames `hop` samples apart.

    Channels combine as their mean power. A frame costs O(n_fft log n_fft), in the precision `dtype`. `bands` is a CSR
    matrix of shape (n_bands, n_fft // 2 + 1). With `remove_mean`, the window must sum to 1, and each frame's mean,
    weighted by the window, is subtracted first.
    """

    cdef readonly object arguments, dtype
    cdef readonly Py_ssize_t hop, length, group, n_rows, n_columns, n_points, n_bins, n_bands
    cdef double exponent
    cdef bint remove_mean
    cdef int[::1] radices, sources, band_starts, band_bins
    cdef int[:, ::1] orders
    cdef double[::1] band_weights
    cdef unsigned char[:, ::1] tables  # this and the next two are the bytes of arrays of `dtype`
    cdef unsigned char[::1] weights, leakage

    def __init__(self, window, n_fft, hop, bands, exponent, dtype, remove_mean=False):
        self.arguments = window, n_fft, hop, bands, exponent, dtype, remove_mean
        self.length, self.exponent, self.dtype, self.remove_mean = len(window), exponent, np.dtype(dtype), remove_mean
        self.hop = min(hop, sys.maxsize // 16)  # no signal is this long, and no index can overflow
        self.band_starts, self.band_bins = bands.indptr.astype(np.intc), bands.indices.astype(np.intc)
        self.band_weights = bands.data.astype(np.float64)
        self.n_bands, self.n_bins = bands.shape[0], bands.indices.max(initial=0) + 1
        if hop < 1 or not 1 <= self.length <= n_fft or self.n_bins > n_fft // 2 + 1:
            raise ValueError(f"hop={hop} must be positive, and n_fft={n_fft} must hold the window and the bands.")

        self.n_points = n_fft if n_fft % 2 else n_fft // 2
        self.radices, self.orders, self.tables = _plan(self.n_points, self.dtype)
        self.group = SINGLES if self.dtype == np.float32 else LANES
        self.n_rows, self.n_columns = min(hop, self.length), self.group + (self.length - 1) // hop
        # Find the sample of each real and imaginary part. Those past the window read sample 0, weighted by zero.
        order = np.asarray(self.orders[1])
        samples = np.ravel([order, order + n_fft] if n_fft % 2 else [2 * order, 2 * order + 1], order="F")
        columns, rows = np.divmod(samples * (samples < self.length), self.n_rows)
        self.sources = rows * self.n_columns + columns
        self.weights = np.append(window, 0).take(samples, mode="clip").astype(dtype).view(np.uint8)
        leakage = 2 * np.fft.rfft(window, n_fft) if remove_mean else np.zeros(self.n_bins)
        self.leakage = leakage.astype(np.result_type(dtype, np.complex64)).view(np.uint8)

    def __reduce__(self):
        return SpectrumKernel, self.arguments

    cpdef Py_ssize_t count(self, Py_ssize_t n_samples):
        """Return how many whole frames there are in `n_samples` samples."""
        return max(n_samples - self.length + self.hop, 0) // self.hop

    def fill(self, const floating[:, ::1] signal, output[:, ::1] out):
        """Fill `out`, of shape (n_frames, n_bands), from `signal`, of shape (n_channels, n_samples) and of `dtype`."""
        if out.shape[0] != self.count(signal.shape[1]) or out.shape[1] != self.n_bands:
            raise ValueError("out must have a row for each frame and a column for each band.")
        cdef floating[::1] columns = np.zeros(self.n_rows * self.n_columns, self.dtype)
        cdef double[::1] z = aligned_empty(2 * self.orders.shape[1], 2 * LANES).ravel()
        cdef double[::1] power = aligned_empty(self.n_bins, self.group).ravel()
        cdef unsigned mode = flush_denormals()
        with nogil:
            if floating is float:
                analyse[float, SinglePoint, output](self, signal, &columns[0], <SinglePoint*>&z[0], &power[0], out)
            else:
                analyse[double, DoublePoint, output](self, signal, &columns[0], <DoublePoint*>&z[0], &power[0], out)
        restore_denormals(mode)


cdef dispatched analyse(
    SpectrumKernel kernel, const floating[:, ::1] signal, floating* columns, Point* z, double* power, output[:, ::1] out
) noexcept nogil:
    """Take each group of frames through all the steps. `columns`, of shape (n_rows, n_columns), is work space."""
    cdef Py_ssize_t channel, column, row, start, first = 0, group = SINGLES if floating is float else LANES
    while first < out.shape[0]:
        fill(power, kernel.n_bins * group, 0)
        for channel in range(signal.shape[0]):
            # With one hop in each column, the same sample of consecutive frames is contiguous.
            for column in range(kernel.n_columns):
                start = (first + column) * kernel.hop
                for row in range(min(kernel.n_rows, signal.shape[1] - start)):
                    columns[row * kernel.n_columns + column] = signal[channel, start + row]
            apply_window(kernel, columns, <floating*>&kernel.weights[0], z)
            transform_frames(kernel, <floating*>&kernel.tables[<int>ROOTS, 0], z)
            add_powers(kernel, z, <floating*>&kernel.leakage[0], power)
        pool(kernel, power, group, 0.25 / signal.shape[0], min(group, out.shape[0] - first), &out[first, 0])
        first += group


cdef inline void apply_window(SpectrumKernel kernel, floating* columns, floating* weights, Point* z) noexcept nogil:
    """Write the windowed samples to `z`, in digit-reversed order."""
    cdef Py_ssize_t j
    cdef int* sources = &kernel.sources[0]
    cdef Point samples, first  # subtracting the first sample makes the removal of a large mean accurate
    memcpy(&first.re, columns, sizeof(first.re))
    first.im = first.re
    first = scaled(first, <floating>kernel.remove_mean)
    for j in range(kernel.orders.shape[1]):
        memcpy(&samples.re, columns + sources[2 * j], sizeof(samples.re))
        memcpy(&samples.im, columns + sources[2 * j + 1], sizeof(samples.im))
        samples = minus(samples, first)
        z[j] = [scaled(samples, weights[2 * j]).re, scaled(samples, weights[2 * j + 1]).im]


cdef inline void transform_frames(SpectrumKernel kernel, floating* roots, Point* z) noexcept nogil:
    """Transform the points in `z`, directly or by Bluestein's convolution, which uses as many again as work space."""
    cdef int size = kernel.orders.shape[1]
    if size > kernel.n_points:
        gather(z, &kernel.orders[0, 0], <floating*>&kernel.tables[<int>CHIRP_IN, 0], size, z)
    transform(z, size, size, &kernel.radices[0], roots, 1)
    if size > kernel.n_points:
        gather(z, &kernel.orders[1, 0], <floating*>&kernel.tables[<int>RESPONSE, 0], size, z + size)
        transform(z + size, size, size, &kernel.radices[0], roots, 1)
        gather(z + size, &kernel.orders[2, 0], <floating*>&kernel.tables[<int>CHIRP_OUT, 0], kernel.n_points, z)


cdef inline void add_powers(SpectrumKernel kernel, Point* z, floating* leakage, double* power) noexcept nogil:
    """Add the squares of twice the real frames' bins to `power`, of shape (n_bins, group).

    With n points Z and M = conj(Z[n - k]), twice bin k is Z[k] + M - i exp(-pi i k / n) (Z[k] - M). `leakage` is what
    a mean of 1 adds to it.
    """
    cdef Py_ssize_t k, lane, n = kernel.n_points, group = kernel.group  # GCC vectorises this, but not a constant
    cdef floating* unpack = <floating*>&kernel.tables[<int>UNPACK, 0]
    cdef Point value, mirror, mean = [z.re + z.im, z.re - z.re]
    cdef double re, im  # the squares of very loud or quiet floats do not fit in a float
    z[n] = z[0]
    for k in range(kernel.n_bins):
        mirror = [z[n - k].re, -z[n - k].im]
        value = plus(plus(z[k], mirror), times(minus(z[k], mirror), unpack, k))
        value = minus(value, times(mean, leakage, k))
        for lane in range(group):
            re, im = (<floating*>&value.re)[lane], (<floating*>&value.im)[lane]
            power[k * group + lane] += re * re + im * im


cdef inline void raise_powers(double* power, Py_ssize_t count, double factor, double exponent) noexcept nogil:
    """Replace `power` by ``sqrt(factor * power) ** exponent``."""
    cdef Py_ssize_t i
    cdef lanes x, root
    if exponent == 1:
        for i in range(count):
            power[i] = sqrt(factor * power[i])
    elif exponent == 2:
        scale(power, count, factor, power)
    else:
        # lane_exp must not overflow, so it gives the result's root. Adding x - x turns an infinite x into NaN.
        for i in range(count // LANES):
            x = load(power + i * LANES) * splat(factor)
            root = lane_exp(-larger(lane_log(x) * splat(-exponent / 4), splat(-700)))
            store(power + i * LANES, root * root + (x - x))


cdef inline void pool(
    SpectrumKernel kernel, double* power, int group, double factor, int n_frames, output* out
) noexcept nogil:
    """Apply `raise_powers`, and write each band's weighted sum to `out`, of shape (n_frames, n_bands)."""
    cdef Py_ssize_t band, i, frame, n_raised = 0
    cdef double sums[SINGLES]
    for band in range(kernel.n_bands):
        fill(sums, SINGLES, 0)
        for i in range(kernel.band_starts[band], kernel.band_starts[band + 1]):
            while n_raised <= kernel.band_bins[i]:  # on first use, so that the slow roots overlap with other work
                raise_powers(power + n_raised * group, group, factor, kernel.exponent)
                n_raised += 1
            add_scaled(power + kernel.band_bins[i] * group, group, kernel.band_weights[i], sums)
        for frame in range(n_frames):
            out[frame * kernel.n_bands + band] = sums[frame]
