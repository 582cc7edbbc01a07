import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn import config_context
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from bregman_seg import datasets
from bregman_seg.audio.segmenter import Segmenter
from bregman_seg.metrics import ami, ami_scorer
from bregman_seg.recipes import segment
from tests.audio.sounds import SR, assert_same, heartbeat, tones

SAMPLES, TRUTH = tones([220, 330, 0, 550, 330, 220, 550, 0, 220, 330])
BOTH = pytest.mark.parametrize("online", [False, True])
EXPECTED_FAILURES = (
    dict.fromkeys(["check_fit1d", "check_fit2d_predict1d"], "a 1-D array is mono audio")
    | dict.fromkeys(
        ["check_n_features_in_after_fitting", "check_estimators_partial_fit_n_features"],
        "columns are channels, of which any number will do",
    )
    | dict.fromkeys(
        ["check_methods_sample_order_invariance", "check_methods_subset_invariance"], "rows are samples in time order"
    )
    | dict.fromkeys(
        ["check_estimators_pickle", "check_fit_idempotent"],
        "audio gives a Segmentation, and not a number for each sample",
    )
)


@parametrize_with_checks([Segmenter(2, sr=200)], expected_failed_checks=lambda _: EXPECTED_FAILURES)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@BOTH
@pytest.mark.parametrize("n_states", [4, "auto", 9])
def test_tones_are_found_and_tile_the_recording(online, n_states):
    found = segment(SAMPLES, SR, n_states=n_states, online=online)
    assert_same(found, TRUTH)
    assert (found.intervals[0, 0], found.intervals[-1, 1]) == (0, len(SAMPLES) / SR)
    assert np.array_equal(found.intervals[1:, 0], found.intervals[:-1, 1])
    assert found.confidences.min() > 0.9


@BOTH
@pytest.mark.parametrize("changed", [SAMPLES * 1e-8, SAMPLES * 1e8, np.c_[SAMPLES, -SAMPLES]])
def test_gain_and_opposed_channels_change_nothing(online, changed):
    assert_same(segment(changed, SR, online=online), segment(SAMPLES, SR, online=online), 0)


@BOTH
def test_one_channel_can_be_chosen(online):
    assert_same(segment(np.c_[SAMPLES[::-1], SAMPLES], SR, channel=1, online=online), TRUTH)


@BOTH
@pytest.mark.parametrize("n_states", [3, "auto"])
@pytest.mark.parametrize(
    "samples",
    [np.zeros(8 * SR), tones([443], 8, 0)[0], tones([0], 8)[0], SAMPLES[:1], SAMPLES[:300], SAMPLES[:1500]],
    ids=["silence", "tone", "noise", "one sample", "less than a frame", "five frames"],
)
def test_a_steady_or_tiny_recording_is_one_segment(online, n_states, samples):
    assert list(segment(samples, SR, n_states=n_states, online=online)) == [(0, len(samples) / SR, 0)]


@BOTH
def test_the_background_is_the_silence(online):
    segmenter = Segmenter(sr=SR, online=online)
    assert segmenter.fit_predict(SAMPLES).labels[2] == segmenter.background_label_
    assert segmenter.fit(tones([220, 330, 220, 550])[0]).background_label_ is None


def test_events_that_change_as_they_go_get_one_label_each():
    song = datasets.make_bird_song()
    assert_same(segment(song.samples, song.sr, n_states=6, typical_duration=0.1), song.segmentation, 0.02)


@pytest.mark.parametrize("topology", ["auto", "cyclic"])
def test_pauses_that_sound_alike_are_told_apart_by_their_order(topology):
    samples, truth = heartbeat()
    assert_same(segment(samples, 2000, n_states=4, typical_duration=0.15, topology=topology), truth)


def test_clear_sounds_in_a_fixed_order_do_not_fix_the_order():
    segmenter = Segmenter(3, sr=SR).fit(tones([220, 330, 550] * 10)[0])
    samples, truth = tones([550, 330, 220, 330, 550, 220])
    assert_same(segmenter.predict(samples), truth)


def test_a_forced_background_separates_all_others():
    segmenter = Segmenter(4, sr=SR, background=True)
    labels = segmenter.fit_predict(SAMPLES).labels
    assert ((labels[1:] == segmenter.background_label_) != (labels[:-1] == segmenter.background_label_)).all()


def test_substates_share_a_label():
    segmenter = Segmenter(4, sr=SR, n_substates=3, background=False)
    assert_same(segmenter.fit_predict(SAMPLES), TRUTH)
    assert len(segmenter.pipeline_[-1].means_) == 12


def test_the_pipeline_alone_gives_the_same_labels():
    segmenter = Segmenter(sr=SR).fit(SAMPLES)
    frames = segmenter.pipeline_.predict(SAMPLES)
    times = segmenter.pipeline_[0].frame_times(len(frames))
    assert np.array_equal(segmenter.predict(SAMPLES).labels_at(times), frames)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_label_means_the_same_in_files_of_any_rate_and_gain(tmp_path, n_jobs):
    orders = {8000: [220, 0, 330, 550], 11025: [550, 330, 0, 220], 16000: [330, 550, 220, 0]}
    for gain, (sr, order) in zip([1, 0.01, 3], orders.items(), strict=True):
        soundfile.write(tmp_path / f"{sr}.wav", gain * tones(order, sr=sr)[0], sr, "FLOAT")
    found = Segmenter(n_jobs=n_jobs).fit_predict([tmp_path / f"{sr}.wav" for sr in orders])
    assert [one.labels.tolist() for one in found] == [[0, 1, 2, 3], [3, 2, 1, 0], [2, 3, 0, 1]]


