"""The sequential generalised likelihood-ratio test for a change of mean.

Cutting the n frames of the present segment before its last r lowers their total divergence from their means by::

    gain(r) = (n - r) * potential(mean of the first n - r) + r * potential(mean of the last r) - n * potential(mean)

which is the log-likelihood ratio, up to the concentration (Dessein and Cont, "An information-geometric approach to
real-time audio segmentation", IEEE Signal Processing Letters, 2013). A change is found when the best gain passes the
*bar*: a given threshold, or one that changes_bar.pxd derives from the noise.

Each frame tries r = 1, 2, 4 ... up to `window`, and tries every r only if one of those comes near the bar. That takes
O(n_features * log(window)) a frame, and memory for `window` frames.
"""

import numpy as np

from libc.math cimport fabs, floor

from .changes_bar cimport FEWEST, NATS, RECENT, Noise, chi_square_bar, measure, noise_bar, usual_gain
from .generators cimport EUCLIDEAN, KL, OTHER, Generator

cdef enum:
    GROUP = 32  # cuts whose potentials are taken in one call
    REFRESH = 16  # frames between two measurements of the noise, early in a segment
    LOCAL = 16  # frames whose mean a pair is shrunk towards

cdef double SKEW = 1.25  # a factor on the gains of pairs, which underestimate the noise of a skewed family

# The rows of `segment`.
cdef enum:
    ORIGIN, LOW, HIGH


cdef struct Progress:
    Py_ssize_t n_frames, start  # of the sequence, and of the present segment
    bint counts  # whether all frames were whole numbers, so that gains are nats
    Noise noise


cdef struct Cut:
    Py_ssize_t length
    double gain


