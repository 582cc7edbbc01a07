"""The stream of a `Segmenter`, for live audio and for recordings that are played as if they were live."""

from typing import Any

from bregman_seg.audio.analysis import RecordingSpectra
from bregman_seg.audio.design import latency_of
from bregman_seg.audio.recordings import AudioInput
from bregman_seg.parameters import check_integer
from bregman_seg.samples import check_samples
from bregman_seg.segmentation import Segmentation
from bregman_seg.segmenting.events import EventStream
from bregman_seg.segmenting.progress import Progress, Report, map_recordings
from bregman_seg.stream import Event


class SegmentStream(EventStream):
    """Takes samples at the rate `sr`. It delays labels as long as the segmenter allows, and `lag` frames more."""

    def __init__(self, segmenter: Any, sr: float, channel: int | None, learn: bool, lag: int) -> None:
        max_latency, framer = latency_of(segmenter), RecordingSpectra(segmenter.pipeline_[0], sr)
        if max_latency < framer.heard_at(0):
            raise ValueError(
                f"max_latency={max_latency:g} is shorter than this model's window of {framer.heard_at(0):g} s. "
                "Raise it, or fit a new model with online=True and this max_latency."
            )
        lag = int((max_latency * sr - framer.n_fft) // framer.hop) + check_integer(lag, "lag", 0)
        super().__init__(framer, segmenter.pipeline_[1:], segmenter.marked_names_, learn, lag)
        self.channel = channel

    def _push(self, chunk: Any) -> list[Event]:
        samples = check_samples(chunk, allow_empty=True)
        if self.channel is not None and len(samples):
            samples = samples[:, [check_integer(self.channel, "channel", 0, samples.shape[1] - 1)]]
        return super()._push(samples)


def replay(segmenter: Any, recordings: list[AudioInput], progress: Progress) -> list[Segmentation]:
    """Play each recording through a learning stream of the segmenter, and return the segments that it gave live."""

    def play(index: int, report: Report) -> Segmentation:
        with recordings[index].open(report) as audio:
            stream = SegmentStream(segmenter, audio.sr, channel=None, learn=True, lag=0)  # the reader picks the channel
            events = [event for block in audio.blocks for event in stream.push(block)]
        return Segmentation.from_events(events + stream.flush())

    return list(map_recordings(play, len(recordings), "Listening", progress))
