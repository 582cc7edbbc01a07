"""What counts as a peak of surprise."""

from typing import NamedTuple


class PeakRule(NamedTuple):
    """The tests that a local maximum of the surprise, smoothed over three frames, must pass. Spans are in frames."""

    before: int = 20  # its surroundings, for `crowding` and `contrast`
    after: int = 20
    mask_before: int = 8  # a higher value this near absorbs it, unless it passes `mask` and `valley`
    mask_after: int = 7
    fade_after: int = 4  # where `fade` looks
    least: float = 6.3  # its evidence is its height over `least` nats plus `crowding` times the mean around it
    crowding: float = 0.55
    contrast: float = 2.0  # least ratio to the median around it: steady noise and beating stay below this
    mask: float = 0.25  # least share of the higher value
    valley: float = 0.25  # the surprise between them must dip to this share of its height
    fade: float = 0.5  # a level that falls to this share is a sound being cut off
    shoulder: float = 0.3  # a soft onset is low and wide, so the surprise two frames away adds to the evidence
    backtrack: float = 1.6  # and it began earlier: by this times the share of its height reached three frames before
    gap: float = 3.0  # least distance from the previous onset


OFFLINE = PeakRule()
ONLINE = PeakRule(after=2, mask_after=1, fade_after=2, valley=0.5, backtrack=0.6, gap=4.5)
