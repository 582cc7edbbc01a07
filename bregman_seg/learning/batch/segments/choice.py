"""Choose between a free chain, events on a background and a cycle.

The free chain nearly always has the best likelihood, since it can spend states on the parts of one event or on
passing noise. So a structure is chosen if the data have its signs (brief events, or a period), and it costs little
likelihood.
"""

import numpy as np

from bregman_seg.learning.batch.segments.candidate import Candidate, Sequences
from bregman_seg.learning.batch.segments.cycle import (
    LEAST_PHASES,
    PHASES,
    band_pass,
    cyclic_chain,
    explained,
    find_period,
    has_alike_phases,
    repetition,
)
from bregman_seg.learning.batch.segments.events import are_events, event_chain, event_spans
from bregman_seg.learning.batch.segments.grouping import Pieces

EVENTS_COST = 0.16  # nats a frame that a structure may lose to the free chain
BRIEF = 1.5  # typical durations; a shorter event is seldom several kinds in a row, so it may lose BRIEF_COST instead
BRIEF_COST = 0.35
CYCLE_COST = 0.7
SIGNIFICANT = 1.7  # standard errors of the correlation at the period
LONG_ENOUGH = 100  # typical durations; past these a fainter rhythm is significant, but no more useful
REPEATING = 0.55  # a chain whose labels repeat with this Cohen's kappa has found the phases itself
CLEAR = 0.7  # a free chain that explains this share of the band-passed variance has found the phases itself
CYCLE_SHARE = 0.55  # a cycle must explain at least this share of the variance that the free chain explains


def choose(
    frames: Sequences, n_states: int | None, background: bool | None, cyclic: bool | None, n_marked: int
) -> Candidate:
    """Return a candidate of `n_states` states, of which the user has marked `n_marked`. For None, the data decide."""
    pieces = Pieces(frames)
    free = pieces.free_chain(n_states)
    if n_states == 1:
        return free
    n_phases = n_states or (n_marked if n_marked >= LEAST_PHASES else None)
    if cyclic:
        filtered = band_pass(frames)
        period = find_period(filtered, n_phases)[0] or round((n_phases or PHASES) * frames.typical)
        return cyclic_chain(frames, filtered, period, n_phases)
    chosen = (None if background is False else _events(pieces, free, n_states, forced=bool(background))) or free
    return (None if cyclic is False or background else _cycle(frames, free, chosen, n_phases)) or chosen


def _events(pieces: Pieces, free: Candidate, n_states: int | None, *, forced: bool) -> Candidate | None:
    """Try two backgrounds: the steadier of two states, and the one of many that is most often returned to."""
    frames = pieces.frames
    halves = pieces.free_chain(2, shapes=True)  # gaps may be all alike, or range from a blink to a long rest
    misfits = np.square(frames.points - halves.means[halves.labels].astype(np.float32)).sum(axis=1)
    steadier = min(np.unique(halves.labels), key=lambda half: np.median(misfits[halves.labels == half]))
    busiest = np.bincount(free.labels[frames.runs(free.labels)[:-1]]).argmax()
    candidates = []
    for active in (halves.labels != steadier, free.labels != busiest):
        if forced or are_events(frames, active):
            candidates.append(event_chain(frames, active, n_states))
            brief = active.any() and np.diff(event_spans(frames, active)).mean() <= frames.span(BRIEF)
            if candidates[-1].score > free.score - (BRIEF_COST if brief else EVENTS_COST):
                return candidates[-1]
    return max(candidates, key=lambda candidate: candidate.score) if forced else None


def _cycle(frames: Sequences, free: Candidate, chosen: Candidate, n_states: int | None) -> Candidate | None:
    """Return a cycle if the frames repeat, and their values alone cannot tell the phases apart.

    They repeat if r * sqrt(n) >= SIGNIFICANT, for the correlation r at the period. The n typical durations are taken as
    independent, so that 1 / sqrt(n) is the standard error of r (Bartlett, 1946).
    """
    filtered = band_pass(frames)
    period, correlation = find_period(filtered, n_states)
    if correlation * np.sqrt(min(len(frames.points) / frames.typical, LONG_ENOUGH)) < SIGNIFICANT:
        return None
    told = explained(filtered, free)
    clear = told >= CLEAR or max(repetition(candidate.labels, period) for candidate in (free, chosen)) >= REPEATING
    if clear and n_states is None:
        return None
    cycle = cyclic_chain(frames, filtered, period, n_states)
    if clear:
        return cycle if cycle.score > free.score - EVENTS_COST and has_alike_phases(cycle) else None
    fits = cycle.score > free.score - CYCLE_COST and explained(filtered, cycle) > CYCLE_SHARE * told
    return cycle if fits else None
