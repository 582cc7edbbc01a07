import numpy as np
import pytest

from bregman_seg import BregmanHMM, BregmanHSMM, BregmanMixture, OnlineHMM, OnlineHSMM, SegmentStart
from bregman_seg.chains.markov import MarkovSpec
from bregman_seg.learning.schedule import Schedule
from bregman_seg.models import settings
from tests.small_models import overlapping_frames, specification

X = overlapping_frames(30)


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (BregmanMixture, "transmat"),
        (BregmanMixture, "durations"),
        (BregmanHMM, "durations"),
        (OnlineHMM, "duration_shapes"),
        (BregmanHSMM, "mean"),
        (OnlineHSMM, "means_"),
    ],
)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_fixing_a_parameter_that_the_model_lacks_is_refused(model, name, method):
    with pytest.raises(ValueError, match=f"fixed must be one of .* got '{name}'"):
        getattr(model(fixed=["means", name]), method)(X)


def test_the_weights_of_a_mixture_are_its_start_probabilities():
    assert settings.read_fixed(["weights"], specification()) == {"startprob"}


def test_fixed_may_be_one_name_or_none():
    assert [settings.read_fixed(fixed, specification()) for fixed in ("means", None)] == [{"means"}, set()]


def test_a_mixture_has_no_algorithm_and_fixes_its_weights_by_their_name():
    with pytest.raises(TypeError, match="algorithm"):
        BregmanMixture(algorithm="block")
    assert BregmanMixture(weights_init=[0.1, 0.9], fixed="weights", tol=1).fit(X).weights_.tolist() == [0.1, 0.9]


def test_each_online_parameter_reaches_the_schedule():
    model = OnlineHMM(algorithm="smoothing", step_exponent=0.7, burn_in=3, memory=50, fixed=["means"])
    options = settings.read_online_options(vars(model), specification())
    assert options == (Schedule("smoothing", 0.7, 3, None, 50, {"means"}), None, None)


def test_auto_leaves_the_structure_open():
    spec = settings.read_specification(vars(BregmanHMM(background="auto", topology="auto")), MarkovSpec, 3, 0)
    assert (spec.chain.topology.open_choices, spec.background, spec.concentration) == (
        ("background", "topology"),
        None,
        None,
    )


def test_seeds_are_distinct_and_more_restarts_keep_the_first_ones():
    few, many = (settings.read_seeds(vars(BregmanHMM(n_init=n, random_state=1))) for n in (2, 5))
    assert few == many[:2]
    assert len(set(many)) == 5


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (BregmanHMM("auto", means_init=X[:2]), ValueError, "give the number"),
        (BregmanHMM(topology="left_to_right", transmat_init=np.full((2, 2), 0.5)), ValueError, "forbids"),
        (BregmanHMM(means_init=np.eye(2, 3)), ValueError, "means_init has 3 features, but X has 2"),
        (BregmanMixture(init="segments"), ValueError, "init must be one of"),
        (BregmanMixture(init=SegmentStart()), ValueError, "init must be one of"),
        (OnlineHMM(births="noise"), TypeError, "births must be"),
        (OnlineHMM(adaptation="shared"), TypeError, "adaptation must be"),
    ],
)
def test_parameters_that_do_not_go_together_are_refused(model, error, message):
    with pytest.raises(error, match=message):
        model.fit(X)
