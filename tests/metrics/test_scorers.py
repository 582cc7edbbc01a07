import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
import soundfile
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline

import bregman_seg as bs
from bregman_seg import Segmentation, metrics
from bregman_seg.metrics.scorers import Scorer

SR = 8000


def tones(notes):
    """Half a second of each note, and the truth."""
    pitch = np.repeat(np.take([300, 700, 1500], notes), SR // 2)
    noise = np.random.default_rng(0).normal(0, 0.003, len(pitch))
    return 0.5 * np.sin(2 * np.pi * np.cumsum(pitch) / SR) + noise, Segmentation.from_frames(notes, hop_seconds=0.5)


AUDIO, TRUTH = map(
    list, zip(*map(tones, [[0, 1, 2, 0, 2, 1], [2, 0, 1, 2, 1, 0, 1], [1, 0, 2, 1, 0], [0, 2, 1, 0]]), strict=True)
)


def pipeline(model, **options):
    return make_pipeline(bs.STFT(256, sr=SR, **options), bs.SpectrumNormalizer(), model)


@pytest.fixture
def files(tmp_path):
    for number, (samples, truth) in enumerate(zip(AUDIO, TRUTH, strict=True)):
        soundfile.write(tmp_path / f"{number}.wav", samples, SR)
        bs.write_labels(truth, tmp_path / f"{number}.lab")
    return sorted(tmp_path.glob("*.wav")), sorted(tmp_path.glob("*.lab"))


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_tunes_a_users_pipeline_in_parallel(routing):
    grid = {"stft__n_fft": [256, 8192], "bregmanhsmm__divergence": ["kl", "squared_euclidean"]}
    scoring = {"ami": metrics.ami_scorer, "boundary": Scorer(metrics.boundary_f_measure, window=0.03)}
    search = GridSearchCV(pipeline(bs.BregmanHSMM(3, random_state=0)), grid, scoring=scoring, refit="ami", cv=2)
    with sklearn.config_context(enable_metadata_routing=routing):
        search.set_params(n_jobs=2, error_score="raise").fit(AUDIO, TRUTH)
    assert search.best_params_["stft__n_fft"] == 256
    assert search.best_score_ > 0.9
    assert search.cv_results_["mean_test_boundary"][search.best_index_] == 1


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_tunes_a_segmenter_on_files(files, routing):
    search = GridSearchCV(bs.Segmenter(random_state=0), {"n_states": [2, 3]}, scoring=metrics.accuracy_scorer, cv=2)
    with sklearn.config_context(enable_metadata_routing=routing):
        search.set_params(n_jobs=2, error_score="raise").fit(*files)
    assert search.best_params_ == {"n_states": 3}
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("center", [True, False])
def test_frames_get_their_times_from_the_stft(center):
    nested = make_pipeline(pipeline("passthrough", center=center), bs.Framewise(KMeans(3, random_state=0))).fit(AUDIO)
    assert Scorer(metrics.boundary_f_measure, window=0.008)(nested, AUDIO, TRUTH) == 1


def test_references_may_be_frame_labels_or_dated():
    labels = [np.repeat([0, 1, 0], 10), np.repeat([1, 0], 8)]
    frames = [5.0 * sequence[:, None] for sequence in labels]
    model = bs.Framewise(KMeans(2, random_state=0))
    assert cross_val_score(model, frames, labels, scoring=metrics.boundary_scorer, cv=2).tolist() == [1, 1]
    table = pd.DataFrame(frames[0], pd.date_range("2024", periods=30, freq="h"))
    assert metrics.accuracy_scorer(model.fit(table), table, Segmentation.from_frames(labels[0], table)) == 1
    with pytest.raises(ValueError, match="hop_seconds"):
        metrics.ami_scorer(model, frames, TRUTH[:2])
    with pytest.raises(ValueError, match="one reference for each"):
        metrics.ami_scorer(model, frames, labels[:1])


def test_the_live_score_is_of_what_was_said_at_the_time_and_changes_nothing():
    rng = np.random.default_rng(0)
    labels = np.repeat(rng.integers(2, size=30), 30)
    frames = 2.0 * labels[:, None] + rng.normal(size=(len(labels), 1))
    model = bs.OnlineHMM(2, random_state=0).fit(frames)
    before = pickle.dumps(model)
    cold = Scorer(live=True, cold_start=True)(model, frames, labels)
    assert cold == pytest.approx(metrics.ami(labels, model.labels_))
    assert metrics.live_scorer(model, frames, labels) < Scorer(live=True, lag=10)(model, frames, labels)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("cold_start", [False, True])
def test_live_systems_can_be_cross_validated(files, cold_start):
    options = {"scoring": Scorer(live=True, cold_start=cold_start), "cv": 2, "error_score": "raise"}
    assert cross_val_score(bs.Segmenter(3, online=True, random_state=0), *files, **options).min() > 0.6
    assert (
        cross_val_score(pipeline(bs.OnlineHMM(3, divergence="kl", random_state=0)), AUDIO, TRUTH, **options).min() > 0.6
    )


@pytest.mark.parametrize("live", [False, True])
def test_onset_detectors_are_scored(live):
    scorer = Scorer(metrics.onset_f_measure, live=live)
    assert scorer(bs.ICASurpriseOnset.fast(SR, online=live), AUDIO, [truth.intervals[:, 0] for truth in TRUTH]) > 0.9
