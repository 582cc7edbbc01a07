"""Band powers of overlapping frames in one pass: window, transform, square and pool."""

import numpy as np

from ..inference.lanes cimport flush_denormals, restore_denormals


cdef extern from "fourier.h" nogil:
    enum: GROUP
    ctypedef struct Point:
        pass
    void transform(const float*, const int*, const float*, Py_ssize_t, const float*, Point*)
    void square_bins(const Point*, Py_ssize_t, const float*, const float*, Py_ssize_t, double*)
    void pool_bins(const double*, const int*, const int*, const double*, Py_ssize_t, Py_ssize_t, double*)


cdef aligned(Py_ssize_t size, dtype):
    spare = np.empty(size + 16, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize:][:size]


cdef class BandPowers:
    """Pool ``|rfft(window * (frame - mean), n_fft)|**2`` with `filters`, for frames `hop` samples apart.

    `window` sums to 1 and weighs the mean too. `n_fft` is a power of 2. `filters` is a CSR matrix of shape
    (n_bands, n_fft // 2 + 1). Cost: O(n_fft log n_fft) a frame.
    """

    cdef tuple arguments
    cdef Py_ssize_t hop, length, half, width, n_bins
    cdef const float[::1] window, turn, leak
    cdef const int[::1] source, bounds, bins
    cdef const double[::1] weights

    def __init__(self, window, Py_ssize_t n_fft, Py_ssize_t hop, filters):
        if n_fft < 4 or n_fft & (n_fft - 1) or not 1 <= hop <= len(window) <= n_fft:
            raise ValueError(f"n_fft={n_fft} must be a power of 2 that holds the window, and the window a hop.")
        if filters.shape[1] != n_fft // 2 + 1:
            raise ValueError(f"filters of shape {filters.shape} do not match n_fft={n_fft}.")
        self.arguments = window, n_fft, hop, filters
        self.hop, self.half, self.width = hop, n_fft // 2, GROUP + (len(window) - 1) // hop
        reversed_bits = np.zeros(1, np.intc)
        while len(reversed_bits) < self.half:
            reversed_bits = np.concatenate([2 * reversed_bits, 2 * reversed_bits + 1])
        sample = (2 * reversed_bits[:, None] + np.arange(2)).ravel()
        self.length = len(window)
        self.source = np.where(sample < self.length, sample % hop * self.width + sample // hop, 0).astype(np.intc)
        self.window = np.pad(window, (0, n_fft - self.length))[sample].astype(np.float32)
        self.turn = np.exp(-2j * np.pi * np.arange(n_fft) / n_fft).astype(np.complex64).view(np.float32)
        self.leak = np.fft.rfft(window, n_fft).astype(np.complex64).view(np.float32)
        self.bounds, self.bins = filters.indptr.astype(np.intc), filters.indices.astype(np.intc)
        self.weights = filters.data.astype(np.float64)
        self.n_bins = filters.indices.max(initial=0) + 1

    def __reduce__(self):
        return BandPowers, self.arguments

    def __call__(self, const float[:, ::1] signal):
        """Return the powers, (n_frames, n_bands), of `signal`, (n_channels, n_samples), summed over its channels."""
        cdef Py_ssize_t n_samples = signal.shape[1], n_bands = self.bounds.shape[0] - 1
        cdef Py_ssize_t n_frames = max(n_samples - self.length + self.hop, 0) // self.hop
        cdef Py_ssize_t group, first, channel, column, start, j, hop = self.hop, width = self.width
        result = np.zeros((n_frames, n_bands))
        if not self.bins.shape[0]:
            return result
        cdef double[:, ::1] out = result
        cdef float[::1] columns = np.zeros(hop * width, np.float32), z = aligned(2 * self.half * GROUP, np.float32)
        cdef double[::1] power = aligned(self.n_bins * GROUP, np.float64)
        cdef unsigned mode
        with nogil:
            mode = flush_denormals()
            for group in range((n_frames + GROUP - 1) // GROUP):
                first = group * GROUP
                for channel in range(signal.shape[0]):
                    # With one hop in each column, the same sample of consecutive frames is contiguous.
                    for column in range(width):
                        start = (first + column) * hop
                        for j in range(min(hop, n_samples - start)):
                            columns[j * width + column] = signal[channel, start + j]
                    transform(&columns[0], &self.source[0], &self.window[0], self.half, &self.turn[0], <Point*>&z[0])
                    square_bins(<Point*>&z[0], self.half, &self.turn[0], &self.leak[0], self.n_bins, &power[0])
                    pool_bins(&power[0], &self.bounds[0], &self.bins[0], &self.weights[0], n_bands,
                              min(<Py_ssize_t>GROUP, n_frames - first), &out[first, 0])
            restore_denormals(mode)
        return result
