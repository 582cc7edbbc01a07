"""Births for spectra, whose sounds vary too much for a test against noise: a state is born if it pays for itself."""

import numpy as np

from bregman_seg.emissions import Divergence, Emissions
from bregman_seg.emissions.gaussian import Gaussian
from bregman_seg.learning.online.buffer import Tape
from bregman_seg.learning.online.learner import Learner

INTERVAL = 4  # frames between two searches
SHORTEST = 5  # frames; fewer are a click, or the blend of two sounds
LEAST_WINDOW = 10  # frames that are searched even where labels are given at once
OPENING = 7  # frames that the first state is seeded from
LONGEST_WINDOW = 16  # older frames may have been counted already
PRICE = 7.0  # nats that a state must gain
LEAST_BANDS = 32
USUAL_CONCENTRATION = 17.0  # about what batch fits calibrate to, for recorded spectra of unit sum
SWITCH = 4.0  # nats that a change of state costs, roughly


def is_priced(learner: Learner) -> bool:
    """Whether the frames are in time order, have no exact law, and are spectra or have a given concentration."""
    emissions = learner.model.emissions
    spectra = emissions.family.name == "kl" and emissions.means.shape[1] >= LEAST_BANDS
    return (
        learner.blueprint.sequential
        and (spectra or not emissions.auto)
        and not (emissions.allow_missing or emissions.calibration.counts or isinstance(emissions.family, Gaussian))
    )


def _worth(emissions: Emissions) -> float:
    """Return the nats that a unit of divergence counts for. One calibrated on an opening silence is far too high."""
    if not emissions.auto:
        return emissions.concentration
    return min(emissions.concentration / 2, USUAL_CONCENTRATION / max(emissions.calibration.center.sum(), 1e-300))


def newcomer(learner: Learner, tape: Tape, *, final: bool) -> np.ndarray | None:
    """Return the run of recent frames that deserves a new state, if any does.

    Unless the frame is the `final` one, only runs that begin among the frames next to be labelled are tried, so that
    each is judged with as much of it heard as the lag allows.
    """
    emissions = learner.model.emissions
    family = emissions.family
    assert isinstance(family, Divergence)
    n_frames = min(max(tape.size - tape.labelled, LEAST_WINDOW), LONGEST_WINDOW, tape.size)
    if n_frames < LEAST_WINDOW:
        return None
    X = tape.recent(n_frames)
    potential, path = family.potential(X), _likeliest_states(tape, n_frames)
    centres = family.typical_frames(emissions)[: learner.n_born_states]
    misfits = _worth(emissions) * family.pairwise(X, centres, potential)[np.arange(n_frames), path]
    switches = np.append(False, path[1:] != path[:-1])
    if misfits.sum() + SWITCH * switches.sum() < PRICE:
        return None
    start, stop = np.nonzero(np.arange(n_frames + 1) - np.arange(n_frames)[:, None] >= SHORTEST)

    def over_runs(values: np.ndarray) -> np.ndarray:
        sums = np.cumsum(np.concatenate([np.zeros_like(values[:1]), values]), axis=0)
        return sums[stop] - sums[start]

    lengths = stop - start
    averages = np.clip(over_runs(X) / lengths[:, None], X.min(axis=0), X.max(axis=0))
    scatter = _worth(emissions) * (over_runs(potential) - lengths * family.potential(averages))
    # The run replaces the path's switches within it and at its ends by two of its own; its end may be yet to come.
    spared = over_runs(switches * 1.0) + np.append(switches, True)[stop] - 2
    gains = over_runs(misfits) - scatter + SWITCH * spared
    best = np.where(final | (start < INTERVAL), gains, -np.inf).argmax()
    # A better run that overlaps this one and begins later means that this one straddles a change.
    if gains[best] <= PRICE or (gains[start < stop[best] - 1] > gains[best]).any():
        return None
    return X[start[best] : stop[best]]


def _likeliest_states(tape: Tape, n_frames: int) -> np.ndarray:
    recursion = tape.model.chain.recursion
    posteriors, carry = np.empty((n_frames, recursion.width)), np.zeros(recursion.backward_size)
    recursion.backward(tape.history[: tape.size], tape.first, tape.size - n_frames, tape.size, carry, posteriors)
    return posteriors[:, : recursion.n_states].argmax(axis=1)
