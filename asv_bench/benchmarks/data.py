"""Seeded inputs, and the same starting point for us and for hmmlearn."""

from typing import Any, NamedTuple

import numpy as np
from hmmlearn import hmm

from bregman_seg import BregmanHMM
from bregman_seg.datasets import make_ostinato

N_TRIALS = 200


class Problem(NamedTuple):
    """Frames from a sticky chain, and parameters some way from the true ones."""

    divergence: str
    X: np.ndarray
    given: dict[str, Any]
    lengths: list[int] | None

    def ours(self, n_iter: int = 1, model: Any = BregmanHMM, **params: Any) -> Any:
        exact = {"prior_strength": 0, "reg_covar": 0, "max_iter": n_iter, "tol": 0}
        return model.from_parameters(**self.given | exact | params, divergence=self.divergence)

    def hmmlearn(self, n_iter: int = 1) -> Any:
        options = {"init_params": "", "n_iter": n_iter, "tol": -np.inf, "implementation": "scaling"}
        n_states, n_features = self.given["means"].shape
        if n_features > 1000:  # its scaled mode underflows
            options["implementation"] = "log"
        if self.divergence == "kl":
            model = hmm.MultinomialHMM(n_states, n_trials=N_TRIALS, **options)
            model.emissionprob_ = self.given["means"]
        elif self.divergence == "poisson":
            model = hmm.PoissonHMM(n_states, **options)
            model.lambdas_ = self.given["means"]
        else:
            model = hmm.GaussianHMM(n_states, self.divergence.removeprefix("gaussian_"), covars_prior=0, **options)
            model.means_, model.covars_ = self.given["means"], self.given["covariances"]
        model.startprob_, model.transmat_ = self.given["startprob"], self.given["transmat"]
        return model

    @property
    def peer_X(self) -> np.ndarray:
        return self.X if self.divergence.startswith("gaussian") else self.X.astype(int)


def make_problem(
    divergence: str, n_frames: int, n_features: int, n_states: int, dtype: str = "float64", length: int | None = None
) -> Problem:
    """Return frames whose states last 50 on average; with `length`, as sequences of that many."""
    rng = np.random.default_rng(0)
    states = np.repeat(rng.integers(n_states, size=n_frames), 1 + rng.negative_binomial(5, 5 / 54, n_frames))[:n_frames]
    given: dict[str, Any] = {"startprob": np.full(n_states, 1 / n_states)}
    given["transmat"] = 0.9 * np.eye(n_states) + 0.1 / n_states
    if divergence in ("kl", "poisson"):
        means = rng.dirichlet(np.ones(n_features), n_states)
        X = rng.multinomial(N_TRIALS, means[states])
        given["means"] = (means + 1 / n_features) / 2 * (1 if divergence == "kl" else N_TRIALS)
    else:
        means = rng.normal(scale=1.5, size=(n_states, n_features))
        X = rng.normal(means[states])
        given["means"] = rng.normal(means, 0.5)
        unit = np.eye(n_features) if divergence == "gaussian_full" else np.ones(n_features)
        given["covariances"] = np.repeat(unit[None], n_states, axis=0)
    return Problem(divergence, X.astype(dtype), given, None if length is None else [length] * (n_frames // length))


def make_audio(duration_seconds: float, sr: int) -> np.ndarray:
    """Return an ostinato of eight sounds, over fresh noise."""
    n_samples = round(duration_seconds * sr)
    noise = np.random.default_rng(0).standard_normal(n_samples, dtype=np.float32)
    return np.resize(make_ostinato(sr=sr, n_repeats=3).samples, n_samples) + 1e-3 * noise
