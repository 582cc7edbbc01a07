"""The models against hmmlearn, scikit-learn and SciPy."""

import numpy as np
import pytest
from hmmlearn import hmm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.mixture import GaussianMixture

from bregman_seg import BregmanHMM, BregmanHSMM, BregmanMixture, Divergence, Geometric
from tests.reference import DIVERGENCES, make_frames

EXACT = {"prior_strength": 0, "reg_covar": 0, "tol": 0}
STICKY = 0.85 * np.eye(3) + 0.05
BANDED = np.array([[0.9, 0.1, 0], [0, 0.9, 0.1], [0, 0, 1]])


def pair(divergence, transmat, scale, n_iter=1):
    """Frames, and the same model here and in hmmlearn."""
    rng = np.random.default_rng(0)
    X, _ = make_frames(divergence, 900)
    startprob = np.eye(3)[0] if transmat is BANDED else np.array([0.2, 0.3, 0.5])
    means, covariances = (0.2 + np.eye(3, 6)) * rng.uniform(0.8, 1.2, (3, 6)), None
    options = {"init_params": "", "n_iter": n_iter, "tol": -np.inf}
    if divergence == "kl":
        X, means = X * scale**2, means / means.sum(axis=1, keepdims=True)
        theirs = hmm.MultinomialHMM(3, n_trials=60 * scale**2, **options)
        theirs.emissionprob_ = means
    elif divergence == "poisson":
        X, means = X * scale**2, 30 * means * scale**2
        theirs = hmm.PoissonHMM(3, **options)
        theirs.lambdas_ = means
    else:
        means = 5 * means
        covariances = rng.uniform(0.5, 2, (3, 6)) / scale**2
        if divergence == "gaussian_full":
            covariances = covariances[:, :, None] * np.eye(6) + 0.3 / scale**2
        theirs = hmm.GaussianHMM(3, divergence.removeprefix("gaussian_"), covars_prior=0, min_covar=0, **options)
        theirs.means_, theirs.covars_, theirs.n_features = means, covariances, 6
    theirs.startprob_, theirs.transmat_ = startprob, transmat
    given = {"startprob": startprob, "transmat": transmat, "means": means, "covariances": covariances}
    ours = BregmanHMM.from_parameters(**given, divergence=divergence, max_iter=n_iter, **EXACT)
    return X.astype(int) if covariances is None else X, ours, theirs


@pytest.mark.parametrize("divergence", ["gaussian_diag", "gaussian_full", "kl", "poisson"])
@pytest.mark.parametrize("transmat", [STICKY, BANDED], ids=["dense", "zeros"])
@pytest.mark.parametrize("scale", [1, 200], ids=["close", "1e6 nats apart"])
def test_inference_equals_hmmlearn(divergence, transmat, scale):
    X, ours, theirs = pair(divergence, transmat, scale)
    lengths = [500, 1, 399]
    assert_allclose(ours.score(X, lengths=lengths) * len(X), theirs.score(X, lengths), rtol=1e-9)
    assert_allclose(ours.predict_proba(X, lengths=lengths), theirs.predict_proba(X, lengths), atol=1e-8)
    assert_array_equal(ours.predict(X, lengths=lengths), theirs.predict(X, lengths))
    assert_allclose(ours.score_samples(X)[:50].sum(), theirs.score(X[:50]), rtol=1e-9)
    assert_allclose(ours.filter_proba(X)[49], theirs.predict_proba(X[:50])[-1], atol=1e-8)


@pytest.mark.parametrize("divergence", ["gaussian_diag", "gaussian_full", "kl", "poisson"])
@pytest.mark.parametrize("transmat", [STICKY, BANDED], ids=["dense", "zeros"])
def test_em_equals_hmmlearn(divergence, transmat):
    X, ours, theirs = pair(divergence, transmat, 1, n_iter=3)
    ours.fit([X[:500], X[500:]])
    theirs.fit(X, [500, 400])
    means = getattr(theirs, {"kl": "emissionprob_", "poisson": "lambdas_"}.get(divergence, "means_"))
    assert_allclose(ours.lower_bounds_ * len(X), list(theirs.monitor_.history), rtol=1e-10)
    assert_allclose(ours.means_, means, atol=1e-8)
    assert_allclose(ours.transmat_, theirs.transmat_, atol=1e-8)
    assert_allclose(ours.startprob_, theirs.startprob_, atol=1e-8)
    if divergence.startswith("gaussian"):
        assert_allclose(ours.covariances_, theirs._covars_, atol=1e-8)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", ["diag", "full"])