def test_one_narrow_file_among_wide_ones_is_named(tmp_path):
    for sr in (4000, 16000):
        soundfile.write(tmp_path / f"{sr}.wav", tones([220], sr=sr)[0], sr)
    with pytest.warns(UserWarning, match=r"4000\.wav .* nothing above 2000 Hz"):
        Segmenter().fit(sorted(tmp_path.iterdir()))


def test_a_fitted_model_labels_clips_and_other_rates():
    segmenter = Segmenter(sr=SR)
    labels = segmenter.fit_predict(SAMPLES).labels
    assert segmenter.predict(np.zeros(SR)).labels.tolist() == [labels[2]]
    assert segmenter.predict(tones([330])[0]).labels.tolist() == [labels[1]]
    faint = 1e-3 * tones(TRUTH.labels, sr=44100)[0]
    assert np.array_equal(segmenter.set_params(sr=44100).predict(faint).labels, labels)


def test_a_grid_search_finds_the_number_of_sounds():
    for scoring in (None, ami_scorer):
        search = GridSearchCV(Segmenter(sr=SR), {"n_states": [2, 4]}, scoring=scoring, cv=2, refit=False)
        assert search.fit([SAMPLES, SAMPLES], [TRUTH, TRUTH]).best_params_ == {"n_states": 4}


@BOTH
def test_an_interrupted_fit_changes_nothing(online):
    def interrupt(description, fraction):
        raise KeyboardInterrupt

    segmenter = Segmenter(sr=SR, online=online).fit(SAMPLES)
    before = segmenter.predict(SAMPLES)
    with pytest.raises(KeyboardInterrupt):
        segmenter.fit(SAMPLES[:SR], progress=interrupt)
    assert segmenter.predict(SAMPLES) == before
    assert ami(TRUTH, before) > 0.85


@BOTH
@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"sr": None}, "sample rate"),
        ({"sr": -1}, "sr"),
        ({"n_states": 0}, "n_states"),
        ({"n_states": 100_000}, "limit"),
        ({"typical_duration": 0}, "typical_duration"),
        ({"typical_duration": 1e-4}, "typical_duration"),
        ({"typical_duration": 1e5}, "typical_duration"),
        ({"max_latency": -1}, "max_latency"),
        ({"fmin": 5000}, "fmin"),
        ({"fmin": 500, "fmax": 400}, "fmax"),
        ({"channel": 1}, "channel"),
        ({"background": "yes"}, "background"),
        ({"topology": "ring"}, "topology"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_a_bad_parameter_is_named(online, params, message):
    segmenter = Segmenter(**{"sr": SR, "online": online} | params)
    with pytest.raises((ValueError, TypeError), match=message):
        segmenter.fit(SAMPLES)
    with pytest.raises(NotFittedError):
        segmenter.predict(SAMPLES)


def test_one_wild_sample_changes_little():
    samples = SAMPLES.copy()
    samples[10_000] = 1e6
    assert segment(samples, SR).labels.tolist() == segment(SAMPLES, SR).labels.tolist()


def test_scikit_learns_choice_of_container_changes_nothing():
    expected = segment(SAMPLES, SR)
    with config_context(transform_output="pandas"):
        assert_same(segment(SAMPLES, SR), expected)


def test_the_limit_on_states_holds_where_the_audio_chooses_the_labels():
    with pytest.raises(ValueError, match="past the limit of 2,000"):
        segment(SAMPLES, SR, n_substates=1000)


@pytest.mark.parametrize("column", [np.array, lambda paths: pd.Series(paths, index=[7, 3])])
def test_a_column_of_paths_is_a_list_of_recordings(column, tmp_path):
    soundfile.write(path := str(tmp_path / "tones.wav"), SAMPLES, SR)
    assert segment(column([path, path])) == segment([path, path])


def test_one_call_takes_marks():
    assert set(segment(SAMPLES, SR, known_states=TRUTH).labels) == set(TRUTH.labels)


def test_a_pipeline_can_score_it_with_routing_on():
    pipeline = make_pipeline(Segmenter(sr=SR)).fit(SAMPLES)
    with config_context(enable_metadata_routing=True):
        assert pipeline.score(SAMPLES) == pipeline[0].score(SAMPLES)


def test_another_sample_rate_starts_a_new_recording():
    faster = tones([220, 330], sr=2 * SR)[0]
    changed, reset = (Segmenter(sr=SR, online=True).partial_fit(SAMPLES).set_params(sr=2 * SR) for _ in range(2))
    assert changed.partial_fit(faster).events_ == reset.reset_stream().partial_fit(faster).events_ != []
