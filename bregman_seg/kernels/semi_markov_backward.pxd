# The backward passes through a semi-Markov chain; cohorts.pxd defines the words used here.
#
# The posterior mass of the segments that end in a frame is shared among the frames where they may have begun, as the
# filter's weights * pmf, and waits there as `pending`. On reaching its frame it is shared among the states that ended
# just before. All of it is posterior probability, so what is negligible can be skipped.

from libc.math cimport exp
from libc.string cimport memmove

from .cohorts cimport ENTRY, EXIT, GAIN, N_PARTS, SLIDE, TAIL, Durations, buffer_size, recall, stayed_in_tail
from .lanes cimport (
    LANES, NEVER, add_logs, add_scaled, best_sum, copy, dot, exponentiate, fill, lanes, load, maximum, padded,
    prefetch, scale, splat, store, total,
)
from .recursion cimport Span, is_last, weight_at
from .transitions cimport step_backward

cdef enum:
    BRIEF = 8
    AHEAD = 24  # frames by which the history is fetched early


cdef struct Starts:
    # One state's possible first frames, latest first.
    double* pending
    double* weights  # the filter's, up to a factor
    double* n_known  # how many of those are above zero, counted from the buffer's start; 0 if they are stale
    double* terms  # scratch


cdef inline Py_ssize_t backward_size(const Durations* law) noexcept nogil:
    return 4 + 8 * law.arcs.width + (2 * law.arcs.n_states + 1) * buffer_size(law)


cdef inline Starts _starts(const Durations* law, double* carry, Py_ssize_t k, Py_ssize_t position) noexcept nogil:
    cdef double* terms = carry + 4 + 8 * law.arcs.width
    cdef double* pending = terms + (2 * k + 1) * buffer_size(law) + position
    return Starts(pending, pending + buffer_size(law), carry + 4 + k, terms)


cdef inline void _recall_weights(
    const Durations* law, const Span* span, Py_ssize_t t, Py_ssize_t k, Starts s, Py_ssize_t position
) noexcept nogil:
    """Make the plain weights, for this frame and as many earlier ones as the buffer holds."""
    cdef Py_ssize_t i, size = padded(law.horizons[k]), length = padded(size + SLIDE - position)
    cdef Py_ssize_t n = recall(law, span.history, span.first, t, k, length, s.weights)
    cdef double top = maximum(s.weights, size)
    while s.weights[n - 1] < top - 700:
        n -= 1
    for i in range(padded(n)):
        s.weights[i] = min(s.weights[i] - top, 690)
    exponentiate(s.weights, padded(n), 0, s.weights)
    s.n_known[0] = position + n
    fill(s.weights + padded(n), min(4, length - padded(n)), 0)


