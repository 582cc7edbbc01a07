"""Densities of frames whose sources ``components @ frame`` are independent, and how they are learned."""

import math
import warnings
from typing import Protocol

import numpy as np
from scipy.fft import dct

DITHER = 0.01  # noise, relative to the frames, that keeps an empty band from being magnified without bound
OVERLOAD = 10.0  # a source whose median square is above this is rescaled at once
DAMPING = 1.5  # least curvature in a Newton step, since most pairs of sources are nearly Gaussian


class Law(Protocol):
    """The density of one source, with the method names that picard calls."""

    log_normalizer: float

    def log_lik(self, sources: np.ndarray) -> np.ndarray:
        """Return minus the log-density, less `log_normalizer`."""

    def score_and_der(self, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the first and second derivatives of `log_lik`."""


class Student:
    """Student's t with 3 degrees of freedom."""

    log_normalizer = math.log(math.pi * math.sqrt(3) / 2)

    def log_lik(self, sources: np.ndarray) -> np.ndarray:
        return 2 * np.log(1 + sources * sources / 3)

    def score_and_der(self, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weight = 4 / (3 + sources * sources)
        return weight * sources, weight * (1.5 * weight - 1)


class Gaussian:
    """The standard normal law."""

    log_normalizer = math.log(2 * math.pi) / 2

    def log_lik(self, sources: np.ndarray) -> np.ndarray:
        return sources * sources / 2

    def score_and_der(self, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return sources, np.ones_like(sources)


def log_constant(components: np.ndarray, law: Law) -> float:
    """Return the part of a frame's surprise that does not depend on the frame."""
    return len(components) * law.log_normalizer - np.linalg.slogdet(components)[1]


def cosines(n: int) -> np.ndarray:
    """Return `n` orthonormal cosines, one a row, from low to high."""
    return dct(np.eye(n), axis=0, norm="ortho")


def dither(frames: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Return `frames` with a little noise."""
    return frames + DITHER * math.sqrt(np.mean(frames**2)) * rng.standard_normal(frames.shape)


def scaled_cosines(frames: np.ndarray) -> np.ndarray:
    """Return the cosines whose sources have unit variance: a model that needs very few `frames`."""
    basis = cosines(frames.shape[1])
    power = np.mean((frames @ basis.T) ** 2, axis=0)
    return basis / np.sqrt(power + DITHER**2 * power.mean())[:, None]


def whiten(frames: np.ndarray) -> np.ndarray:
    """Return the whitening matrix nearest to `scaled_cosines`, so that each source keeps to a narrow band."""
    start = scaled_cosines(frames)
    variances, axes = np.linalg.eigh(start @ (frames.T @ frames / len(frames)) @ start.T)
    return axes / np.sqrt(variances) @ axes.T @ start


def fit_ica(frames: np.ndarray, max_iter: int) -> tuple[np.ndarray, int]:
    """Return the maximum-likelihood components for `Student` sources, and the iterations that were run."""
    from picard import picard

    start = whiten(frames)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Picard did not converge")  # n_iter_ says so
        _, rotation, _, last = picard(
            start @ frames.T,
            fun=Student(),
            ortho=False,
            whiten=False,
            centering=False,
            w_init=np.eye(len(start)),
            max_iter=max_iter,
            tol=1e-3,
            lambda_min=DAMPING,
            check_fun=False,
            return_n_iter=True,
        )
    return rotation @ start, last + 1


def equivariant_step(
    components: np.ndarray, frames: np.ndarray, law: Law, step: float, *, spherical: bool = False
) -> np.ndarray:
    """Return ``(I - step * H) @ components``, with ``H = mean(score(y) y') - I`` over the sources ``y`` of `frames`.

    This is Cardoso and Laheld's serial update along the relative gradient of the likelihood: its course depends on
    the sources alone, not on how they were mixed. As in their normalised form, the step shrinks when ``H`` is large,
    here enough that the factor is never singular. A `spherical` model changes only its scale.
    """
    sources = frames @ components.T
    # Normalised steps would take minutes to catch up with music that follows a quiet start.
    power = np.median(sources**2, axis=None if spherical else 0, keepdims=True)
    gains = np.where(power > OVERLOAD, 1 / np.sqrt(1 - step + step * power), 1)
    components, sources = components * gains.T, sources * gains
    identity = np.eye(len(components))
    gradient = law.score_and_der(sources)[0].T @ sources / len(frames) - identity
    if spherical:
        gradient = identity * np.trace(gradient) / len(identity)
    size = math.sqrt(np.linalg.norm(gradient.T @ gradient))  # no less than the largest singular value
    return components - step / (1 + 2 * step * size) * gradient @ components
