import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bregman_seg.pipeline.framewise import Framewise
from bregman_seg.pipeline.framewise_stream import FramewiseStream

RNG = np.random.default_rng(0)
TARGETS = [np.arange(length) // 5 % 2 for length in (30, 41, 52)]
SEQUENCES = [RNG.standard_normal((len(targets), 3)) + 9 * targets[:, None] for targets in TARGETS]
ROWS = np.vstack(SEQUENCES)


def test_a_list_is_fitted_as_its_stacked_frames():
    scaled = Framewise(StandardScaler()).fit_transform(SEQUENCES)
    assert [len(part) for part in scaled] == [30, 41, 52]
    assert_allclose(np.vstack(scaled), StandardScaler().fit_transform(ROWS))


@pytest.mark.parametrize("routing", [False, True])
def test_a_classifier_is_cross_validated_over_sequences(routing):
    pipeline = make_pipeline(Framewise(StandardScaler()), Framewise(LogisticRegression()))
    with config_context(enable_metadata_routing=routing):
        assert_array_equal(cross_val_score(pipeline, SEQUENCES, TARGETS, cv=3), 1)


def test_targets_must_match_each_sequence():
    with pytest.raises(ValueError, match="one target for each frame"):
        Framewise(LogisticRegression()).fit(SEQUENCES, TARGETS[::-1])


def test_dataframes_keep_their_columns():
    frames = [pd.DataFrame(sequence, columns=list("abc")) for sequence in SEQUENCES]
    scaled = Framewise(StandardScaler()).set_output(transform="pandas").fit_transform(frames)
    assert [list(frame.columns) for frame in scaled] == [list("abc")] * 3


def test_whole_sequences_are_learned_to_their_last_frame():
    assert_allclose(Framewise(StandardScaler()).partial_fit(SEQUENCES).estimator_.mean_, ROWS.mean(axis=0))


def test_a_cold_stream_doubles_its_batches_up_to_the_interval():
    stream, n_seen = FramewiseStream(scaler := StandardScaler(), learn=True, update_interval=4), set()
    for row in ROWS[:16]:
        stream.push([row])
        n_seen.add(int(scaler.n_samples_seen_))
    assert n_seen == {1, 3, 7, 11, 15}


def test_a_cold_decomposition_waits_for_enough_rows():
    stream = Framewise(IncrementalPCA(2)).stream()
    assert stream.latency == 1
    assert [len(stream.push(chunk)) for chunk in np.split(ROWS[:98], [1, 2])] == [0, 2, 96]
    assert len(stream.flush()) == 0


def test_an_estimator_that_cannot_learn_live_must_be_fitted_first():
    with pytest.raises(NotFittedError, match="fit it first"):
        Framewise(PCA(2)).stream()
    fitted = Framewise(PCA(2)).fit(ROWS)
    assert_allclose(fitted.stream().push(ROWS), fitted.transform(ROWS))


def test_a_classifier_learns_from_chunks_and_labels_a_stream():
    classifier = Framewise(SGDClassifier(random_state=0))
    for _ in range(5):
        classifier.partial_fit([sequence - 4.5 for sequence in SEQUENCES], TARGETS, classes=[0, 1])
    assert_array_equal(classifier.stream().push(SEQUENCES[0] - 4.5), TARGETS[0])


WEIGHTS = [np.arange(len(sequence), dtype=float) for sequence in SEQUENCES]
WEIGHTED_MEAN = np.average(ROWS, axis=0, weights=np.concatenate(WEIGHTS))


@pytest.mark.parametrize("method", ["fit", "fit_transform", "partial_fit"])
@pytest.mark.parametrize(("X", "weights"), [(SEQUENCES, WEIGHTS), (ROWS, np.concatenate(WEIGHTS))])
def test_weights_reach_the_estimator_without_routing(method, X, weights):
    getattr(scaler := Framewise(StandardScaler()), method)(X, sample_weight=weights)
    assert_allclose(scaler.estimator_.mean_, WEIGHTED_MEAN)


def test_metadata_goes_to_the_steps_that_ask_for_it():
    y, weights = np.concatenate(TARGETS), np.concatenate(WEIGHTS)
    with config_context(enable_metadata_routing=True):
        steps = (
            StandardScaler().set_fit_request(sample_weight="importance"),
            LogisticRegression(C=1e-4).set_fit_request(sample_weight=False).set_score_request(sample_weight=True),
        )
        ours = make_pipeline(*map(Framewise, steps)).fit(SEQUENCES, TARGETS, importance=WEIGHTS)
        theirs = make_pipeline(*steps).fit(ROWS, y, importance=weights)
        assert_allclose(ours[0].estimator_.mean_, WEIGHTED_MEAN)
        assert_allclose(ours[1].estimator_.coef_, theirs[1].coef_)
        score = ours.score(SEQUENCES, TARGETS, sample_weight=WEIGHTS)
        assert score == theirs.score(ROWS, y, sample_weight=weights) != ours.score(SEQUENCES, TARGETS)
        folds = cross_val_score(ours, SEQUENCES, TARGETS, cv=3, params={"importance": WEIGHTS}, error_score="raise")
        assert len(folds) == 3


def test_metadata_that_the_estimator_did_not_ask_for_is_refused():
    with config_context(enable_metadata_routing=True), pytest.raises(TypeError, match=r"importance.*not routed"):
        make_pipeline(Framewise(StandardScaler())).fit(SEQUENCES, importance=WEIGHTS)


def test_a_pipeline_scores_an_estimator_that_takes_no_weights():
    with config_context(enable_metadata_routing=True):
        assert make_pipeline(Framewise(PCA(2))).fit(SEQUENCES).score(SEQUENCES) == PCA(2).fit(ROWS).score(ROWS)


def test_a_stream_refuses_columns_in_another_order():
    table = pd.DataFrame(ROWS, columns=list("abc"))
    with pytest.raises(ValueError, match=r"expecting \['a', 'b', 'c'\]"):
        Framewise(StandardScaler()).fit(table).stream().push(table[list("cba")])
