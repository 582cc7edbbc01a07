import numpy as np

from bregman_seg import BregmanHMM, Stream, StreamingPipeline
from bregman_seg.segmenting.events import EventStream

X = np.random.default_rng(0).normal(np.repeat([0, 20, 0], 10))[:, None]


class RowFramer(Stream):
    """Each row is a frame of one second."""

    seconds = 0

    def _push(self, chunk):
        self.seconds += len(chunk)
        return chunk

    def _flush(self):
        return X[:0]

    def starts(self, frames):
        return frames

    def heard_at(self, frame):
        return frame + 1


def test_any_framer_gives_events_that_tile_its_input_after_the_lag():
    pipeline = StreamingPipeline([("model", BregmanHMM(2, random_state=0))]).fit(X)
    stream = EventStream(RowFramer(), pipeline, ["low", "high"], learn=False, lag=2)
    events = [event for chunk in np.split(X, [0, 7, 11]) for event in stream.push(chunk)] + stream.flush()
    assert stream.latency == 3
    assert [event[:4] for event in events] == [
        ("start", 0, 3, "low"),
        ("end", 10, 13, "low"),
        ("start", 10, 13, "high"),
        ("end", 20, 23, "high"),
        ("start", 20, 23, "low"),
        ("end", 30, 30, "low"),
    ]
    assert np.allclose([event.strength for event in events], 1)
