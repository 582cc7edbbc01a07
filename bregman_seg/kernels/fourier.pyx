"""Spectra of overlapping frames in one pass: window, transform, square, and pool or take the root."""

from functools import lru_cache

import numpy as np

from cython cimport floating

from .lanes cimport fill, flush_denormals, restore_denormals

from .recursion import aligned_empty


cdef extern from "fourier.h" nogil:
    enum: GROUP
    void transform_single(const float*, const int*, const float*, Py_ssize_t, const float*, float, float*)
    void transform_double(const double*, const int*, const double*, Py_ssize_t, const double*, double, double*)
    void square_bins_single(const float*, Py_ssize_t, const float*, const float*, Py_ssize_t, double*)
    void square_bins_double(const double*, Py_ssize_t, const double*, const double*, Py_ssize_t, double*)
    void write_roots_single(double*, double, Py_ssize_t, Py_ssize_t, float*)
    void write_roots_double(double*, double, Py_ssize_t, Py_ssize_t, double*)
    void pool_bins(const double*, const int*, const int*, const double*, Py_ssize_t, Py_ssize_t, double*)

LONGEST = 1 << 16  # samples in a frame; the buffers hold GROUP of them


def is_supported(Py_ssize_t n_fft, Py_ssize_t length, Py_ssize_t hop):
    """Whether `n_fft` is a power of 2, up to `LONGEST`, that holds the window, and the window a hop."""
    return 4 <= n_fft <= LONGEST and not n_fft & (n_fft - 1) and 1 <= hop <= length <= n_fft


@lru_cache(maxsize=8)
def _plan(Py_ssize_t n_fft):
    """Return the samples in the order that the transform takes them, and the twiddles."""
    reversed_bits = np.zeros(1, np.intc)
    while len(reversed_bits) < n_fft // 2:
        reversed_bits = np.concatenate([2 * reversed_bits, 2 * reversed_bits + 1])
    turn = np.exp(-2j * np.pi * np.arange(n_fft) / n_fft)
    return (2 * reversed_bits[:, None] + np.arange(2)).ravel(), turn.view(np.float64)


