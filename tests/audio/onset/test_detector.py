import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import mir_eval
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from bregman_seg import datasets, detect_onsets
from bregman_seg.audio.onset.detector import ICASurpriseOnset

from .signals import SR, STARTS, cut, noise, notes

MUSIC = notes() + 0.003 * noise(3.7)
SMALL = {"frame_length": 128, "max_iter": 3, "random_state": 0}
SETTINGS = {
    "default": ICASurpriseOnset(SR, **SMALL),
    "live": ICASurpriseOnset(SR, online=True, **SMALL),
    "fast": ICASurpriseOnset.fast(SR),
    "fast and live": ICASurpriseOnset.fast(SR, online=True),
    "paper": ICASurpriseOnset.from_paper(SR, **SMALL),
}


@pytest.fixture(scope="module", params=SETTINGS.values(), ids=SETTINGS)
def fitted(request):
    return clone(request.param).fit(np.tile(MUSIC, 2))


def events_of(stream, chunks):
    return [event for chunk in chunks for event in stream.push(chunk)] + stream.flush()


def test_one_pass_gives_what_each_method_gives(fitted):
    found = fitted.detect(MUSIC)
    assert_array_equal(found.times, fitted.predict(MUSIC))
    assert_array_equal(found.strengths, fitted.predict_strength(MUSIC))
    assert_array_equal(found.surprise[:, None], fitted.transform(MUSIC))
    assert_array_equal(found.surprise_times, fitted.frame_times(len(found.surprise)))
    assert fitted.score(MUSIC, STARTS) == mir_eval.onset.f_measure(STARTS, found.times)[0] > 0.8


def test_a_model_reads_other_recordings_at_other_rates(fitted, tmp_path):
    soundfile.write(path := tmp_path / "notes.wav", notes(44100) + 0.005 * noise(3.7, sr=44100, seed=1), 44100)
    assert fitted.score([path, MUSIC], [STARTS, STARTS]) > 0.8


def test_a_frozen_stream_gives_predict_within_its_latency(fitted):
    stream = fitted.stream(learn=False)
    events = events_of(stream, np.array_split(MUSIC, 50))
    assert_array_equal([event.time for event in events], fitted.predict(MUSIC))
    assert_array_equal([event.strength for event in events], fitted.predict_strength(MUSIC))
    assert all(0 <= event.emitted_at - event.time <= stream.latency for event in events)


@pytest.mark.parametrize("sr", [8000, 22050, 44100])
@pytest.mark.parametrize("learned", [False, True])
def test_live_onsets_come_when_they_say_and_within_50_ms(sr, learned):
    audio = notes(sr, attack=0.03)
    detector = ICASurpriseOnset(sr, online=True, **SMALL).fit(audio) if learned else ICASurpriseOnset.fast(sr, True)
    stream, delays = detector.stream(), []
    for start in range(0, len(audio), 64):
        for event in stream.push(audio[start : start + 64]):
            assert start < round(event.emitted_at * sr) <= start + 64
            delays.append(event.emitted_at - event.time)
    assert len(delays) == len(STARTS)
    assert max(delays) <= stream.latency <= 0.05


