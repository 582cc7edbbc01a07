"""The estimators on features, beside hmmlearn, scikit-learn and ruptures."""

from functools import partial
from typing import Any

import numpy as np
import ruptures
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.mixture import GaussianMixture

import bregman_seg as bs

from .data import make_problem
from .timing import Case, per_iteration, seconds

Times = tuple[float, float]


def em_iteration(*size: Any, **options: Any) -> Times:
    problem = make_problem(*size, **options)
    X, peer_X, lengths = problem.X, problem.peer_X, problem.lengths
    slow = X.size * len(problem.given["means"]) > 2e7  # the peer then takes seconds an iteration
    return (
        per_iteration(lambda n: problem.ours(n).fit(X, lengths=lengths)),
        per_iteration(lambda n: problem.hmmlearn(n).fit(peer_X, lengths), 2 if slow else 20),
    )


def inference(method: str, *size: Any, **options: Any) -> Times:
    problem = make_problem(*size, **options)
    ours, peer = getattr(problem.ours(), method), getattr(problem.hmmlearn(), method)
    return seconds(partial(ours, problem.X, lengths=problem.lengths)), seconds(
        partial(peer, problem.peer_X, problem.lengths)
    )


def sampling() -> Times:
    problem = make_problem("gaussian_diag", 10, 5, 4)
    peer = problem.hmmlearn()
    peer.n_features = 5
    return seconds(partial(problem.ours().sample, 10_000)), seconds(partial(peer.sample, 10_000))


def semi_markov(law: Any) -> Times:
    problem = make_problem("gaussian_diag", 20_000, 13, 10)
    options = {"model": bs.BregmanHSMM, "durations": law, "transmat": None}
    return (
        per_iteration(lambda n: problem.ours(n, **options).fit(problem.X)),
        per_iteration(lambda n: problem.hmmlearn(n).fit(problem.X)),
    )


def mixture(kind: str, *size: Any) -> Times:
    _, X, given, _ = make_problem(f"gaussian_{kind}", *size)
    start = {"means_init": given["means"], "weights_init": given["startprob"], "tol": 0}
    ours = partial(bs.BregmanMixture, size[2], divergence=f"gaussian_{kind}", covariances_init=given["covariances"])
    peer = partial(GaussianMixture, size[2], covariance_type=kind, precisions_init=given["covariances"])
    return tuple(per_iteration(lambda n, make=make: make(max_iter=n, **start).fit(X)) for make in (ours, peer))


def kmeans(*size: Any) -> Times:
    X = make_problem("gaussian_diag", *size).X
    start = {"init": X[np.random.default_rng(1).choice(len(X), size[2], replace=False)], "n_init": 1, "tol": 0}
    peers = [KMeans(size[2], algorithm=algorithm, **start) for algorithm in ("lloyd", "elkan")]
    return seconds(partial(bs.BregmanKMeans(size[2], **start).fit, X)), min(
        seconds(partial(peer.fit, X)) for peer in peers
    )


def change_points(labelled: bool) -> Times:
    """The peer is offline and is told its penalty. To label its segments, it clusters their means."""
    X = make_problem("gaussian_diag", 20_000, 13, 10).X

    def peer() -> None:
        ends = ruptures.KernelCPD("linear").fit_predict(X, pen=100)
        if labelled:
            KMeans(10, n_init=4, random_state=0).fit([part.mean(axis=0) for part in np.split(X, ends[:-1])])

    ours = bs.StickyKMeans(10, random_state=0) if labelled else bs.BregmanChangeDetector()
    return seconds(partial(ours.fit, X)), seconds(peer)


def one_row(make: Any) -> Times:
    X = make_problem("kl", 3000, 513, 10).X / 200
    models = make().partial_fit(X[:2000]), MiniBatchKMeans(10, n_init=1, random_state=0).partial_fit(X[:2000])
    rows = [row[None] for row in X[2000:]]
    return tuple(seconds(lambda model=model: [model.partial_fit(row) for row in rows]) / len(rows) for model in models)


def online_pass(online: Any, batch: Any) -> Times:
    problem = make_problem("kl", 20_000, 513, 10)
    X = problem.X / 200
    fit = partial(batch, 10, divergence="kl", means_init=problem.given["means"], tol=0)
    return seconds(lambda: online(10, divergence="kl").fit(X)), per_iteration(lambda n: fit(max_iter=n).fit(X))


def two_workers(n_init: int, n_sequences: int) -> Times:
    sequences = np.split(make_problem("gaussian_diag", 200_000, 20, 20).X, n_sequences)
    make = partial(bs.BregmanHMM, 20, divergence="gaussian_diag", n_init=n_init, max_iter=20, tol=0, random_state=0)
    return tuple(seconds(lambda n_jobs=n_jobs: make(n_jobs=n_jobs).fit(sequences)) for n_jobs in (2, 1))


