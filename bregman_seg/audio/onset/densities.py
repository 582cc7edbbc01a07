"""Which frames each method models, and its parameters after batch or online learning."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bregman_seg.audio.onset.frames import CONTEXT, MODEL_HOP, OnsetFramer, make_resampler
from bregman_seg.audio.onset.ica import (
    Gaussian,
    Law,
    Student,
    cosines,
    dither,
    equivariant_step,
    fit_ica,
    scaled_cosines,
    whiten,
)
from bregman_seg.audio.onset.reading import Excerpt

METHODS = ("conditional", "ica", "pca", "energy")
BATCH_FRAMES = 6000
FRAMES_PER_DIMENSION = 16  # fewer cannot determine a full matrix
UPDATE_INTERVAL = 50  # hops between online steps
UPDATE_FRAMES = 400
LEAST_STEP = 0.02
QUIET = 0.03  # frames below this share of the mean level count for less


class Density(NamedTuple):
    """A method and its unmixing matrices: of the whole frame, and for ``"ica"`` of its older part too."""

    method: str
    components: tuple[np.ndarray, ...]
    n_updates: int = 0

    @property
    def law(self) -> Law:
        """The density of each source."""
        return Gaussian() if self.method in ("pca", "energy") else Student()


def parts(method: str, frames: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return what `method` has a density for: the paper's x and x1, or x2 alone, or x alone."""
    if method == "ica":
        return frames, frames[..., :-MODEL_HOP]
    return (frames,) if method == "conditional" else (frames[..., -MODEL_HOP:],)


def untrained(method: str, frame_length: int) -> Density:
    """Return the density that has seen no audio."""
    return Density(method, tuple(cosines(len(part)) for part in parts(method, np.empty(frame_length))))


def draw_frames(stretches: np.ndarray, n_frames: int, rng: np.random.RandomState) -> np.ndarray:
    """Return up to `n_frames` different frames, at any offset, from those of `stretches` that are not silent."""
    stretches = stretches.reshape(-1, stretches.shape[-1])
    sounding = np.flatnonzero(stretches.any(axis=1))
    rows, offsets = np.divmod(rng.permutation(len(sounding) * MODEL_HOP)[:n_frames], MODEL_HOP)
    frames = sliding_window_view(stretches, stretches.shape[1] - MODEL_HOP, axis=1)[sounding[rows], offsets + 1]
    return frames[frames.any(axis=1)]


def whole_stretches(excerpt: Excerpt, frame_length: int) -> np.ndarray:
    """Return what a `Resampler` makes of all the frames of `excerpt`."""
    resampler = make_resampler(excerpt.sr, frame_length)
    framer = OnsetFramer(resampler.framing)
    signal = framer.push(excerpt.samples)
    return resampler(framer.flush() if signal is None else signal)[CONTEXT:]  # type: ignore[arg-type]


def draw_from_excerpts(excerpts: list[Excerpt], frame_length: int, rng: np.random.RandomState) -> np.ndarray:
    """Return about `BATCH_FRAMES` frames, from each of `excerpts` in proportion to its duration."""
    durations = np.array([len(samples) / sr for samples, sr in excerpts])
    counts = np.ceil(BATCH_FRAMES * durations / durations.sum()).astype(int)
    return np.concatenate(
        [draw_frames(whole_stretches(each, frame_length), n, rng) for each, n in zip(excerpts, counts, strict=True)]
    )


def _prepare(method: str, frames: np.ndarray, rng: np.random.RandomState) -> tuple[np.ndarray, ...]:
    if method == "conditional":  # it predicts the level from the past, so its basis need not
        level = np.sqrt(np.mean(frames**2, axis=1, keepdims=True))
        frames = frames / (level + QUIET * level.mean())
    return parts(method, dither(frames, rng))


def _rough(method: str, frames: np.ndarray) -> np.ndarray:
    return np.eye(frames.shape[1]) / math.sqrt(np.mean(frames**2)) if method == "energy" else scaled_cosines(frames)


def fit_density(method: str, frames: np.ndarray, max_iter: int, rng: np.random.RandomState) -> tuple[Density, int]:
    """Return the density that fits `frames`, of shape (n_frames, frame_length), and the iterations that it took."""
    if not len(frames):
        return untrained(method, frames.shape[1]), 1
    enough = len(frames) >= min(FRAMES_PER_DIMENSION * frames.shape[1], BATCH_FRAMES // 2)

    def fit(part: np.ndarray) -> tuple[np.ndarray, int]:
        if method == "energy" or not enough:
            return _rough(method, part), 1
        return (whiten(part), 1) if method == "pca" else fit_ica(part, max_iter)

    components, iterations = zip(*map(fit, _prepare(method, frames, rng)), strict=True)
    return Density(method, components, math.ceil(len(frames) / UPDATE_FRAMES)), max(iterations)


def update_density(density: Density, stretches: np.ndarray) -> Density:
    """Return `density` after one online step on `stretches`; the first that are not silent set its scales."""
    rng = np.random.RandomState(density.n_updates)
    frames = draw_frames(stretches, UPDATE_FRAMES, rng)
    if not len(frames):
        return density
    method, step = density.method, max(1 / (density.n_updates + 2), LEAST_STEP)
    components = tuple(
        equivariant_step(old, part, density.law, step, spherical=method == "energy")
        if density.n_updates
        else _rough(method, part)
        for old, part in zip(density.components, _prepare(method, frames, rng), strict=True)
    )
    return Density(method, components, density.n_updates + 1)
