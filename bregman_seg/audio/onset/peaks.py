"""What counts as a peak of surprise."""

from typing import NamedTuple


class PeakRule(NamedTuple):
    """The tests that a local maximum ``s[t]`` of the surprise, smoothed over three frames, must pass.

    Spans are in frames, and w is the weight on the peak's evidence. The test of size is an adaptive threshold, as in
    Bello et al., A tutorial on onset detection in music signals (2005). The others are this library's own.
    """

    # The surroundings of the peak are this many frames on each side.
    before: int = 20
    after: int = 20
    # Size: w * (s[t] + shoulder * (s[t - 2] + s[t + 2])) > least + crowding * (the mean of the surroundings), in nats.
    # The shoulders count because a soft onset is low and wide. The live rule uses s[t - 2] for both.
    least: float = 5.0
    crowding: float = 0.6
    shoulder: float = 0.5
    # Contrast: s[t] > contrast * b + jitter / w * sqrt(b), where the background b is a quantile of the surroundings.
    # This rejects chance swings of a steady sound, since a sum over bands varies as the root of its mean. Later frames
    # below `hush` times the peak's level are left out, as the silence after a noise says nothing about that noise.
    quantile: float = 0.4
    contrast: float = 1.5
    jitter: float = 2.5
    hush: float = 0.1
    # Masking: for each higher frame u nearby, s[t] >= mask * s[u], and s dips to valley * s[t] between the two.
    mask_before: int = 7
    mask_after: int = 7
    mask: float = 0.25
    valley: float = 0.25
    # Fading: level[t + fade_after] >= fade * level[t - 2]. This rejects the click of a sound that is cut off.
    fade_after: int = 4
    fade: float = 0.5
    # A slow rise begins before its peak, so the onset is moved back by backtrack * min(s[t - 3] / s[t], 1) frames.
    backtrack: float = 1.6
    # The least distance from the previous onset.
    gap: float = 3.0


OFFLINE = PeakRule()
# Live, there is no time to see whether a higher peak follows, so of two close peaks the later one is dropped.
ONLINE = PeakRule(after=2, jitter=3.0, mask_after=1, fade_after=2, valley=0.5, fade=0.6, backtrack=0.6, gap=4.5)