def _named(size: tuple) -> str:
    shape = " × ".join(f"{n:,}" for n in size if isinstance(n, int))
    return ", ".join([shape, *(word for word in size if isinstance(word, str))])


CASES: dict[str, Case] = {}
for size, em_target, viterbi_target in [
    (("kl", 20_000, 513, 10), 100, 2),
    (("gaussian_diag", 200_000, 5, 4), 10, 6),
    (("gaussian_diag", 50_000, 20, 20), 10, 6),
    (("gaussian_diag", 20_000, 13, 100), 12, 6),
    (("gaussian_full", 50_000, 5, 6), 10, 6),
    (("gaussian_diag", 50_000, 20, 20, "float32"), 2, 2),
    (("gaussian_diag", 100_000, 1, 3), 2, 2),
    (("gaussian_diag", 3000, 2049, 17), 2, 2),
    (("gaussian_full", 10_000, 64, 5), 2, 2),
    (("poisson", 20_000, 30, 8), 2, 2),
    (("gaussian_diag", 300, 2, 3), 2, 2),
]:
    CASES[f"EM iteration, {_named(size)}"] = Case("hmmlearn", em_target, partial(em_iteration, *size))
    CASES[f"Viterbi, {_named(size)}"] = Case("hmmlearn", viterbi_target, partial(inference, "predict", *size))
USUAL = ("gaussian_diag", 200_000, 5, 4)
CASES |= {
    "EM iteration, 5,000 sequences of 40 × 5 × 4": Case("hmmlearn", 2, partial(em_iteration, *USUAL, length=40)),
    "Viterbi, 5,000 sequences of 40 × 5 × 4": Case("hmmlearn", 2, partial(inference, "predict", *USUAL, length=40)),
    "predict_proba, 200,000 × 5 × 4": Case("hmmlearn", 2, partial(inference, "predict_proba", *USUAL)),
    "score, 200,000 × 5 × 4": Case("hmmlearn", 2, partial(inference, "score", *USUAL)),
    "sample, 10,000 × 5 × 4": Case("hmmlearn", 2, sampling),
    "semi-Markov iteration, 20,000 × 13 × 10, negative binomial": Case(
        "hmmlearn's plain HMM", 2, partial(semi_markov, bs.NegativeBinomial(mean=50))
    ),
    "semi-Markov iteration, 20,000 × 13 × 10, any up to 200": Case(
        "hmmlearn's plain HMM", 1 / 1.5, partial(semi_markov, bs.Empirical(np.ones(200)))
    ),
}
for kind, size in [
    ("diag", (50_000, 20, 20)),
    ("full", (50_000, 5, 6)),
    ("full", (10_000, 64, 5, "float32")),
    ("diag", (300, 2, 3)),
]:
    CASES[f"mixture iteration, {_named((*size, kind))}"] = Case(
        "GaussianMixture", 3 if size[0] == 50_000 else 2, partial(mixture, kind, *size)
    )
for size in [(100_000, 64, 20), (20_000, 513, 10), (100_000, 64, 20, "float32"), (300, 2, 3)]:
    CASES[f"k-means fit, {_named(size)}"] = Case("KMeans, the faster kind", 2, partial(kmeans, *size))
CASES["StickyKMeans fit, 20,000 × 13 × 10"] = Case("ruptures and KMeans", 2, partial(change_points, True))
CASES["BregmanChangeDetector fit, 20,000 × 13"] = Case("ruptures, offline", 2, partial(change_points, False))
for model in (bs.OnlineHMM, bs.OnlineHSMM, bs.BregmanMixture, bs.BregmanKMeans):
    CASES[f"one-row partial_fit, 513 × 10, {model.__name__}"] = Case(
        "MiniBatchKMeans", 10, partial(one_row, partial(model, 10, divergence="kl"))
    )
for online, batch in ((bs.OnlineHMM, bs.BregmanHMM), (bs.OnlineHSMM, bs.BregmanHSMM)):
    CASES[f"cold online pass, 20,000 × 513 × 10, {online.__name__}"] = Case(
        "our batch iteration", 1 / 4, partial(online_pass, online, batch)
    )
CASES["n_jobs=2, 4 restarts"] = Case("our n_jobs=1", 1.7, partial(two_workers, 4, 1))
CASES["n_jobs=2, 100 sequences"] = Case("our n_jobs=1", 1.7, partial(two_workers, 1, 100))
