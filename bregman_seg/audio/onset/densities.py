"""The density of a frame of audio under each method, and how it is learned in batch and online."""

import math
from typing import NamedTuple

import numpy as np

import bregman_seg.audio.onset.ica as ica
from bregman_seg.audio.onset.excerpts import BATCH_FRAMES, draw_frames
from bregman_seg.audio.onset.frames import MODEL_HOP

METHODS = ("conditional", "ica", "pca", "energy")
FRAMES_PER_DIMENSION = 16  # fewer frames than this for each dimension cannot determine a full matrix
UPDATE_INTERVAL = 50  # hops between online steps
UPDATE_FRAMES = 400  # frames drawn for one online step
LEAST_STEP = 0.02
QUIET = 0.03  # frames below this share of the mean level count for less


class Density(NamedTuple):
    """A method and its unmixing matrices: of the whole frame, and for ``"ica"`` of its older part too."""

    method: str
    components: tuple[np.ndarray, ...]
    n_updates: int = 0

    @property
    def law(self) -> ica.SourceDensity:
        """The density of each source."""
        return ica.GaussianSource() if self.method in ("pca", "energy") else ica.StudentSource()


def parts(method: str, frames: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the parts of `frames` that `method` models: all (x), all but the last hop (x1), or that hop (x2)."""
    if method == "ica":
        return frames, frames[..., :-MODEL_HOP]
    return (frames,) if method == "conditional" else (frames[..., -MODEL_HOP:],)


def untrained(method: str, frame_length: int) -> Density:
    """Return the density that has seen no audio."""
    return Density(method, tuple(ica.cosines(len(part)) for part in parts(method, np.empty(frame_length))))


def _prepare(method: str, frames: np.ndarray, rng: np.random.RandomState) -> tuple[np.ndarray, ...]:
    if method == "conditional":  # this method predicts the level separately, so its basis is learned without it
        level = np.sqrt(np.mean(frames**2, axis=1, keepdims=True))
        frames = frames / (level + QUIET * level.mean())
    return parts(method, ica.dither(frames, rng))


def _scales_only(method: str, frames: np.ndarray) -> np.ndarray:
    if method == "energy":
        return np.eye(frames.shape[1]) / math.sqrt(np.mean(frames**2))
    return ica.scaled_cosines(frames)


def fit_density(method: str, frames: np.ndarray, max_iter: int, rng: np.random.RandomState) -> tuple[Density, int]:
    """Return the density that fits `frames`, of shape (n_frames, frame_length), and the iterations that it took."""
    if not len(frames):
        return untrained(method, frames.shape[1]), 1
    enough = len(frames) >= min(FRAMES_PER_DIMENSION * frames.shape[1], BATCH_FRAMES // 2)

    def fit(part: np.ndarray) -> tuple[np.ndarray, int]:
        if method == "energy" or not enough:
            return _scales_only(method, part), 1
        return (ica.whiten(part), 1) if method == "pca" else ica.fit_ica(part, max_iter)

    components, iterations = zip(*map(fit, _prepare(method, frames, rng)), strict=True)
    return Density(method, components, math.ceil(len(frames) / UPDATE_FRAMES)), max(iterations)


def update_density(density: Density, stretches: np.ndarray) -> Density:
    """Return `density` after one online step on `stretches`. The first step on any sound only sets the scales."""
    rng = np.random.RandomState(density.n_updates)
    frames = draw_frames(stretches, UPDATE_FRAMES, rng)
    if not len(frames):
        return density
    method, step = density.method, max(1 / (density.n_updates + 2), LEAST_STEP)
    components = tuple(
        ica.equivariant_step(old, part, density.law, step, spherical=method == "energy")
        if density.n_updates
        else _scales_only(method, part)
        for old, part in zip(density.components, _prepare(method, frames, rng), strict=True)
    )
    return Density(method, components, density.n_updates + 1)