cdef class Frames:
    """``|rfft(window * frame, n_fft)|`` for frames `hop` samples apart, in O(n_fft log n_fft) a frame.

    The arithmetic is in `dtype`. If `centred`, each frame's mean is taken out first, weighted by a `window` that sums
    to 1. A signal has shape (n_channels, n_samples), and its channels combine as power.
    """

    cdef tuple arguments
    cdef object tables  # the window in the transform's order, the twiddles, and the window's own transform
    cdef Py_ssize_t hop, length, half, width
    cdef bint centred
    cdef const int[::1] source

    def __init__(self, window, Py_ssize_t n_fft, Py_ssize_t hop, dtype, bint centred=False):
        if not is_supported(n_fft, len(window), hop):
            raise ValueError(f"n_fft={n_fft} must be a power of 2 that holds the window, and the window a hop.")
        self.arguments, self.centred = (window, n_fft, hop, dtype, centred), centred
        self.hop, self.length, self.half, self.width = hop, len(window), n_fft // 2, GROUP + (len(window) - 1) // hop
        sample, turn = _plan(n_fft)
        self.source = np.where(sample < self.length, sample % hop * self.width + sample // hop, 0).astype(np.intc)
        self.tables = np.zeros((3, 2 * n_fft), dtype)
        self.tables[0, :n_fft], self.tables[1] = np.append(window, np.zeros(n_fft - self.length))[sample], turn
        if centred:
            self.tables[2, :n_fft + 2] = np.fft.rfft(window, n_fft).astype(np.complex128).view(np.float64)

    def __reduce__(self):
        return Frames, self.arguments

    cdef Py_ssize_t count(self, Py_ssize_t n_samples) noexcept:
        return max(n_samples - self.length + self.hop, 0) // self.hop

    cdef buffers(self, Py_ssize_t n_bins):
        if not 0 < n_bins <= self.half + 1:
            raise ValueError(f"There are {self.half + 1} bins, not {n_bins}.")
        points = aligned_empty(1, 2 * self.half * GROUP)[0].view(self.tables.dtype)
        return np.zeros(self.hop * self.width, self.tables.dtype), points, aligned_empty(1, n_bins * GROUP)[0]

    def magnitudes(self, const floating[:, :] signal, floating[:, ::1] out):
        """Fill `out`, of shape (n_frames, n_bins), with the root mean power over channels of the lowest bins."""
        cdef Py_ssize_t n, first = 0, n_bins = out.shape[1]
        if out.shape[0] != self.count(signal.shape[1]):
            raise ValueError("out must have a row for each frame.")
        cdef const floating[:, ::1] tables = self.tables
        cdef floating[::1] columns, points
        cdef double[::1] power
        cdef double scale = 1.0 / signal.shape[0]
        columns, points, power = self.buffers(n_bins)
        with nogil:
            while first < out.shape[0]:
                n = min(<Py_ssize_t>GROUP, out.shape[0] - first)
                _square[floating](self, signal, first, &tables[0, 0], &columns[0], &points[0], &power[0], n_bins)
                if floating is float:
                    write_roots_single(&power[0], scale, n_bins, n, &out[first, 0])
                else:
                    write_roots_double(&power[0], scale, n_bins, n, &out[first, 0])
                first += GROUP


cdef void _square(
    Frames frames, const floating[:, :] signal, Py_ssize_t first, const floating* tables, floating* columns,
    floating* points, double* power, Py_ssize_t n_bins,
) noexcept nogil:
    """Write the powers of GROUP frames from frame `first` on, summed over the channels."""
    cdef Py_ssize_t channel, column, start, j, hop = frames.hop, width = frames.width, n = frames.half
    fill(power, n_bins * GROUP, 0)
    for channel in range(signal.shape[0]):
        # With one hop in each column, the same sample of consecutive frames is contiguous.
        for column in range(width):
            start = (first + column) * hop
            for j in range(min(hop, signal.shape[1] - start)):
                columns[j * width + column] = signal[channel, start + j]
        if floating is float:
            transform_single(columns, &frames.source[0], tables, n, tables + 4 * n, frames.centred, points)
            square_bins_single(points, n, tables + 4 * n, tables + 8 * n, n_bins, power)
        else:
            transform_double(columns, &frames.source[0], tables, n, tables + 4 * n, frames.centred, points)
            square_bins_double(points, n, tables + 4 * n, tables + 8 * n, n_bins, power)


cdef class BandPowers(Frames):
    """Pool the powers of centred float32 frames with `filters`, a CSR matrix of shape (n_bands, n_fft // 2 + 1)."""

    cdef Py_ssize_t n_bins
    cdef const int[::1] bounds, bins
    cdef const double[::1] weights

    def __init__(self, window, Py_ssize_t n_fft, Py_ssize_t hop, filters):
        super().__init__(window, n_fft, hop, np.float32, True)
        if filters.shape[1] != n_fft // 2 + 1:
            raise ValueError(f"filters of shape {filters.shape} do not match n_fft={n_fft}.")
        self.arguments = window, n_fft, hop, filters
        self.bounds, self.bins = filters.indptr.astype(np.intc), filters.indices.astype(np.intc)
        self.weights = filters.data.astype(np.float64)
        self.n_bins = filters.indices.max(initial=0) + 1

    def __reduce__(self):
        return BandPowers, self.arguments

    def __call__(self, const float[:, :] signal):
        """Return the powers, of shape (n_frames, n_bands), summed over the channels."""
        cdef Py_ssize_t first = 0, n_frames = self.count(signal.shape[1]), n_bands = self.bounds.shape[0] - 1
        result = np.zeros((n_frames, n_bands))
        if not self.bins.shape[0]:
            return result
        cdef double[:, ::1] out = result
        cdef const float[:, ::1] tables = self.tables
        cdef float[::1] columns, points
        cdef double[::1] power
        columns, points, power = self.buffers(self.n_bins)
        cdef unsigned mode
        with nogil:
            mode = flush_denormals()
            while first < n_frames:
                _square[float](self, signal, first, &tables[0, 0], &columns[0], &points[0], &power[0], self.n_bins)
                pool_bins(&power[0], &self.bounds[0], &self.bins[0], &self.weights[0], n_bands,
                          min(<Py_ssize_t>GROUP, n_frames - first), &out[first, 0])
                first += GROUP
            restore_denormals(mode)
        return result
