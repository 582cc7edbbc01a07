"""The buffer that cuts a stream of samples into overlapping frames."""

from typing import Self

import numpy as np
from numpy.typing import DTypeLike


class Framer:
    """Hold samples until they complete a frame of `length` samples; frames start `hop` samples apart.

    The stream begins with `padding` zeros. It is held in `dtype`, by default that of the first samples. A push rebinds
    attributes and changes no array, so a `copy` from before is enough to undo it.
    """

    def __init__(self, length: int, hop: int, padding: int = 0, dtype: DTypeLike | None = None) -> None:
        self.length, self.hop, self.padding, self.dtype = length, hop, padding, dtype
        self.held = np.empty((0, 0), dtype)  # (n_channels, n_held): the latest samples, which later frames need
        self.n_samples = self.n_frames = 0

    def copy(self) -> Self:
        """Return a shallow copy. With `copy.copy`, this would be the slowest step of a small push."""
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__.copy()
        return twin

    def count(self, n_samples: int) -> int:
        """Return how many frames the next `n_samples` samples would complete."""
        return max((self.padding + self.n_samples + n_samples - self.length) // self.hop + 1 - self.n_frames, 0)

    def push(self, samples: np.ndarray) -> np.ndarray | None:
        """Take `samples`, of shape (n_samples, n_channels), and return None if they complete no frame.

        Otherwise return a signal of shape (n_channels, n), which starts with the first new frame and holds them all.
        """
        if not self.n_samples:
            self.dtype = self.dtype or samples.dtype
            self.held = np.zeros((samples.shape[1], self.padding), self.dtype)
        if samples.shape[1] != (n_channels := len(self.held)):
            raise ValueError(f"This chunk has {samples.shape[1]} channel(s), but the stream began with {n_channels}.")
        n_frames = self.count(len(samples))
        # If the hop is longer than a frame, the samples before the next frame are dropped.
        gap = max(self.n_frames * self.hop - self.padding - self.n_samples, 0)
        signal = np.concatenate([self.held, samples[gap:].T], axis=1, dtype=self.dtype)
        self.held = signal[:, n_frames * self.hop :].copy() if n_frames else signal
        self.n_samples += len(samples)
        self.n_frames += n_frames
        return np.ascontiguousarray(signal) if n_frames else None
