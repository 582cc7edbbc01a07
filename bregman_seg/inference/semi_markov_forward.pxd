# The forward pass through a semi-Markov chain; cohorts.pxd has the terms.
#
#     entry[t] = exit[t - 1] @ matrix        exit[t] = gain[t] * (weights . pmf + tail * tail_hazard)
#
# Each state keeps its cohorts' weights twice, relative to its own scale: exactly, as logs, and as plain numbers for the
# dot products. Old cohorts that have become negligible leave the plain copy, and come back from the logs if a sum
# falls near them.

from libc.math cimport exp, log
from libc.string cimport memmove

from .cohorts cimport ENTRY, EXIT, GAIN, N_PARTS, SLIDE, TAIL, Durations, buffer_size, recall
from .lanes cimport (
    LANES, NEVER, add_logs, copy, exponentiate, fill, lane_exp, lane_log, lane_sum, lanes, larger, largest_sum, load,
    logarithm, maximum, padded, scale, splat, store, subtract, total,
)
from .products cimport propagate
from .recursion cimport Span
from .transitions cimport step_forward


cdef struct Window:
    # One state's cohorts, youngest first.
    double* weights
    double* log_weights
    double* log_scale
    double* n_live  # the plain weights past these are zero,
    double* dropped  # and this is the largest that they had
    Py_ssize_t size


cdef inline Py_ssize_t forward_size(const Durations* law) noexcept nogil:
    return 4 + 9 * law.arcs.width + 2 * law.arcs.n_states * buffer_size(law)


cdef inline Window _window(const Durations* law, double* carry, Py_ssize_t k, Py_ssize_t position) noexcept nogil:
    cdef Py_ssize_t width = law.arcs.width
    cdef double* weights = carry + 4 + 9 * width + 2 * k * buffer_size(law) + position
    return Window(
        weights, weights + buffer_size(law), carry + 4 + k, carry + 4 + width + k, carry + 4 + 2 * width + k,
        padded(law.horizons[k]),
    )


cdef inline void _restart(const Durations* law, Span* span, Py_ssize_t t) noexcept nogil:
    """Fill the windows as they stood after frame t - 1."""
    cdef Py_ssize_t k
    cdef Window w
    for k in range(law.arcs.n_states):
        w = _window(law, span.carry, k, SLIDE)
        fill(w.weights, w.size + 4, 0)
        fill(w.log_weights, w.size + 4, NEVER)
        w.log_scale[0] = w.n_live[0] = w.dropped[0] = 0
        if not span.first[t]:
            recall(law, span.history, span.first, t - 1, k, law.horizons[k], w.log_weights)
            w.dropped[0] = 1e100  # so the plain weights are made at once


cdef inline void _raise_scale(Window w, double log_scale, bint best) noexcept nogil:
    cdef double rise = log_scale - w.log_scale[0]
    cdef double factor
    w.log_scale[0] = log_scale
    subtract(w.log_weights, w.size, rise, w.log_weights)
    if not best:
        factor = exp(-rise) if rise < 700 else 0
        w.dropped[0] *= factor
        scale(w.weights, padded(<Py_ssize_t>w.n_live[0]), factor, w.weights)
        if factor == 0:
            w.dropped[0] = 1e-200


cdef inline void _refresh(Window w, Py_ssize_t horizon, double log_tail, bint best) noexcept nogil:
    """Scale to the heaviest cohort, and make all plain weights anew."""
    cdef Py_ssize_t i
    for i in range(horizon, w.size):
        w.log_weights[i] = NEVER
    cdef double top = max(maximum(w.log_weights, w.size), log_tail - w.log_scale[0])
    subtract(w.log_weights, w.size, top, w.log_weights)
    w.log_scale[0] = max(w.log_scale[0] + top, log_tail, NEVER)
    if not best:
        exponentiate(w.log_weights, w.size, 0, w.weights)
        w.n_live[0], w.dropped[0] = horizon, 0


