import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import adjusted_rand_score

from bregman_seg import BregmanHMM, BregmanHSMM, BregmanKMeans, BregmanMixture, OnlineHMM, OnlineHSMM
from bregman_seg.emissions.custom import PRIOR_FRAMES, CustomEmissions
from tests.emissions.toys import TRUTHS, Gamma, Normal, VonMises, draw

every_family = pytest.mark.parametrize("family", TRUTHS)
EXACT = {"prior_strength": 0, "reg_covar": 0, "tol": 1e-12, "max_iter": 500, "random_state": 0}


@every_family
@pytest.mark.parametrize(
    "model", [BregmanHMM(3), BregmanHSMM(3), BregmanHMM("auto"), BregmanHMM(3, init="random")], ids=repr
)
def test_a_batch_fit_finds_states_that_differ_only_in_a_parameter_that_is_no_mean(family, model):
    X, states = draw(family, 0)
    model.set_params(divergence=family(), random_state=0).fit(X)
    assert adjusted_rand_score(states, model.labels_) > 0.97


@every_family
@pytest.mark.parametrize(
    "model",
    [OnlineHMM(8), OnlineHSMM("auto"), OnlineHMM(3, algorithm="smoothing"), OnlineHMM(3, algorithm="incremental")],
    ids=repr,
)
def test_a_cold_stream_finds_them_too(family, model):
    X, states = draw(family, 1)
    model.set_params(divergence=family()).fit(X)
    assert model.n_states_ == 3
    assert adjusted_rand_score(states[1200:], model.labels_[1200:]) > 0.8


@every_family
def test_a_steady_stream_is_one_state(family):
    X, states = draw(family, 2, n_segments=300)
    assert OnlineHMM(8, divergence=family()).fit(X[states == 1]).n_states_ == 1


@pytest.mark.parametrize("model", [BregmanMixture, BregmanHMM, BregmanHSMM])
def test_a_normal_family_of_ones_own_is_the_built_in_one(model):
    X = np.hstack([draw(Normal, 0, 12)[0], np.random.default_rng(0).normal(size=(960, 1))])
    known = np.where(np.arange(len(X)) % 80 < 5, draw(Normal, 0, 12)[1], -1)
    own, ours = (model(3, divergence=each, **EXACT).fit(X, known_states=known) for each in (Normal(), "gaussian_diag"))
    assert_allclose(own.means_, ours.means_, atol=1e-3)
    assert_allclose(own.parameters_["deviations"] ** 2, ours.covariances_, rtol=1e-3)
    assert own.bic(X) == pytest.approx(ours.bic(X), rel=1e-3)


def test_one_state_has_scipys_most_likely_parameters_and_draws_from_them():
    X = np.random.default_rng(0).gamma(3, 2, (2000, 1))
    model = BregmanMixture(1, divergence=Gamma(), **EXACT).fit(X)
    shape, _, scale = stats.gamma.fit(X, floc=0)
    assert_allclose([model.parameters_["shapes"].item(), model.parameters_["scales"].item()], [shape, scale], rtol=1e-6)
    assert stats.kstest(model.sample(2000)[0][:, 0], stats.gamma(shape, scale=scale).cdf).pvalue > 0.01
    assert not hasattr(model, "means_")


@pytest.mark.parametrize("family", [Normal, Gamma])  # the M-step of VonMises is approximate
def test_em_never_lowers_the_objective_with_the_prior(family):
    model = BregmanHSMM(4, divergence=family(), prior_strength=5, max_iter=15, tol=0, random_state=0)
    assert np.diff(model.fit(draw(family, 0)[0]).lower_bounds_).min() > -1e-9


def test_cuts_and_pickling_change_nothing():
    X = draw(VonMises, 0, 8)[0].astype(np.float32)
    whole, cut = OnlineHMM(4, divergence=VonMises()).partial_fit(X), OnlineHMM(4, divergence=VonMises())
    labels = []
    for chunk in np.split(X, [1, 2, 7, 100, 101, 333]):
        cut = pickle.loads(pickle.dumps(cut.partial_fit(chunk)))
        labels.append(cut.labels_)
    assert_array_equal(np.concatenate(labels), whole.labels_)
    np.testing.assert_equal(cut.parameters_, whole.parameters_)


@pytest.mark.parametrize("model", [BregmanHMM(3, random_state=0), OnlineHMM(4)], ids=repr)
def test_missing_frames_and_a_constant_opening_are_taken(model):
    X, states = draw(Normal, 3)
    X[:12] = X[0]
    X[np.random.default_rng(0).random(len(X)) < 0.1] = np.nan
    model.set_params(divergence=Normal(), allow_missing=True).fit(X)
    assert adjusted_rand_score(states[1200:], model.labels_[1200:]) > 0.8


def test_a_column_that_seldom_varies_varies_in_the_prior():
    X = np.zeros((10 * PRIOR_FRAMES, 1))
    X[3] = 1
    assert CustomEmissions.calibrate(Normal(), X, sequential=True).center.min() > 0


def broken(**methods):
    return type("Broken", (Normal,), methods)()


