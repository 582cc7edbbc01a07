"""What every transformer promises: scikit-learn's conventions, and streams that ignore how they are cut."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from bregman_seg import STFT, DelayEmbedding, Framewise, SpectrumNormalizer, StreamingPipeline
from bregman_seg.pipeline.rows import join, run_to_end
from bregman_seg.pipeline.transformer import SequenceTransformer

ORDER = dict.fromkeys(
    ["check_methods_sample_order_invariance", "check_methods_subset_invariance"], "rows are in time order"
)
EXPECTED_FAILURES = {
    DelayEmbedding: ORDER,
    STFT: ORDER
    | dict.fromkeys(["check_fit1d", "check_fit2d_predict1d"], "a 1-D array is mono audio")
    | dict.fromkeys(
        ["check_transformer_general", "check_transformer_data_not_an_array", "check_transformers_unfitted_stateless"],
        "there is a row for each frame, and not for each sample",
    )
    | {"check_n_features_in_after_fitting": "columns are channels, of which any number will do"},
    StreamingPipeline: dict.fromkeys(
        ["check_estimators_overwrite_params", "check_dont_overwrite_parameters"],
        "scikit-learn's Pipeline fits its steps in place",
    ),
}


@parametrize_with_checks(
    [
        STFT(16),
        SpectrumNormalizer(),
        SpectrumNormalizer(power=0.5, activity=0.2),
        DelayEmbedding(),
        Framewise(StandardScaler()),
        Framewise(LogisticRegression()),
        StreamingPipeline([("unit", SpectrumNormalizer())]),
    ],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES.get(type(estimator), {}),
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


ROWS = np.random.default_rng(0).gamma(1, size=(700, 2)).astype(np.float32)
STREAMING = [
    STFT(32, 5),
    STFT(15, 40, center=False),
    STFT(64, 8, sr=8000, n_mels=9, power=2, log=True),
    SpectrumNormalizer(),
    SpectrumNormalizer(power=0.5, activity=0.2),
    DelayEmbedding(4),
    Framewise(StandardScaler(), update_interval=100),
    StreamingPipeline([("stft", STFT(32, 5)), ("unit", SpectrumNormalizer(activity=0.2)), ("past", DelayEmbedding())]),
]


@pytest.mark.parametrize("transformer", STREAMING, ids=repr)
@given(cuts=st.lists(st.integers(0, len(ROWS)), max_size=6).map(sorted))
def test_cuts_pickles_refusals_and_reused_buffers_change_nothing(transformer, cuts):
    stream, outputs = clone(transformer).stream(), []
    for chunk in np.split(ROWS.copy(), cuts):
        outputs.append(stream.push(chunk))
        chunk[:] = np.nan
        with pytest.raises(ValueError, match="infinity"):
            stream.push(np.full((3, 2), np.inf))
        stream = pickle.loads(pickle.dumps(stream))
    assert_array_equal(join([*outputs, stream.flush()]), run_to_end(clone(transformer).stream(), ROWS))


@pytest.mark.parametrize("transformer", STREAMING, ids=repr)
def test_transform_is_a_stream_that_does_not_learn(transformer):
    fitted = clone(transformer).fit(ROWS[:200])
    stream = fitted.stream(learn=False)
    streamed = join([*(stream.push(ROWS[row : row + 1]) for row in range(200, 500)), stream.flush()])
    assert_array_equal(streamed, clone(transformer).fit(ROWS[:200]).transform(ROWS[200:500]))


@pytest.mark.parametrize("transformer", STREAMING, ids=repr)
def test_partial_fit_continues_one_sequence(transformer):
    whole, pieces = clone(transformer).partial_fit(ROWS), clone(transformer)
    for chunk in np.split(ROWS, [1, 1, 333]):
        pieces.partial_fit(chunk)
    assert_array_equal(pieces.transform(ROWS), whole.transform(ROWS))


@pytest.mark.parametrize("transformer", STREAMING, ids=repr)
def test_a_list_with_a_refused_sequence_teaches_nothing(transformer):
    tried, untouched = (clone(transformer).partial_fit(ROWS[:200]) for _ in range(2))
    with pytest.raises(ValueError, match="infinity"):
        tried.partial_fit([9 * ROWS, np.full((3, 2), np.inf)])
    assert_array_equal(tried.partial_fit(ROWS).transform(ROWS), untouched.partial_fit(ROWS).transform(ROWS))


def test_each_sequence_of_a_list_comes_in_the_chosen_container():
    tables = [pd.DataFrame({"a": [1.0, 2.0]}, index=index) for index in ([7, 8], [3, 4])]
    transformer = DelayEmbedding(2).set_output(transform="pandas").fit(tables)
    results = SequenceTransformer.transform(transformer, tables)
    assert [result.index.tolist() for result in results] == [[7, 8], [3, 4]]
    assert list(results[0]) == ["a_delay0", "a_delay1"]
