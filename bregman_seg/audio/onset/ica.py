"""Densities of frames whose sources ``components @ frame`` are independent, and how they are learned."""

import math
import warnings

import numpy as np
from scipy.fft import dct

DITHER = 0.01  # the relative level of the noise that is added, so that whitening cannot blow up an empty band
OVERLOAD = 10.0  # a source whose median square is above this is rescaled at once
DAMPING = 1.5  # least curvature in a Newton step, since most pairs of sources are nearly Gaussian


class StudentSource:
    """Student's t with 3 degrees of freedom, under the method names that picard calls.

    ``log_lik`` is the negative log-density without the constant `log_normalizer`, and ``score_and_der`` gives its first
    and second derivatives.
    """

    log_normalizer = math.log(math.pi * math.sqrt(3) / 2)

    def log_lik(self, sources: np.ndarray) -> np.ndarray:
        return 2 * np.log(1 + sources * sources / 3)

    def score_and_der(self, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weight = 4 / (3 + sources * sources)
        return weight * sources, weight * (1.5 * weight - 1)


class GaussianSource:
    """The standard normal density, with the same methods."""

    log_normalizer = math.log(2 * math.pi) / 2

    def log_lik(self, sources: np.ndarray) -> np.ndarray:
        return sources * sources / 2

    def score_and_der(self, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return sources, np.ones_like(sources)


SourceDensity = StudentSource | GaussianSource


def log_constant(components: np.ndarray, law: SourceDensity) -> float:
    """Return the part of a frame's surprise that does not depend on the frame."""
    return len(components) * law.log_normalizer - np.linalg.slogdet(components)[1]


def cosines(n: int) -> np.ndarray:
    """Return `n` orthonormal cosines, one a row, from low to high."""
    return dct(np.eye(n), axis=0, norm="ortho")


def dither(frames: np.ndarray, rng: np.random.RandomState) -> np.ndarray:
    """Return `frames` with a little noise."""
    return frames + DITHER * math.sqrt(np.mean(frames**2)) * rng.standard_normal(frames.shape)


def scaled_cosines(frames: np.ndarray) -> np.ndarray:
    """Return cosines, scaled so that their sources have unit variance. This model needs very few `frames`."""
    basis = cosines(frames.shape[1])
    power = np.mean((frames @ basis.T) ** 2, axis=0)
    return basis / np.sqrt(power + DITHER**2 * power.mean())[:, None]


def whiten(frames: np.ndarray) -> np.ndarray:
    """Return the whitening matrix nearest to `scaled_cosines`, so that each source keeps to a narrow band."""
    start = scaled_cosines(frames)
    variances, axes = np.linalg.eigh(start @ (frames.T @ frames / len(frames)) @ start.T)
    return axes / np.sqrt(variances) @ axes.T @ start


def fit_ica(frames: np.ndarray, max_iter: int) -> tuple[np.ndarray, int]:
    """Return the maximum-likelihood components for Student's t sources, and the iterations that were run."""
    from picard import picard

    start = whiten(frames)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Picard did not converge")  # the user can tell from n_iter_
        _, rotation, _, last = picard(
            start @ frames.T,
            fun=StudentSource(),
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
    components: np.ndarray, frames: np.ndarray, law: SourceDensity, step: float, *, spherical: bool = False
) -> np.ndarray:
    """Return ``(I - step * H) @ components``, with ``H = mean(score(y) y') - I`` over the sources ``y`` of `frames`.

    This is the serial update of Cardoso and Laheld (Equivariant adaptive source separation, 1996). It follows the
    relative gradient of the likelihood, so it depends only on the sources, and not on how they were mixed. As in their
    normalised form, the step shrinks when ``H`` is large, here by enough that ``I - step * H`` is never singular. A
    `spherical` model changes only its scale.
    """
    sources = frames @ components.T
    # Loud sources are rescaled first, as normalised steps would take minutes to adapt to music after a quiet start.
    power = np.median(sources**2, axis=None if spherical else 0, keepdims=True)
    gains = np.where(power > OVERLOAD, 1 / np.sqrt(1 - step + step * power), 1)
    components, sources = components * gains.T, sources * gains
    identity = np.eye(len(components))
    gradient = law.score_and_der(sources)[0].T @ sources / len(frames) - identity
    if spherical:
        gradient = identity * np.trace(gradient) / len(identity)
    size = math.sqrt(np.linalg.norm(gradient.T @ gradient))  # no less than the largest singular value
    return components - step / (1 + 2 * step * size) * gradient @ components