@given(points=st.lists(st.floats(0, 1), max_size=5), learn=st.booleans())
def test_cutting_and_pickling_a_stream_change_nothing(fitted, points, learn):
    whole, parts = (deepcopy(fitted).stream(learn=learn) for _ in range(2))
    events = []
    for chunk in cut(MUSIC[: 5 * SR // 2], points):
        events += parts.push(chunk)
        parts = pickle.loads(pickle.dumps(parts))
    assert events + parts.flush() == events_of(whole, [MUSIC[: 5 * SR // 2]])


@pytest.mark.parametrize("name", ["default", "live", "paper"])
def test_a_cold_stream_learns_both_models_however_it_is_cut(name):
    audio, onsets = np.tile(MUSIC, 4), (STARTS + 3.7 * np.arange(4)[:, None]).ravel()
    streamed, pushed = clone(SETTINGS[name]), clone(SETTINGS[name])
    times = np.array([event.time for event in events_of(streamed.stream(), [audio])])
    assert mir_eval.onset.f_measure(onsets, times)[0] > 0.8
    for chunk in np.array_split(audio, 37):
        pushed.partial_fit(chunk)
    assert_array_equal(pushed.surprise_.components_, streamed.surprise_.components_)
    assert_allclose(pushed.hmm_.means_, streamed.hmm_.means_, rtol=0.2, atol=0.2)  # only one was flushed
    assert pushed.score(MUSIC, STARTS) > 0.8


def test_partial_fit_moves_both_models_and_predict_moves_neither():
    detector = clone(SETTINGS["default"]).fit(MUSIC)
    components, means = detector.surprise_.components_.copy(), detector.hmm_.means_.copy()
    detector.predict(noise(3))
    assert_array_equal(detector.hmm_.means_, means)
    detector.partial_fit([MUSIC[::-1], MUSIC])
    assert not np.allclose(detector.surprise_.components_, components)
    assert not np.allclose(detector.hmm_.means_, means)


def test_partial_fit_takes_paths_and_a_bad_one_loses_nothing(tmp_path):
    soundfile.write(path := tmp_path / "notes.flac", np.tile(MUSIC, 2), SR)
    detector = ICASurpriseOnset(**SMALL).partial_fit(path)
    assert (detector.sr_, detector.score(path, np.r_[0, STARTS, 3.7 + STARTS])) == (SR, pytest.approx(1, abs=0.04))
    components, means = detector.surprise_.components_.copy(), detector.hmm_.means_.copy()
    with pytest.raises(FileNotFoundError):
        detector.partial_fit([path, tmp_path / "absent.flac"])
    assert_array_equal(detector.surprise_.components_, components)
    assert_array_equal(detector.hmm_.means_, means)


def test_an_open_stream_survives_a_refused_list():
    detector, twin = (clone(SETTINGS["default"]).fit(MUSIC) for _ in range(2))
    stream, twin_stream = detector.stream(), twin.stream()
    assert stream.push(MUSIC) == twin_stream.push(MUSIC)
    with pytest.raises(ValueError, match="NaN"):
        detector.partial_fit([MUSIC[::-1], np.full(9, np.nan)])
    assert events_of(stream, [MUSIC]) == events_of(twin_stream, [MUSIC])
    assert_array_equal(detector.hmm_.means_, twin.hmm_.means_)
    assert_array_equal(detector.surprise_.components_, twin.surprise_.components_)


def test_streams_opened_together_teach_one_model():
    detector = clone(SETTINGS["default"])
    for stream in detector.stream(), detector.stream():
        stream.push(MUSIC[:SR])
    assert detector.surprise_.n_updates_ == 4


def test_the_states_find_faint_notes_that_peaks_alone_miss():
    audio = np.concatenate(
        [notes() * np.where(np.arange(len(MUSIC)) < 1.8 * SR, 1, gain) for gain in np.geomspace(0.002, 0.02, 6)]
    )
    onsets = (STARTS + 3.7 * np.arange(6)[:, None]).ravel()
    detector = ICASurpriseOnset(SR, **SMALL).fit(audio)
    assert 0 < len(detector.event_states_) < detector.n_states
    assert detector.score(audio, onsets) > detector.set_params(picker="peaks").score(audio, onsets)


def test_the_papers_onsets_are_entries_into_one_viterbi_state():
    detector = clone(SETTINGS["paper"]).fit(np.tile(MUSIC, 2))
    assert detector.hmm_.covariances_.shape == (6, 5, 5)
    states = detector.hmm_.predict(detector.embed(MUSIC))
    (chosen,) = detector.event_states_
    for state in chosen, (chosen + 1) % 6:
        entries = detector.frame_times(len(states))[(states == state) & (np.r_[-1, states[:-1]] != state)]
        times = detector.set_params(trigger_state=int(state)).predict(MUSIC)
        assert len(times)
        assert all(np.any((entries - time > -1e-9) & (entries - time < 0.031)) for time in times)


def test_sensitivity_finds_more_and_strength_follows_loudness():
    audio = 0.01 * noise(3.7) + notes() * np.geomspace(1, 0.003, len(MUSIC))
    counts = [len(detect_onsets(audio, SR, sensitivity=value)) for value in (0.1, 1, 10)]
    assert counts[0] < counts[1] < counts[2]
    assert np.all(np.diff(ICASurpriseOnset.fast(SR).predict_strength(audio)[-4:]) < 0)


def test_grid_search_tunes_it_on_recordings_with_their_onsets():
    recordings = [datasets.make_ostinato(sr=8000, random_state=seed) for seed in range(2)]
    search = GridSearchCV(ICASurpriseOnset(8000, **SMALL), {"sensitivity": [1e-3, 1]}, cv=2, error_score="raise")
    search.fit([each.samples for each in recordings], [each.onsets for each in recordings])
    assert search.best_params_ == {"sensitivity": 1}
    assert search.best_score_ > 0.95


def test_any_array_layout_and_any_thread_give_the_same(fitted):
    pcm = np.round(np.c_[MUSIC, -MUSIC] * 32768).astype(np.int16)
    frozen = pcm / np.float32(32768)
    frozen.flags.writeable = False
    layouts = [pcm, pcm.astype(">i2"), frozen, np.asfortranarray(frozen), np.repeat(frozen, 2, axis=0)[::2]]
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(fitted.predict, layouts)
    assert len(first)
    for times in others:
        assert_array_equal(times, first)


def test_the_surprise_can_be_a_data_frame():
    table = ICASurpriseOnset.fast(SR).set_output(transform="pandas").fit_transform(MUSIC)
    assert (table.shape, list(table)) == ((370, 1), ["surprise"])


def test_a_channel_can_be_chosen():
    stereo = np.c_[np.zeros(len(MUSIC)), notes()]
    assert [len(detect_onsets(stereo, SR, channel=channel)) for channel in (0, 1)] == [0, 8]
    assert events_of(ICASurpriseOnset.fast(SR, channel=0).stream(), [stereo]) == []


def test_a_file_is_read_in_blocks_with_progress(tmp_path):
    soundfile.write(path := tmp_path / "long.wav", np.tile(notes(), 160), SR)
    fractions = []
    tracemalloc.start()
    times = ICASurpriseOnset.fast().predict(path, progress=lambda _, fraction: fractions.append(fraction))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(times, (STARTS + 3.7 * np.arange(160)[:, None]).ravel(), atol=0.01)
    assert peak < path.stat().st_size
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_the_function_fits_first_where_it_is_told_to_learn():
    found = detect_onsets([notes(), notes()[6 * SR // 10 :]], SR, basis="ica", **SMALL)
    assert [len(times) for times in found] == [8, 7]


@pytest.mark.parametrize(
    "bad",
    [
        {"sr": None},
        {"sr": 10},
        {"basis": "wavelet"},
        {"basis": "fourier", "method": "pca"},
        {"picker": None},
        {"sensitivity": 0},
        {"online": "yes"},
        {"method": "flux"},
        {"frame_length": 10**9},
        {"max_iter": 0},
        {"n_states": 100_000},
        {"n_delays": 1},
        {"trigger_state": 8},
        {"trigger_state": "first"},
        {"channel": 1},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(bad):
    for call in "fit", "partial_fit":
        detector = ICASurpriseOnset(**{"sr": SR} | bad)
        with pytest.raises((ValueError, TypeError), match=next(iter(bad))):
            getattr(detector, call)(MUSIC)
        assert vars(detector) == detector.get_params()


@pytest.mark.parametrize(
    ("audio", "message"),
    [([], "empty"), (np.r_[MUSIC, np.inf], "infinity"), (np.zeros((2, 999)), "transpose"), (1e300 * MUSIC, "limit")],
)
def test_bad_audio_is_refused_and_loses_nothing(fitted, audio, message):
    before = dict(vars(fitted))
    for call in fitted.fit, fitted.predict:
        with pytest.raises(ValueError, match=message):
            call(audio)
    assert vars(fitted) == before


def test_a_model_is_never_used_unfitted_or_under_other_settings():
    with pytest.raises(NotFittedError):
        ICASurpriseOnset(SR).predict(MUSIC)
    detector = clone(SETTINGS["default"]).fit(MUSIC)
    for change in {"basis": "fourier"}, {"n_delays": 4}, {"frame_length": 256}:
        with pytest.raises(ValueError, match="fit again"):
            deepcopy(detector).set_params(**change).predict(MUSIC)


@pytest.mark.parametrize(("online", "least"), [(False, 0.86), (True, 0.82)])
def test_accuracy_on_real_recordings(recordings, online, least):
    detector = ICASurpriseOnset.fast(online=online)
    names = "bach10", "maps_piano", "mdb_drums", "molina_singing"  # a mean's floor holds only for the same corpora
    corpora = [sorted((recordings / "onsets" / name).glob("*.flac")) for name in names]
    scores = [detector.score(paths, [np.loadtxt(path.with_suffix(".onsets")) for path in paths]) for paths in corpora]
    assert np.mean(scores) > least
