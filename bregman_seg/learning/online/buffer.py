"""The recent past of a stream, in bounded memory."""

import numpy as np

RECENT = 256  # frames that are kept for calibration and births


class StreamBuffer:
    """Rows up to `size` are filled. Those before `counted` are learned from, and before `labelled` have labels.

    `alarm` and `wait` belong to the search for new states: a frame that fits worse than `alarm` asks for one, which is
    due when `wait` more frames have come.
    """

    tables: tuple[str, ...] = ("frames",)  # the attributes that have a row for each frame

    def __init__(self, frames: np.ndarray, window: int = RECENT) -> None:
        self.frames, self.window = frames, window
        self.size = self.counted = self.labelled = len(frames)
        self.n_pushed = 0
        self.alarm = np.inf
        self.wait: int | None = None

    def write(self, X: np.ndarray) -> np.ndarray:
        """Put frames after the filled rows, and return them as they are kept."""
        if self.size + len(X) > len(self.frames):
            self._make_room(len(X))
        frames = self.frames[self.size : self.size + len(X)]
        frames[...] = X
        return frames

    def written(self, n_frames: int) -> slice:
        """Return the rows of the first frames that were written, and are not yet taken."""
        return slice(self.size, self.size + n_frames)

    def take(self, n_frames: int) -> None:
        """Add this many of the written frames to the filled rows."""
        self.size += n_frames
        self.n_pushed += n_frames

    def recent(self, n_frames: int | None = None) -> np.ndarray:
        """Return this many of the latest frames, and at most `window`."""
        return self.frames[max(self.size - min(n_frames or self.window, self.window), 0) : self.size]

    def _reach(self) -> int:
        """Return how many rows before the first unfinished one are still needed."""
        return 0

    def _make_room(self, n_frames: int) -> None:
        drop = max(min(min(self.counted, self.labelled) - self._reach(), self.size - self.window), 0)
        kept = self.size - drop
        capacity = max(len(self.frames), 1 << (2 * (kept + n_frames) - 1).bit_length())
        for name in self.tables:
            old = getattr(self, name)
            new = old if capacity == len(old) else np.zeros((capacity, *old.shape[1:]), old.dtype)
            new[:kept] = old[drop : self.size]
            setattr(self, name, new)
        self.size, self.counted, self.labelled = kept, self.counted - drop, self.labelled - drop
