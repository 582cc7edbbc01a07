"""What counts as a peak of surprise."""

from typing import NamedTuple


class PeakRule(NamedTuple):
    """The tests that a local maximum of the surprise, smoothed over three frames, must pass. Spans are in frames."""

    # Its surroundings.
    before: int = 20
    after: int = 20
    # It is large: above `least` nats plus `crowding` times the mean of its surroundings. A soft onset is low and
    # wide, so `shoulder` times the surprise two frames to each side counts too.
    least: float = 5.0
    crowding: float = 0.6
    shoulder: float = 0.5
    # It is no chance swing of a steady sound: above ``contrast * b + jitter * sqrt(b)``, where the background b is
    # this `quantile` of its surroundings. A sum over bands varies as the root of its mean. Later frames below the
    # share `hush` of its level are left out: the silence after a burst of noise says nothing of the noise.
    quantile: float = 0.4
    contrast: float = 1.5
    jitter: float = 2.5
    hush: float = 0.1
    # It is not part of a higher peak nearby: it has the share `mask` of that one's height, and the surprise between
    # them dips to the share `valley` of its own.
    mask_before: int = 7
    mask_after: int = 7
    mask: float = 0.25
    valley: float = 0.25
    # It is not the click of a sound being cut off: the level keeps the share `fade`.
    fade_after: int = 4
    fade: float = 0.5
    # A slow rise began before its peak: by `backtrack` times the share of its height reached three frames before.
    backtrack: float = 1.6
    # The least distance from the previous onset.
    gap: float = 3.0


OFFLINE = PeakRule()
# A peak cannot wait for a higher one, so it is the later of two that gives way.
ONLINE = PeakRule(after=2, jitter=3.0, mask_after=1, fade_after=2, valley=0.5, fade=0.6, backtrack=0.6, gap=4.5)