def test_mixtures_equal_scikit_learn(kind):
    X, _ = make_frames("gaussian_diag")
    unit = np.ones((3, 6)) if kind == "diag" else np.tile(np.eye(6), (3, 1, 1))
    shared = {"means_init": X[:60:20], "weights_init": [0.2, 0.3, 0.5], "reg_covar": 1e-3, "max_iter": 5, "tol": 0}
    theirs = GaussianMixture(3, covariance_type=kind, precisions_init=unit, **shared).fit(X)
    ours = BregmanMixture(3, divergence=f"gaussian_{kind}", covariances_init=unit, prior_strength=0, **shared).fit(X)
    for name in ("means_", "covariances_", "weights_", "lower_bound_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    for name in ("score_samples", "predict_proba", "predict", "aic", "bic"):
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), atol=1e-7)


@pytest.mark.parametrize(
    ("divergence", "concentration", "log_density"),
    [
        ("squared_euclidean", 0.125, lambda X, mean: stats.norm.logpdf(X, mean, 2)),
        ("bernoulli", "auto", stats.bernoulli.logpmf),
        ("poisson", "auto", stats.poisson.logpmf),
        ("itakura_saito", 3, lambda X, mean: -3 * (X / mean - np.log(X / mean) - 1)),
    ],
)
def test_one_state_scores_as_scipy_also_with_entries_missing(divergence, concentration, log_density):
    X, _ = make_frames(divergence, 50)
    params = {"means": X.mean(axis=0, keepdims=True) + 0.01, "divergence": divergence, "concentration": concentration}
    terms = log_density(X, params["means"])
    assert_allclose(BregmanMixture.from_parameters(**params).score_samples(X), terms.sum(axis=1))
    lost = np.random.default_rng(0).random(X.shape) < 0.3
    model = BregmanMixture.from_parameters(**params, allow_missing=True)
    assert_allclose(model.score_samples(np.where(lost, np.nan, X)), (terms * ~lost).sum(axis=1), atol=1e-12)


def test_tempered_kl_is_the_scaled_divergence():
    X = np.random.default_rng(0).random((20, 4))
    model = BregmanMixture.from_parameters(means=[[1, 2, 3, 4]], divergence="kl", concentration=7)
    assert_allclose(
        model.score_samples(X), -7 * special.rel_entr(X, X.sum(axis=1, keepdims=True) * model.means_).sum(axis=1)
    )


@pytest.mark.parametrize("divergence", DIVERGENCES)
def test_geometric_durations_give_a_markov_chain(divergence):
    X, _ = make_frames(divergence)
    markov = BregmanHMM(3, divergence=divergence, random_state=0).fit(X)
    stay = markov.transmat_.diagonal()
    semi = BregmanHSMM.from_parameters(
        startprob=markov.startprob_,
        transmat=(markov.transmat_ - np.diag(stay)) / (1 - stay[:, None]),
        means=markov.means_,
        covariances=getattr(markov, "covariances_", None),
        durations=[Geometric(1 - p) for p in stay],
        divergence=divergence,
        concentration=markov.concentration_,
    )
    for name in ("score_samples", "predict_proba", "filter_proba", "predict"):
        assert_allclose(getattr(semi, name)(X), getattr(markov, name)(X), atol=1e-9)


class Burg(Divergence):
    def generator(self, X):
        return -np.log(X).sum(axis=1)

    def gradient(self, X):
        return -1 / X

    def check_domain(self, X):
        if (X <= 0).any():
            raise ValueError("Burg needs positive values.")


def test_a_users_divergence_equals_the_built_in_one():
    X, _ = make_frames("itakura_saito")
    ours, theirs = (
        BregmanHSMM(3, divergence=each, random_state=0, max_iter=5, **EXACT).fit(X)
        for each in (Burg(), "itakura_saito")
    )
    assert_allclose(ours.means_, theirs.means_, rtol=1e-5)
    assert_allclose(ours.partial_fit(X).score(X), theirs.partial_fit(X).score(X), rtol=1e-5)
    with pytest.raises(ValueError, match="Burg needs"):
        ours.predict(-X)