cdef class ChangeTest:
    """The test on one sequence. With a `threshold` of 0, the bar is derived from the noise."""

    cdef Generator generator
    cdef Py_ssize_t window, p, mask
    cdef double threshold
    cdef Progress at
    # Ring buffers, in which frame t has row t & mask. They hold the frame, the sum of (frame - origin) over the segment
    # up to it, and n * potential(mean) of those n frames. The origin is the segment's first frame.
    cdef double[:, ::1] frames, sums
    cdef double[::1] terms
    cdef double[:, ::1] segment, gaps, means

    def __init__(self, Generator generator not None, Py_ssize_t window, double threshold):
        if window < 2:
            raise ValueError("window must be at least 2.")
        self.generator, self.window, self.threshold = generator, window, threshold
        cdef Py_ssize_t ring = 1 << int(max(window, LOCAL)).bit_length()
        self.p, self.mask = generator.n_features, ring - 1
        self.frames, self.sums = np.zeros((2, ring, self.p))
        self.terms, self.segment, self.gaps = np.zeros(ring), np.zeros((3, self.p)), np.zeros((2, RECENT))
        self.means = np.zeros((GROUP, self.p))
        self.at = Progress(0, 0, generator.kind != EUCLIDEAN and generator.kind != OTHER, Noise(0, 1, 0, 0, 0))

    def _arrays(self):
        cdef list views = [self.frames, self.sums, self.terms, self.segment, self.gaps]
        return [np.asarray(view) for view in views]

    def __reduce__(self):
        return ChangeTest, (self.generator, self.window, self.threshold), (self.at, self._arrays())

    def __setstate__(self, state):
        self.at = state[0]
        for own, saved in zip(self._arrays(), state[1], strict=True):
            own[...] = saved

    def push(self, const double[:, ::1] X):
        """Return, for each frame, the best gain as a share of its bar, and the change that it revealed or else 0."""
        if X.shape[1] != self.p:
            raise ValueError("X does not have this test's features.")
        results = np.zeros(X.shape[0]), np.zeros(X.shape[0], dtype=np.intp)
        cdef double[::1] shares = results[0]
        cdef Py_ssize_t[::1] changes = results[1]
        cdef Py_ssize_t i, start
        with nogil:
            for i in range(X.shape[0]):
                start = self.at.start
                self.take(&X[i, 0])
                self.test(&shares[i])
                changes[i] = self.at.start if self.at.start > start else 0
        return results

    cdef int take(self, const double* x) except -1 nogil:
        cdef Py_ssize_t j, t = self.at.n_frames
        cdef double* frame = &self.frames[t & self.mask, 0]
        for j in range(self.p):
            frame[j] = x[j]
        for j in range(self.p if self.at.counts else 0):
            self.at.counts &= floor(x[j]) == x[j]
        self.at.n_frames += 1
        cdef bint empty = self.generator.kind == KL and t >= LOCAL
        for j in range(self.p if empty else 0):
            empty &= x[j] == 0
        if empty:  # a frame of zeros has no weight under KL, so repeat earlier gains to keep the noise level
            for j in range(2):
                self.gaps[j, t % RECENT] = self.gaps[j, (t - LOCAL) % RECENT]
        elif not self.threshold:
            self.pair(t)
        return self.extend(t)

    cdef int pair(self, Py_ssize_t t) except -1 nogil:
        """Keep the gains of cutting frame t from the frames one and two before.

        The gain of a long run depends on the generator's curvature at its mean, which two frames of a skewed family
        underestimate. So a pair (a, b) is evaluated at the mean m of the last n frames, and scaled back up::

            gain = (potential(m + (a - b) / n) + potential(m - (a - b) / n) - 2 * potential(m)) * n^2 / 4
        """
        cdef double values[5]
        cdef bint euclidean = self.generator.kind == EUCLIDEAN
        cdef Py_ssize_t j, lag, p = self.p, n = 3 if euclidean else max(min(t + 1 - self.at.start, LOCAL), 3)
        cdef const double* x = &self.frames[t & self.mask, 0]
        cdef const double* y = &self.frames[max(t - 1, 0) & self.mask, 0]
        cdef const double* z = &self.frames[max(t - 2, 0) & self.mask, 0]
        cdef const double* earlier
        cdef double* rows = &self.means[0, 0]
        cdef double rest, a, b, c, scale = 1.0 / n
        for j in range(p):
            rows[j] = 0
        for lag in range(3, n):
            earlier = &self.frames[(t - lag) & self.mask, 0]
            for j in range(p):
                rows[j] += earlier[j]
        for j in range(p):
            rest, a, b, c = rows[j], x[j] - euclidean * x[j], y[j] - euclidean * x[j], z[j] - euclidean * x[j]
            rows[j] = (rest + c + (a + b)) * scale
            rows[p + j], rows[2 * p + j] = (rest + c + 2 * a) * scale, (rest + c + 2 * b) * scale
            rows[3 * p + j], rows[4 * p + j] = (rest + b + 2 * a) * scale, (rest + b + 2 * c) * scale
        self.generator.potentials(rows, 5, values)
        for lag in range(2):
            a = values[2 * lag + 1] + values[2 * lag + 2] - 2 * values[0]
            self.gaps[lag, t % RECENT] = a * n * n / 4 * (1 if euclidean else SKEW) * (a > 1e-15 * fabs(values[0]))
        return 0

    cdef int extend(self, Py_ssize_t t) except -1 nogil:
        """Add frame t to the segment."""
        cdef Py_ssize_t j, row = t & self.mask, n = t + 1 - self.at.start
        cdef const double* x = &self.frames[row, 0]
        cdef const double* before = &self.sums[(t - 1) & self.mask, 0]
        for j in range(self.p if n == 1 else 0):
            self.segment[ORIGIN, j] = self.segment[LOW, j] = self.segment[HIGH, j] = x[j]
        for j in range(self.p):
            self.sums[row, j] = (x[j] - self.segment[ORIGIN, j]) + (before[j] if n > 1 else 0)
            self.segment[LOW, j] = min(self.segment[LOW, j], x[j])
            self.segment[HIGH, j] = max(self.segment[HIGH, j], x[j])
        self.average(t, n, &self.means[0, 0])
        self.generator.potentials(&self.means[0, 0], 1, &self.terms[row])
        self.terms[row] *= n
        return 0

    cdef void average(self, Py_ssize_t t, Py_ssize_t length, double* out) noexcept nogil:
        """Write the mean of the frames up to t: about the origin if Euclidean, and else kept inside the domain."""
        cdef const double* after = &self.sums[t & self.mask, 0]
        cdef const double* before = &self.sums[max(t - length, 0) & self.mask, 0]
        cdef const double* origin = &self.segment[ORIGIN, 0]
        cdef const double* low = &self.segment[LOW, 0]
        cdef const double* high = &self.segment[HIGH, 0]
        cdef double scale = 1.0 / length, partial = t - length >= self.at.start
        cdef Py_ssize_t j, p = self.p
        if self.generator.kind == EUCLIDEAN:
            for j in range(p):
                out[j] = (after[j] - partial * before[j]) * scale
        else:
            for j in range(p):
                out[j] = min(max(origin[j] + (after[j] - partial * before[j]) * scale, low[j]), high[j])

    cdef int search(self, bint every, Cut* best) except -1 nogil:
        """Find the cut that gains most, among `every` length or only those that double."""
        cdef Py_ssize_t lengths[GROUP]
        cdef double values[GROUP]
        cdef Py_ssize_t i, n, length = 1, t = self.at.n_frames - 1, longest = min(t - self.at.start, self.window)
        cdef double gain
        best[0] = Cut(1, 0)
        while length <= longest:
            n = 0
            while n < GROUP and length <= longest:
                self.average(t, length, &self.means[n, 0])
                lengths[n], n = length, n + 1
                length = length + 1 if every else max(length + 1, min(2 * length, longest))
            self.generator.potentials(&self.means[0, 0], n, values)
            for i in range(n):
                gain = self.terms[(t - lengths[i]) & self.mask] + lengths[i] * values[i] - self.terms[t & self.mask]
                if gain > best.gain:
                    best[0] = Cut(lengths[i], gain)
        return 0

    cdef void update_noise(self) noexcept nogil:
        """Measure the recent noise, or that of the present segment if it is larger by more than an empirical margin."""
        cdef Py_ssize_t t = self.at.n_frames - 1, n_own = t - self.at.start
        self.at.noise = measure(&self.gaps[0, 0], &self.gaps[1, 0], t, min(t, RECENT), self.p)
        if self.at.noise.motion or not (self.at.start and n_own < RECENT):
            return
        cdef Noise own = measure(&self.gaps[0, 0], &self.gaps[1, 0], t, n_own, self.p)
        if own.mean > self.at.noise.mean * (1.2 + 16 / (own.n_pairs * self.at.noise.freedom + 4)):
            self.at.noise = own

    cdef double bar(self, Cut cut) noexcept nogil:
        """Return the gain that this cut must pass. It includes a bound on the rounding error of the gain."""
        cdef Py_ssize_t j, n = self.at.n_frames - self.at.start, n_moving = 0
        cdef double bar = self.threshold, size = 0
        for j in range(self.p if self.generator.kind != EUCLIDEAN else 0):
            size += fabs(self.segment[ORIGIN, j])
            n_moving += self.segment[HIGH, j] > self.segment[LOW, j]
        if not self.threshold:
            bar = noise_bar(self.at.noise, min(cut.length, n - cut.length))
            # Pairs underestimate the noise of sparse counts. For counts, 2 * gain is asymptotically chi-square, with
            # a degree of freedom for each feature that varies (Wilks, Annals of Mathematical Statistics, 1938).
            if self.at.counts:
                bar = max(bar, chi_square_bar(n_moving, NATS) / 2)
        return bar + 1e-14 * (fabs(self.terms[(self.at.n_frames - 1) & self.mask]) + n * size) + 1e-300

    cdef int test(self, double* share) except -1 nogil:
        """Test the latest frame, and start a new segment if it reveals a change."""
        cdef Py_ssize_t t, end = self.at.n_frames, n_pairs = end - 1 - self.at.start
        cdef bint auto = not self.threshold
        cdef Cut cut
        if auto and n_pairs < FEWEST:
            return 0
        if auto and (n_pairs % (REFRESH if n_pairs < 4 * REFRESH else 4 * REFRESH) == 0 or end < 2 * REFRESH):
            self.update_noise()
        self.search(False, &cut)
        cdef double bar = self.bar(cut)
        if 2 * cut.gain > bar + (usual_gain(self.at.noise, cut.length) if auto else 0):
            self.search(True, &cut)
            if auto:
                self.update_noise()
            bar = self.bar(cut)
        share[0] = min(cut.gain / bar, 1e30)
        if cut.gain > bar:
            self.at.start = end - cut.length
            for t in range(self.at.start, end):
                self.extend(t)
        return 0
