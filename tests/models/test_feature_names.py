"""An estimator never warns about the names of the DataFrame that it was fitted to, however that reaches it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from bregman_seg import BregmanChangeDetector, BregmanHMM, StickyKMeans, StreamingPipeline

ROWS = np.random.default_rng(0).normal(size=(200, 2)) + np.repeat([0, 9], 100)[:, None]
TABLE = pd.DataFrame(ROWS, columns=["a", "b"])
pytestmark = [
    pytest.mark.filterwarnings("error:.*feature names"),
    pytest.mark.parametrize("model", [BregmanChangeDetector(), BregmanHMM(2), StickyKMeans(2)], ids=repr),
]


def finds_the_change(labels):
    return labels[50] != labels[150]


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
@pytest.mark.parametrize("given", [TABLE, [TABLE], [lambda: TABLE]], ids=["table", "list", "function"])
def test_given_directly(model, first, given):
    fitted = getattr(clone(model), first)(given)
    assert fitted.feature_names_in_.tolist() == ["a", "b"]
    assert finds_the_change(fitted.predict(TABLE))
    assert finds_the_change(np.ravel(fitted.predict(given)))
    assert finds_the_change(np.ravel(fitted.partial_fit(given).labels_))


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_given_by_the_step_before(model, first):
    scaler = StandardScaler(with_mean=False, with_std=False).set_output(transform="pandas")
    steps = [("scaler", scaler), ("model", clone(model))]
    pipeline = getattr(StreamingPipeline(steps), first)(TABLE)
    assert pipeline[-1].feature_names_in_.tolist() == ["a", "b"]
    assert finds_the_change(pipeline.predict(TABLE))
    assert finds_the_change(pipeline.stream(learn=False).push(TABLE))
