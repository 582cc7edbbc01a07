import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bregman_seg import (
    STFT,
    BregmanHSMM,
    BregmanKMeans,
    Framewise,
    OnlineHMM,
    SpectralBirths,
    SpectrumNormalizer,
    StreamingPipeline,
)
from bregman_seg.pipeline.rows import run_to_end
from bregman_seg.pipeline.streaming import LONG_SAMPLES, ChainedStream
from tests.audio.sounds import tones

SAMPLES = tones([300, 1200, 2500, 1200, 300])[0]
LIVE = StreamingPipeline(
    [
        ("stft", STFT(256, 128)),
        ("skip", "passthrough"),
        ("unit", SpectrumNormalizer()),
        ("model", OnlineHMM(3, divergence="kl", births=SpectralBirths())),
    ]
)


def test_chunks_of_audio_give_labels_after_the_stated_latency():
    stream = clone(LIVE).stream(lag=8)
    assert (stream.latency, stream.hop) == (128 + 8 * 128, 128)
    parts = [stream.push(chunk) for chunk in np.split(SAMPLES, [stream.latency - 1, stream.latency])]
    assert [len(part) for part in parts[:2]] == [0, 1]
    assert_array_equal(np.concatenate([*parts, stream.flush()])[15::31], [0, 1, 2, 1, 0])


def test_partial_fit_keeps_the_labels_of_its_chunk():
    pipeline = clone(LIVE)
    labels = [pipeline.partial_fit(chunk).labels_ for chunk in np.array_split(SAMPLES, 200)]
    assert_array_equal(np.concatenate(labels), clone(LIVE).stream().push(SAMPLES))
    assert [len(part) for part in pipeline.partial_fit([SAMPLES[:128], SAMPLES[:256]]).labels_] == [2, 3]


def test_a_chunk_that_a_later_step_refuses_changes_no_earlier_one():
    pipeline = StreamingPipeline(
        [("unit", SpectrumNormalizer()), ("scale", Framewise(StandardScaler())), ("again", SpectrumNormalizer())]
    )
    stream = pipeline.stream()
    with pytest.raises(ValueError, match="Negative"):
        stream.push(np.random.default_rng(0).uniform(size=(40, 3)))
    assert not hasattr(pipeline[0], "level_")
    assert not hasattr(pipeline[1].estimator_, "mean_")


def learned(pipeline):
    return [pipeline["unit"].level_, pipeline["unit"].n_frames_seen_, *pipeline["model"].means_.ravel()]


def test_a_list_with_a_refused_sequence_changes_no_step_and_no_open_stream():
    pipeline, twin = (clone(LIVE).partial_fit(SAMPLES[:5000]) for _ in range(2))
    stream, twin_stream = pipeline.stream(), twin.stream()
    assert_array_equal(stream.push(SAMPLES[:3000]), twin_stream.push(SAMPLES[:3000]))
    with pytest.raises(ValueError, match="NaN"):
        pipeline.partial_fit([SAMPLES, np.full(999, np.nan)])
    assert learned(pipeline) == learned(twin)
    assert_array_equal(stream.push(SAMPLES[3000:]), twin_stream.push(SAMPLES[3000:]))
    assert_array_equal(pipeline.partial_fit(SAMPLES).labels_, twin.partial_fit(SAMPLES).labels_)
    assert learned(pipeline) == learned(twin)


def test_an_interrupted_long_chunk_changes_no_step(monkeypatch):
    pipeline, twin = (clone(LIVE).partial_fit(SAMPLES[:5000]) for _ in range(2))
    push = ChainedStream._push

    def interrupted(stream, chunk):
        push(stream, chunk)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(ChainedStream, "_push", interrupted)
        with pytest.raises(KeyboardInterrupt):
            pipeline.partial_fit(np.resize(SAMPLES, LONG_SAMPLES + 1))
    assert_array_equal(pipeline.partial_fit(SAMPLES).labels_, twin.partial_fit(SAMPLES).labels_)
    assert learned(pipeline) == learned(twin)


def test_a_plain_step_is_run_as_if_framewise():
    bare, wrapped = (
        run_to_end(StreamingPipeline([("stft", STFT(64)), ("scale", step)]).stream(), SAMPLES[:2000])
        for step in (StandardScaler(), Framewise(StandardScaler()))
    )
    assert_array_equal(bare, wrapped)


@pytest.mark.parametrize("routing", [False, True])
def test_a_list_of_recordings_goes_through_a_grid_search(routing):
    pipeline = make_pipeline(
        STFT(256), SpectrumNormalizer(), BregmanHSMM(divergence="kl", n_init=1, tol=1e-2, random_state=0)
    )
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(pipeline, {"bregmanhsmm__n_states": [1, 3]}, cv=2, error_score="raise")
        assert search.fit([SAMPLES, SAMPLES[::-1]]).best_params_ == {"bregmanhsmm__n_states": 3}


@pytest.mark.parametrize("method", ["fit", "fit_predict", "fit_transform"])
def test_every_kind_of_fit_ends_the_current_stream(method):
    used, fresh = clone(LIVE).partial_fit(SAMPLES[:3000]), clone(LIVE)
    for pipeline in (used, fresh):
        getattr(pipeline, method)(SAMPLES)
    assert_array_equal(used.labels_, fresh.labels_)
    assert_array_equal(used.partial_fit(SAMPLES).labels_, fresh.partial_fit(SAMPLES).labels_)


def test_a_step_after_a_model_gets_its_causal_probabilities():
    states = np.repeat([0, 1, 0, 1], 30)
    X = np.random.default_rng(0).normal(3 * states)[:, None]
    steps = [("model", BregmanHSMM(2, random_state=0)), ("names", Framewise(LogisticRegression()))]
    pipeline = StreamingPipeline(steps).fit(X, np.array(["off", "on"])[states])
    assert_array_equal(run_to_end(pipeline.stream(learn=False), X), pipeline[1].predict(pipeline[0].filter_proba(X)))
    with pytest.raises(TypeError, match="must be the last step"):
        pipeline.set_params(model=BregmanKMeans(2)).stream()


def test_a_stream_that_does_not_learn_keeps_its_parameters():
    X = np.arange(40.0)[:, None]
    scaler = Framewise(StandardScaler()).fit(X)
    stream, expected = scaler.stream(learn=False), scaler.transform(X)
    scaler.partial_fit(X + 100)
    assert_array_equal(stream.push(X), expected)