cdef inline double _share(
    const Durations* law, const Span* span, Py_ssize_t t, Py_ssize_t k, Py_ssize_t position, double mass,
    bint censored, double* counts,
) noexcept nogil:
    """Share out the segments of state k that end, or are cut off, at frame t; return the mass that found a start."""
    cdef Starts s = _starts(law, span.carry, k, position)
    cdef const double* table = (law.survival if censored else law.pmf) + k * law.table_size
    cdef Py_ssize_t v, size = padded(law.horizons[k]), n = min(size, padded(<Py_ssize_t>s.n_known[0] - position))
    cdef double mass_found = dot(s.weights, table, n) if n > 0 else 0
    cdef double weight = weight_at(span, t)
    cdef const double* weights = s.weights
    cdef lanes term
    if not 1e-270 < mass_found < 1e30:
        _recall_weights(law, span, t, k, s, position)
        n = min(size, padded(<Py_ssize_t>s.n_known[0] - position))
        mass_found = dot(s.weights, table, n)
    if not 1e-270 < mass_found < 1e30:
        n, weights = size, s.terms
        recall(law, span.history, span.first, t, k, n, s.terms)
        add_logs(s.terms, (law.log_survival if censored else law.log_pmf) + k * law.table_size, n, s.terms)
        if maximum(s.terms, n) < NEVER / 2:
            return 0
        exponentiate(s.terms, n, maximum(s.terms, n), s.terms)
        scale(s.terms, n, mass / total(s.terms, n), s.terms)
        add_scaled(s.terms, n, 1, s.pending)
        if weight > 0:
            add_scaled(s.terms, n, weight, counts)
        return mass
    for v in range(n // LANES):
        term = load(weights + v * LANES) * load(table + v * LANES) * splat(mass / mass_found)
        store(s.pending + v * LANES, load(s.pending + v * LANES) + term)
        if weight > 0:
            store(counts + v * LANES, load(counts + v * LANES) + term * splat(weight))
    return mass


cdef inline bint _share_briefly(
    const Durations* law, const Span* span, Py_ssize_t t, Py_ssize_t k, double* pending, double ended, double* counts
) noexcept nogil:
    """Try a shortcut for `_share`, which works if nearly all the mass that `ended` began in the last BRIEF frames."""
    cdef double terms[BRIEF]
    cdef Py_ssize_t i, age, width = law.arcs.width
    cdef const double* row = span.history + t * N_PARTS * width + k
    cdef double left = ended, log_weight = -row[EXIT * width]
    for age in range(min(<Py_ssize_t>BRIEF, law.horizons[k] - 1)):
        log_weight += row[GAIN * width]
        terms[age] = min(ended * exp(log_weight + row[ENTRY * width] + law.log_pmf[k * law.table_size + age]), left)
        left -= terms[age]
        if left < 1e-15:
            terms[age] += left
            for i in range(age + 1):
                pending[i] += terms[i]
                if weight_at(span, t) > 0:
                    counts[i] += weight_at(span, t) * terms[i]
            return True
        if span.first[t - age]:
            break
        row -= N_PARTS * width
    return False


cdef inline void _slide_back(
    const Durations* law, double* carry, double* occupancy, const double* in_tail
) noexcept nogil:
    cdef Py_ssize_t k, size
    cdef Starts s
    for k in range(law.arcs.n_states):
        s, size = _starts(law, carry, k, 0), padded(law.horizons[k])
        memmove(s.pending, s.pending + SLIDE, size * sizeof(double))
        fill(s.pending + size, SLIDE + 4, 0)
        s.n_known[0] = 0
        occupancy[k] = total(s.pending, size) + in_tail[k]  # discards the rounding errors of the running sum


cdef inline void smooth_frames(const Durations* law, Span* span) noexcept nogil:
    """Write the posteriors, and add to the counts.

    After the Markov counts, each state has its ended and its cut-off segments by age, then its tail's exits and stays.
    """
    cdef Py_ssize_t t, k, width = law.arcs.width, position = <Py_ssize_t>span.carry[0]
    cdef double* occupancy = span.carry + 4 + width
    cdef double* in_tail = occupancy + width
    cdef double* started = in_tail + width
    cdef double* ended = started + width
    cdef double* row
    cdef double* out
    cdef double* counts
    cdef double weight, share
    cdef bint last, any_started = True
    cdef Starts s
    for t in range(span.end - 1, span.begin - 1, -1):
        row, out = span.history + t * N_PARTS * width, span.out + (t - span.begin) * width
        last, weight = is_last(span, t), weight_at(span, t)
        for k in range(N_PARTS * width // 8 + 1 if t > AHEAD else 0):
            prefetch(row - AHEAD * N_PARTS * width + 8 * k)
        if last:
            fill(span.carry + 4, 4 * width, 0)
            for k in range(law.arcs.n_states):
                fill(_starts(law, span.carry, k, 0).pending, padded(law.horizons[k]) + SLIDE + 4, 0)
            copy(row, width, ended)
            position = 0
        else:
            if position == SLIDE:
                _slide_back(law, span.carry, occupancy, in_tail)
                position = 0
            if any_started:
                step_backward(law.arcs, row + EXIT * width, started, ended, weight, span.counts + width, ended + width)
            else:
                fill(ended, width, 0)
        fill(out, width, 0)
        fill(started, width, 0)
        any_started = False
        for k in range(law.arcs.n_states):
            if occupancy[k] == 0 and ended[k] <= 1e-15:
                continue
            s = _starts(law, span.carry, k, position)
            counts = span.counts + width + width * width + k * (2 * law.table_size + 4)
            if weight > 0:
                counts[2 * law.table_size + 1] += weight * in_tail[k]
            if 1e-15 < ended[k] < 1e-3 and not last and _share_briefly(law, span, t, k, s.pending, ended[k], counts):
                occupancy[k] += ended[k]
            elif ended[k] > 1e-15:
                share = row[TAIL * width + k] + (0 if last else law.log_tail_hazard[k] - row[EXIT * width + k])
                share = 0 if share < -80 else min(exp(share) * (1 if last else ended[k]), ended[k])
                in_tail[k] += share
                occupancy[k] += share
                if weight > 0 and not last:
                    counts[2 * law.table_size] += weight * share
                if ended[k] - share > 1e-15:
                    share = ended[k] - share
                    occupancy[k] += share
                    # Only rounding at huge magnitudes, or a law that changed, leaves mass that no cohort can take.
                    in_tail[k] += share - _share(law, span, t, k, position, share, last, counts + last * law.table_size)
            out[k] = occupancy[k] if occupancy[k] > 1e-14 else 0
            if in_tail[k] > 0:
                share = in_tail[k]
                if not span.first[t] and share > 1e-20:
                    share *= 1 - exp(min(stayed_in_tail(law, row, k), 0))
                in_tail[k] -= share
                s.pending[law.horizons[k] - 1] += share
                if weight > 0:
                    counts[law.table_size + law.horizons[k] - 1] += weight * share
            started[k] = s.pending[0]
            any_started |= started[k] > 1e-15
            occupancy[k] -= started[k]
            if occupancy[k] < 1e-15:
                occupancy[k] = in_tail[k] = 0
        share = total(out, width)
        if share > 0:
            scale(out, width, 1 / share, out)
        else:  # the scores are so far apart that rounding ruled out every path, so fall back on the filter
            copy(row, width, out)
        if span.first[t] and weight > 0:
            add_scaled(out, width, weight, span.counts)
        position += 1
    span.carry[0] = position


cdef inline void trace_back(const Durations* law, Span* span, Py_ssize_t* path) noexcept nogil:
    """Recover each segment of the best path by finding again the maximum that the forward pass took."""
    cdef Py_ssize_t n, _age, start, k = 0, width = law.arcs.width, t = span.n_frames - 1
    cdef double* zeros = span.carry
    cdef double* log_weights = span.carry + width
    cdef const double* row
    cdef const double* table
    cdef double from_tail
    cdef bint last
    while t >= 0:
        row, last = span.history + t * N_PARTS * width, is_last(span, t)
        if last:
            k = best_sum(row, zeros, law.arcs.n_states)
        else:
            k = best_sum(row + EXIT * width, law.arcs.log_transposed + k * width, law.arcs.n_states)
        table = (law.log_survival if last else law.log_pmf) + k * law.table_size
        from_tail = row[TAIL * width + k] + (0 if last else law.log_tail_hazard[k])
        n = best_sum(log_weights, table, recall(law, span.history, span.first, t, k, law.horizons[k], log_weights))
        start = t - n
        if from_tail > log_weights[n] + table[n]:
            start = t
            while not span.first[start] and stayed_in_tail(law, row, k) > -1e-12 * (1 + abs(row[TAIL * width + k])):
                start, row = start - 1, row - N_PARTS * width
            for _age in range(law.horizons[k] - 1):
                start -= not span.first[start]
        for n in range(start, t + 1):
            path[n] = k
        t = start - 1