cdef inline void _weigh(
    const Durations* law, Window w, Py_ssize_t k, double tail, double* ending, double* alive
) noexcept nogil:
    cdef const double* pmf = law.pmf + k * law.table_size
    cdef const double* survival = law.survival + k * law.table_size
    cdef lanes ends = splat(0), lives = splat(0), more_ends = splat(0), more_lives = splat(0)
    cdef Py_ssize_t i = 0, n = padded(<Py_ssize_t>w.n_live[0])
    while i + 2 * LANES <= n:
        ends = ends + load(w.weights + i) * load(pmf + i)
        lives = lives + load(w.weights + i) * load(survival + i)
        i += LANES
        more_ends = more_ends + load(w.weights + i) * load(pmf + i)
        more_lives = more_lives + load(w.weights + i) * load(survival + i)
        i += LANES
    if i < n:
        ends = ends + load(w.weights + i) * load(pmf + i)
        lives = lives + load(w.weights + i) * load(survival + i)
    ending[k] = lane_sum(ends + more_ends) + tail * law.tail_hazard[k]
    alive[k] = lane_sum(lives + more_lives) + tail


cdef inline double _log_ending(const Durations* law, Window w, Py_ssize_t k, double log_tail, bint best) noexcept nogil:
    """The exit mass relative to the state's scale, from logs alone."""
    cdef const double* log_pmf = law.log_pmf + k * law.table_size
    cdef double from_tail = log_tail - w.log_scale[0] + law.log_tail_hazard[k]
    cdef double top = max(largest_sum(w.log_weights, log_pmf, w.size), from_tail)
    cdef lanes mass = splat(0)
    cdef Py_ssize_t v
    if best or top < NEVER / 2:
        return top
    for v in range(w.size // LANES):
        mass = mass + lane_exp(load(w.log_weights + v * LANES) + load(log_pmf + v * LANES) - splat(top))
    return top + log(lane_sum(mass) + exp(from_tail - top))


cdef inline void _admit(
    const Durations* law, double* carry, Py_ssize_t position, double* row, bint first, double* scratch, bint best
) noexcept nogil:
    """Add this frame's cohorts, and pass the oldest to the tail."""
    cdef Py_ssize_t k, j, v, width = law.arcs.width
    cdef double* entry = row + ENTRY * width
    cdef double* tail = row + TAIL * width
    cdef Window w
    cdef lanes old, new, top
    fill(scratch, width, NEVER)
    for k in range(law.arcs.n_states):
        w = _window(law, carry, k, position)
        w.weights[0], w.log_weights[0] = 0, NEVER
        w.n_live[0] = min(w.n_live[0] + 1, law.horizons[k])
        if entry[k] - w.log_scale[0] > 200:
            _raise_scale(w, entry[k], best)
        w.log_weights[0] = scratch[k] = entry[k] - w.log_scale[0]
        tail[k] = w.log_weights[law.horizons[k] - 1] + w.log_scale[0] + law.log_reach_tail[k]
    if not best:
        exponentiate(scratch, width, 0, scratch)
        for k in range(law.arcs.n_states):
            _window(law, carry, k, position).weights[0] = scratch[k]
    if not first:
        for v in range(width // LANES):
            j = v * LANES
            old, new = load(tail - N_PARTS * width + j) + load(law.log_tail_stay + j), load(tail + j)
            top = larger(old, new)
            if not best:
                top = top + lane_log(splat(1) + lane_exp(splat(0) - larger(old - new, new - old)))
            store(tail + j, top)


cdef inline void _sum_windows(
    const Durations* law, double* carry, Py_ssize_t position, const double* log_tail, double* ending, double* alive,
    double* scratch,
) noexcept nogil:
    """Write the logs of each state's exit mass and whole mass, relative to its scale."""
    cdef Py_ssize_t k, n, width = law.arcs.width
    cdef double* plain = scratch + width
    cdef Window w
    for k in range(width):
        scratch[k] = min(log_tail[k] - carry[4 + k], 300)
    exponentiate(scratch, width, 0, scratch)
    for k in range(law.arcs.n_states):
        w = _window(law, carry, k, position)
        _weigh(law, w, k, scratch[k], plain, alive)
        if alive[k] < 1e-110 or scratch[k] > 1e100 or plain[k] < 1e16 * w.dropped[0]:
            _refresh(w, law.horizons[k], log_tail[k], False)
            _weigh(law, w, k, exp(log_tail[k] - w.log_scale[0]), plain, alive)
        elif position % 8 == 0:
            n = <Py_ssize_t>w.n_live[0]
            while n > 0 and w.weights[n - 1] <= 1e-28 * plain[k]:
                n -= 1
                w.dropped[0], w.weights[n] = max(w.dropped[0], w.weights[n]), 0
            w.n_live[0] = n
    for k in range(law.arcs.n_states, width):
        plain[k] = alive[k] = 0
    logarithm(plain, width, 0, ending)
    logarithm(alive, width, 0, alive)
    for k in range(law.arcs.n_states):
        if plain[k] < 1e-180:
            ending[k] = _log_ending(law, _window(law, carry, k, position), k, log_tail[k], False)


cdef inline void _maximise_windows(
    const Durations* law, double* carry, Py_ssize_t position, const double* log_tail, double* ending, double* alive
) noexcept nogil:
    cdef Py_ssize_t k
    cdef const double* log_survival
    cdef Window w
    fill(ending, law.arcs.width, NEVER)
    fill(alive, law.arcs.width, NEVER)
    for k in range(law.arcs.n_states):
        w, log_survival = _window(law, carry, k, position), law.log_survival + k * law.table_size
        alive[k] = max(largest_sum(w.log_weights, log_survival, w.size), log_tail[k] - w.log_scale[0])
        if not -1e3 < alive[k] < 1e3:
            _refresh(w, law.horizons[k], log_tail[k], True)
            alive[k] = max(largest_sum(w.log_weights, log_survival, w.size), log_tail[k] - w.log_scale[0])
        ending[k] = _log_ending(law, w, k, log_tail[k], True)


cdef inline double _observe(
    double* row, double* log_scale, const double* ending, const double* alive, Py_ssize_t width, bint best
) noexcept nogil:
    """Weigh in the frame's densities, and return its log-evidence."""
    cdef double* gain = row + GAIN * width
    cdef double mass, origin = maximum(row, width)
    subtract(row, width, origin, gain)
    add_logs(log_scale, alive, width, row)
    add_logs(row, gain, width, row)
    cdef double top = maximum(row, width)
    subtract(gain, width, top, gain)
    if best:
        subtract(row, width, top, row)
    else:
        exponentiate(row, width, top, row)
        mass = total(row, width)
        scale(row, width, 1 / mass, row)
        mass = log(mass)
        subtract(gain, width, mass, gain)
        top += mass
    add_logs(log_scale, gain, width, log_scale)
    add_logs(row + TAIL * width, gain, width, row + TAIL * width)
    add_logs(log_scale, ending, width, row + EXIT * width)
    return origin + top


cdef inline void filter_frames(const Durations* law, Span* span, bint best) noexcept nogil:
    cdef Py_ssize_t t, k, width = law.arcs.width, position = <Py_ssize_t>span.carry[1]
    cdef double* ending = span.carry + 4 + 3 * width
    cdef double* alive = ending + width
    cdef double* scratch = alive + width
    cdef double* row
    cdef Window w
    for t in range(span.begin, span.end):
        row = span.history + t * N_PARTS * width
        if span.first[t] or span.carry[0] == 0:
            _restart(law, span, t)
            span.carry[0], position = 1, SLIDE
        elif position == 0:
            for k in range(law.arcs.n_states):
                w = _window(law, span.carry, k, 0)
                memmove(w.weights + SLIDE, w.weights, w.size * sizeof(double))
                memmove(w.log_weights + SLIDE, w.log_weights, w.size * sizeof(double))
            position = SLIDE
        position -= 1
        if span.first[t]:
            copy(law.arcs.log_start, width, row + ENTRY * width)
        elif best:
            propagate(row + (EXIT - N_PARTS) * width, law.arcs.log_matrix, width, row + ENTRY * width, True)
            subtract(row + ENTRY * width, width, 0, row + ENTRY * width)
        else:
            step_forward(law.arcs, row + (EXIT - N_PARTS) * width, row + ENTRY * width, scratch)
        fill(row + TAIL * width, width, NEVER)
        _admit(law, span.carry, position, row, span.first[t], scratch, best)
        if best:
            _maximise_windows(law, span.carry, position, row + TAIL * width, ending, alive)
        else:
            _sum_windows(law, span.carry, position, row + TAIL * width, ending, alive, scratch)
        span.out[t - span.begin] = _observe(row, span.carry + 4, ending, alive, width, best)
    span.carry[1] = position
