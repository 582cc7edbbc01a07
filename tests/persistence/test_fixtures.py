import numpy as np
import pytest
from sklearn.base import BaseEstimator

import bregman_seg
from bregman_seg import load_model
from bregman_seg.chains.durations import Duration
from bregman_seg.persistence import FORMAT_VERSION
from tests.persistence import specimens
from tests.persistence.make_fixtures import SAVED, make_fixtures


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/*.model")), ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_file_of_every_format_version_still_gives_its_answers_and_learns(path):
    model = load_model(path)
    assert type(model).__name__ == path.stem
    with np.load(path.with_suffix(".npz")) as saved, np.load(path.with_name("inputs.npz")) as inputs:
        expected = dict(saved)
        X = inputs[str(expected.pop("input"))]
    found = specimens.answers(model, X)
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values, rtol=1e-3, atol=1e-4 * np.abs(values).max(), err_msg=name)
    if hasattr(model, "partial_fit"):
        assert model.partial_fit(X) is model


def test_every_public_estimator_has_a_file_in_the_present_format():
    classes = [each for name in bregman_seg.__all__ if isinstance(each := getattr(bregman_seg, name), type)]
    parts = (Duration, bregman_seg.Divergence)
    estimators = {cls.__name__ for cls in classes if issubclass(cls, BaseEstimator) and not issubclass(cls, parts)}
    assert {path.stem for path in SAVED.glob(f"version_{FORMAT_VERSION}/*.model")} == estimators | {"Pipeline"}


def test_existing_fixtures_are_not_replaced(tmp_path):
    with pytest.raises(SystemExit, match="--force"):
        make_fixtures(tmp_path)
    assert not list(tmp_path.iterdir())
