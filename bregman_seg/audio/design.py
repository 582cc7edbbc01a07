"""The pipeline that a `Segmenter`'s parameters ask for."""

from typing import Any

from bregman_seg.audio.analysis import FRAMES_PER_SEGMENT, design_stft
from bregman_seg.audio.births import USUAL_CONCENTRATION, SpectralBirths
from bregman_seg.chains.durations import NegativeBinomial
from bregman_seg.features import SpectrumNormalizer
from bregman_seg.learning.batch.segments.start import SegmentStart
from bregman_seg.models import BregmanHSMM, OnlineHSMM
from bregman_seg.models.settings import is_auto
from bregman_seg.parameters import check_flag, check_number
from bregman_seg.pipeline import StreamingPipeline

ACTIVITY = 0.2
STEADIEST = 0.0125  # the least divergence of nearby frames that is believed, or a steady tone would be cut up
QUICKEST = 25  # max_latency is at least typical_duration over this
LIVE_FRAMES = 4  # the fewest hops in max_latency


def latency_of(segmenter: Any) -> float:
    """Return the seconds within which a live label must be final."""
    name = "typical_duration" if segmenter.max_latency is None else "max_latency"
    return check_number(getattr(segmenter, name), name, 0, 1e6, above=True)


def design_pipeline(segmenter: Any, sr: float, *, cold: bool) -> StreamingPipeline:
    """Return the unfitted pipeline. A `cold` one is to learn from a stream, and not from whole recordings."""
    typical = check_number(segmenter.typical_duration, "typical_duration", 0, 1e6, above=True)
    hop_seconds, latency = typical / FRAMES_PER_SEGMENT, latency_of(segmenter)
    if check_flag(segmenter.online, "online") or cold:
        if latency < typical / QUICKEST:
            raise ValueError(
                f"max_latency={latency:g} is too short to tell sounds of typical_duration={typical:g} apart; the least "
                f"is {typical / QUICKEST:g} s. Raise the one or lower the other."
            )
        hop_seconds = min(hop_seconds, latency / LIVE_FRAMES)
    stft = design_stft(sr, hop_seconds, segmenter.fmin, segmenter.fmax)
    n_frames = typical / hop_seconds
    shared: dict[str, Any] = {
        name: getattr(segmenter, name) for name in ("n_states", "n_substates", "background", "topology", "random_state")
    } | {"divergence": "kl", "duration": NegativeBinomial(4, mean=n_frames)}
    model: Any
    if cold:
        # The first seconds of a stream are a poor guide to the concentration.
        concentration = USUAL_CONCENTRATION * FRAMES_PER_SEGMENT / n_frames
        model = OnlineHSMM(
            concentration=concentration,
            max_duration=round(2 * n_frames),
            step_exponent=1.0,
            update_interval=FRAMES_PER_SEGMENT,
            prior_strength=1.0,
            births=SpectralBirths(),
            fixed=("durations",),
            **shared,
        )
    else:
        # A start from whole segments is better than what more EM makes of it. Any other start needs the iterations.
        from_segments = is_auto(segmenter.topology) or str(segmenter.topology) in ("full", "cyclic")
        model = BregmanHSMM(
            init=SegmentStart(least_spread=STEADIEST),
            n_init=segmenter.n_init,
            max_iter=1 if from_segments else 20,
            tol=0,
            fixed=("duration_shapes", "startprob"),
            n_jobs=segmenter.n_jobs,
            **shared,
        )
    normalizer = SpectrumNormalizer(power=0.5, activity=ACTIVITY)
    return StreamingPipeline([("stft", stft), ("normalizer", normalizer), ("model", model)])
