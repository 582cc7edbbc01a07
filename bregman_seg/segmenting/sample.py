"""A bounded, even sample of the frames of recordings of any length, from which a model learns."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

EXCERPT_FRAMES = 512
SAMPLE_FRAMES = 1 << 15


def regroup(blocks: Iterable[np.ndarray], n_rows: int) -> Iterator[np.ndarray]:
    """Yield the rows of `blocks` in new arrays of `n_rows` each. The last may be shorter."""
    held: list[np.ndarray] = []
    n_missing = n_rows
    for block in blocks:
        while len(block) >= n_missing:
            yield np.concatenate([*held, block[:n_missing]])
            block, held, n_missing = block[n_missing:], [], n_rows
        if len(block):
            held.append(block)
            n_missing -= len(block)
    if held:
        yield np.concatenate(held)


class Excerpt(NamedTuple):
    """Consecutive frames of one recording."""

    recording: int
    first_frame: int
    frames: np.ndarray
    known: np.ndarray | None = None  # each frame's marked label, or -1; None if no frame is marked
    normalizer: Any = None  # the transformer that was calibrated to this recording, if there is one


class FrameSample:
    """Keeps evenly spaced excerpts out of any number, by dropping every other one when it exceeds `SAMPLE_FRAMES`.

    Excerpts with marks have a budget of their own, so that a few marks in a long recording are all kept.
    """

    def __init__(self) -> None:
        self.kept: dict[str, list[Excerpt]] = {"unmarked": [], "marked": []}
        self.n_seen = dict.fromkeys(self.kept, 0)
        self.stride = dict.fromkeys(self.kept, 1)

    def add(self, excerpt: Excerpt) -> None:
        """Offer the next excerpt."""
        kind = "unmarked" if excerpt.known is None else "marked"
        if self.n_seen[kind] % self.stride[kind] == 0:
            self.kept[kind].append(excerpt)
            if sum(len(kept.frames) for kept in self.kept[kind]) > SAMPLE_FRAMES:
                self.kept[kind] = self.kept[kind][::2]
                self.stride[kind] *= 2
        self.n_seen[kind] += 1

    @property
    def is_complete(self) -> bool:
        """Whether nothing was dropped."""
        return max(self.stride.values()) == 1

    @property
    def excerpts(self) -> list[Excerpt]:
        """The excerpts that were kept, in order."""
        return sorted(self.kept["unmarked"] + self.kept["marked"], key=lambda excerpt: excerpt[:2])

    def stretches(self) -> list[Excerpt]:
        """Return the excerpts, with those joined that follow each other directly in a recording."""
        # Within such a run, an excerpt's number in the recording and its place in the list go up together.
        groups = groupby(
            enumerate(self.excerpts),
            key=lambda item: (item[1].recording, item[1].first_frame // EXCERPT_FRAMES - item[0]),
        )
        return [_joined([excerpt for _, excerpt in group]) for _, group in groups]


def _joined(excerpts: list[Excerpt]) -> Excerpt:
    known = [np.full(len(part.frames), -1) if part.known is None else part.known for part in excerpts]
    return excerpts[0]._replace(frames=np.vstack([part.frames for part in excerpts]), known=np.concatenate(known))
