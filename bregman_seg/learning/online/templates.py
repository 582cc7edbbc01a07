"""How the states of a score adapt: given templates, in a chain that never goes back.

Each state is visited once. If it learned alone it would soon fit the performance better than any note to come, and
never be left. So what one note learns, the others must learn too.
"""

from dataclasses import replace

import numpy as np

from bregman_seg.emissions import Emissions, Moments
from bregman_seg.learning.specification import Blueprint

TEMPLATE_FRAMES = 300.0  # that a spectral template is worth beside its own note's frames
SHARED_FRAMES = 20.0  # that have to be heard before half of what they share is believed


def adapted(blueprint: Blueprint, emissions: Emissions, moments: Moments, anchor: float) -> Moments:
    """Return the moments that the M-step should use. `anchor` frames of each state are its template, not the stream."""
    pooled = moments if blueprint.twins is None else moments.pooled(blueprint.twins)
    if blueprint.family.name != "kl" or not blueprint.prior_strength:
        return pooled
    # What the notes so far hold beyond their templates (a room, an accompaniment) is added to all of them.
    assert blueprint.means is not None
    heard = np.maximum(moments.weight - anchor, 0)
    excess = (heard * (blueprint.family.as_means(moments.mean) - blueprint.means)).sum(axis=0)
    templates = blueprint.family.as_means(blueprint.means + np.maximum(excess, 0) / (heard.sum() + SHARED_FRAMES))
    frames = blueprint.family.typical_frames(replace(emissions, means=templates))
    return pooled.plus(Moments(np.full_like(moments.weight, TEMPLATE_FRAMES), frames, None))
