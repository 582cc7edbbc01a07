import pickle

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal, stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from bregman_seg import DelayEmbedding, StreamingPipeline
from bregman_seg.audio.onset.excerpts import AudioExcerpt, whole_stretches
from bregman_seg.audio.onset.surprise import ICASurprise

from .signals import SR, STARTS, cut, noise, notes

MUSIC = notes() + 0.003 * noise(3.7)
SMALL = {"frame_length": 96, "max_iter": 3, "random_state": 0}
SETTINGS = [
    {"basis": "fourier", "lookahead_seconds": 0.3},
    {},
    {"method": "ica"},
    {"method": "pca"},
    {"method": "energy"},
]


@pytest.fixture(scope="module", params=SETTINGS, ids=str)
def fitted(request):
    return ICASurprise(SR, **SMALL, **request.param).fit(MUSIC)


def test_surprise_rises_most_at_the_notes(fitted):
    surprise = fitted.transform(MUSIC)[:, 0]
    times = fitted.frame_times(len(surprise))
    assert len(surprise) == 370
    for start in STARTS:
        near = np.flatnonzero(abs(times - start) < 0.15)
        assert abs(times[near[np.diff(surprise, prepend=0)[near].argmax()]] - start) < 0.02


def test_the_papers_surprise_is_a_difference_of_log_densities():
    model = ICASurprise(SR, method="ica", **SMALL).fit(MUSIC)
    frames = whole_stretches(AudioExcerpt(MUSIC[:, None], SR), 96)[:, 0, -96:]

    def log_density(x, components):
        return stats.t(3).logpdf(x @ components.T).sum(axis=1) + np.linalg.slogdet(components)[1]

    expected = log_density(frames[:, :-80], model.past_components_) - log_density(frames, model.components_)
    assert_allclose(model.transform(MUSIC)[:, 0], expected, atol=1e-6)
    assert_allclose(model.components_ @ model.mixing_, np.eye(96), atol=1e-8)


@pytest.mark.parametrize("setting", SETTINGS, ids=str)
def test_the_score_of_white_noise_is_near_minus_its_entropy(setting):
    train, test = 0.01 * noise(10, sr=8000), 0.01 * noise(5, sr=8000, seed=1)
    loss = -stats.norm(0, 0.01).entropy() - ICASurprise(8000, **SMALL, **setting).fit(train).score(test)
    assert -0.02 < loss < (0.03 if setting.get("method") in ("pca", "energy") else 0.25)


def test_scores_rank_models_as_the_paper_does():
    rng = np.random.default_rng(0)
    train, test = signal.lfilter([1], [1, -1.6, 0.9], rng.standard_t(2.5, (2, 60000)))
    scores = [
        ICASurprise(8000, method=method, frame_length=128, random_state=0).fit(train).score(test)
        for method in ("energy", "pca", "ica")
    ]
    assert scores == sorted(scores)


@pytest.mark.parametrize("method", ["conditional", "ica", "pca", "energy"])
def test_online_learning_nears_batch_even_after_a_quiet_start(method):
    online = ICASurprise(SR, method=method, **SMALL).partial_fit(1e-4 * noise(0.6))
    before, batch = online.score(MUSIC), clone(online).fit(MUSIC).score(MUSIC)
    after = online.partial_fit(np.tile(MUSIC, 8)).score(MUSIC)
    assert after - before > 0.6 * (batch - before) > 0


@given(points=st.lists(st.floats(0, 1), max_size=6), learn=st.booleans())
def test_cutting_and_pickling_a_stream_change_nothing(fitted, points, learn):
    audio = np.c_[MUSIC, MUSIC[::-1]][: SR + 777]
    whole, parts = (pickle.loads(pickle.dumps(fitted)).stream(learn=learn) for _ in range(2))
    rows = []
    for chunk in cut(audio, points):
        rows.append(parts.push(chunk))
        parts = pickle.loads(pickle.dumps(parts))
    rows = np.concatenate([*rows, parts.flush()])
    assert_array_equal(rows, np.concatenate([whole.push(audio), whole.flush()]))
    assert_array_equal(parts.model.components_, whole.model.components_)
    if not learn:
        assert_array_equal(rows, fitted.transform(audio))


def test_a_refused_or_empty_chunk_changes_nothing():
    model, other = ICASurprise(SR, **SMALL), ICASurprise(SR, **SMALL)
    with pytest.raises(NotFittedError):
        model.partial_fit(np.empty(0)).transform(MUSIC)
    model.partial_fit(MUSIC[:5000])
    for chunk, message in (np.r_[MUSIC, np.nan], "NaN"), (np.r_[MUSIC, 1e35], "limit"), (np.ones((9, 2)), "channel"):
        with pytest.raises(ValueError, match=message):
            model.partial_fit(chunk)
    assert_array_equal(model.partial_fit(MUSIC[5000:]).components_, other.partial_fit(MUSIC).components_)


def test_a_file_gives_what_its_samples_give(fitted, tmp_path):
    soundfile.write(path := tmp_path / "notes.wav", MUSIC, SR, subtype="FLOAT")
    assert_array_equal(fitted.transform(path), fitted.transform(MUSIC.astype(np.float32)))


@pytest.mark.parametrize("audio", [np.zeros(SR), np.full(SR, 0.5), np.ones(1), 1e-12 * MUSIC, 1e12 * MUSIC])
def test_hard_audio_gives_finite_surprise(fitted, audio):
    for model in fitted, clone(fitted).fit(audio), clone(fitted).partial_fit(audio):
        assert np.isfinite(model.transform(audio)).all()
        assert np.isfinite(model.score(audio))


def test_no_sample_rate_is_assumed():
    model = ICASurprise(**SMALL).fit(MUSIC)
    assert model.transform(MUSIC).shape == (len(MUSIC) // 80, 1)
    with pytest.raises(ValueError, match="sample rate"):
        model.frame_times(3)


def test_it_is_a_step_of_a_streaming_pipeline():
    pipeline = StreamingPipeline([("surprise", ICASurprise(SR, basis="fourier")), ("delays", DelayEmbedding(5))])
    stream = pipeline.fit(MUSIC).stream(learn=False)
    assert_array_equal(
        np.concatenate([*map(stream.push, cut(MUSIC, [0.3, 0.6])), stream.flush()]), pipeline.transform(MUSIC)
    )
