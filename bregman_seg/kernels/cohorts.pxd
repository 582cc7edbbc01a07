# The data that both passes through a semi-Markov chain share.
#
# A *cohort* is the segments of one state that began in the same frame. Its mass at age d is its weight (entry
# probability times densities so far) times survival[d - 1]. All cohorts of a state see the same densities, so a frame
# changes one scale for the state and none of the weights. From the age `horizons[k]` on, where the hazard is constant,
# cohorts merge into the state's *tail*.

from .lanes cimport NEVER, padded
from .transitions cimport Transitions

cdef enum:
    # The parts of a history row, each `width` wide; all but the first are logs.
    FILTERED
    ENTRY  # p(a segment starts here | earlier frames)
    GAIN  # density / evidence
    EXIT  # p(a segment ends here | frames so far)
    TAIL  # p(in the tail | frames so far)
    N_PARTS

cdef enum:
    SLIDE = 64  # frames for which a window slides along its buffer before it is moved back


cdef struct Durations:
    const Transitions* arcs
    const Py_ssize_t* horizons
    Py_ssize_t table_size  # of one state's row in each table below, which is zero from the horizon on
    const double* pmf
    const double* survival
    const double* log_pmf
    const double* log_survival
    const double* tail_hazard  # these five have one entry for each state
    const double* log_tail_hazard
    const double* log_tail_stay
    const double* log_reach_tail
    const double* log_ignorable  # a tail this far below its state's younger cohorts can never matter again


cdef inline Py_ssize_t buffer_size(const Durations* law) noexcept nogil:
    return law.table_size + SLIDE + 4


cdef inline Py_ssize_t recall(
    const Durations* law, const double* history, const unsigned char* first, Py_ssize_t t, Py_ssize_t k, Py_ssize_t n,
    double* log_weights,
) noexcept nogil:
    """Write the log-weights after frame t of the n youngest cohorts of state k, and return how many exist."""
    cdef Py_ssize_t i, width = law.arcs.width, age = 0
    cdef const double* row = history + t * N_PARTS * width + k
    cdef double gain = 0
    while age < n:
        gain += row[GAIN * width]
        log_weights[age] = row[ENTRY * width] + gain
        age += 1
        if first[t + 1 - age]:
            break
        row -= N_PARTS * width
    for i in range(age, padded(n)):
        log_weights[i] = NEVER
    return age


cdef inline double stayed_in_tail(const Durations* law, const double* row, Py_ssize_t k) noexcept nogil:
    """The log of the share of this frame's tail that was there a frame earlier."""
    cdef Py_ssize_t width = law.arcs.width
    return (
        row[(TAIL - N_PARTS) * width + k] + law.log_tail_stay[k] + row[GAIN * width + k] - row[TAIL * width + k]
    )