@pytest.mark.parametrize(
    ("model", "fault"),
    [
        (BregmanHMM(divergence=Gamma()), "outside the domain of Gamma"),
        (BregmanHMM(divergence=broken(statistics=lambda _, X: X[:, 0])), r"statistics must have shape"),
        (BregmanHMM(divergence=broken(maximise=lambda _, averages: averages)), "maximise must return a dict"),
        (BregmanHMM(divergence=broken(log_densities=lambda _, X, **__: X[:, 0])), "log_densities must have shape"),
        (BregmanHMM(divergence=Normal()), "constant column"),
        (BregmanHMM(divergence=Normal(), means_init=np.eye(2)), "known_states"),
        (BregmanHMM(divergence=Normal(), fixed=["means"]), "Each of fixed"),
        (BregmanKMeans(divergence=Normal()), "only the probabilistic models"),
    ],
)
def test_a_mistake_is_named(model, fault):
    with pytest.raises(ValueError, match=fault):
        model.fit(np.column_stack([np.arange(-20.0, 20), np.zeros(40)]))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("divergence", [Normal(), "gaussian_diag"], ids=["own", "built in"])
def test_a_few_marks_name_states_that_differ_only_in_spread(divergence, seed):
    X, states = draw(Normal, seed, 12)
    known = np.where(np.arange(len(X)) % 80 < 5, states, -1)
    labels = BregmanHMM(3, divergence=divergence, random_state=0).fit_predict(X, known_states=known)
    assert np.mean(labels == states) > 0.98


@pytest.mark.parametrize("n_idle", [4, 8, 100])
def test_a_stream_waits_for_a_column_that_starts_idle(n_idle):
    X, states = draw(Normal, 0)
    X = np.hstack([X, np.random.default_rng(0).normal(size=X.shape)])
    X[:n_idle, 1] = 0
    labels = OnlineHMM(6, divergence=Normal()).fit_predict(X)
    assert adjusted_rand_score(states[1200:], labels[1200:]) > 0.8


def test_a_column_that_never_varies_is_named_in_a_stream_too():
    X = draw(Normal, 0)[0]
    with pytest.raises(ValueError, match="constant column"):
        OnlineHMM(3, divergence=Normal()).fit(np.hstack([X, 0 * X]))


class Picky(Normal):
    def log_densities(self, X, **parameters):
        if (X > 100).any():
            raise ArithmeticError
        return super().log_densities(X, **parameters)


@pytest.mark.parametrize("opened", [False, True])
def test_an_error_of_the_users_in_the_middle_of_a_chunk_changes_nothing(opened):
    X, model = draw(Normal, 0, 10)[0], OnlineHMM(3, divergence=Picky())
    push = model.stream().push if opened else model.partial_fit
    push(X[:50])
    with pytest.raises(ArithmeticError):
        push(np.vstack([X[50:], [[1000]]]))
    push(X[50:])
    np.testing.assert_equal(model.parameters_, OnlineHMM(3, divergence=Picky()).partial_fit(X).parameters_)


def test_a_warm_fit_takes_up_another_instance_of_the_family():
    class Floored(Normal):
        def __init__(self, floor):
            self.floor = floor

        def maximise(self, averages):
            found = super().maximise(averages)
            return found | {"deviations": np.maximum(found["deviations"], self.floor)}

    X = draw(Normal, 0, 10)[0]
    model = BregmanHMM(3, divergence=Floored(0), warm_start=True, random_state=0).fit(X)
    assert model.set_params(divergence=Floored(2)).fit(X).parameters_["deviations"].min() == 2


class Shifted(Gamma):
    """Its domain begins at 10, so that a stand-in for a missing entry lies outside it."""

    def statistics(self, X):
        return super().statistics(X - 10)

    def log_densities(self, X, **parameters):
        return super().log_densities(X - 10, **parameters)


@pytest.mark.parametrize("gap", [slice(1), slice(3), slice(8), slice(300), slice(100, 500)], ids=str)
@pytest.mark.parametrize("divergence", [Shifted(), "gaussian_diag", "squared_euclidean", "gaussian_full"], ids=str)
def test_no_state_is_spent_on_missing_frames(divergence, gap):
    states = np.arange(2000) // 200 % 2
    X = np.random.default_rng(0).normal(100 + 20 * states)[:, None]
    X[gap] = np.nan
    model = OnlineHMM(5, divergence=divergence, allow_missing=True).fit(X)
    assert model.n_states_ == 2
    assert adjusted_rand_score(states[1000:], model.labels_[1000:]) > 0.95


@pytest.mark.parametrize("model", [BregmanHMM(3, random_state=0), OnlineHMM(8)], ids=repr)
@pytest.mark.parametrize("distance", [8, 1000])
@pytest.mark.parametrize("n_features", [1, 10])
def test_the_prior_neither_widens_nor_multiplies_states_that_lie_far_apart(model, distance, n_features):
    states = np.arange(2400) // 200 % 3
    X = np.random.default_rng(0).normal(distance * states[:, None], size=(2400, n_features))
    model.set_params(divergence=Normal()).fit(X)
    assert model.n_states_ == 3
    assert_allclose(model.parameters_["deviations"][:3], 1, rtol=0.15)


def test_a_state_that_has_long_been_absent_keeps_its_label():
    levels = np.repeat([0, 10, 0, 20, 10], [100, 30, 3000, 100, 100])
    labels = OnlineHMM(5, divergence=Normal()).fit_predict(np.random.default_rng(0).normal(levels)[:, None])
    assert labels[[50, 125, 3000, 3200, 3300]].tolist() == [0, 1, 0, 2, 1]
