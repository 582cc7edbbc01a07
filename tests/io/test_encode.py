import io

import numpy as np
import pytest
import soundfile

from bregman_seg import Segmentation, load_audio
from bregman_seg.io.audio.clips import clip_paths, distinct_prefixes, earlier_clips, write_clips
from bregman_seg.io.audio.encode import encode_audio, write_clicks

SR = 8000
NOISE = np.random.default_rng(0).uniform(-0.3, 0.3, (20 * SR, 3)).astype(np.float32)  # several blocks long


def test_clips_hold_exactly_their_samples(tmp_path):
    soundfile.write(tmp_path / "take 1.wav", NOISE, SR, "FLOAT")
    segments = Segmentation([[0, 0.5], [0.5, 12], [17.25, 20.001]], ["a", "b", "a"])
    paths = write_clips(tmp_path / "take 1.wav", segments, tmp_path / "clips")
    assert [path.name for path in paths] == ["take_1_0001_a.wav", "take_1_0002_b.wav", "take_1_0003_a.wav"]
    for path, (start, end, _) in zip(paths, segments, strict=True):
        np.testing.assert_array_equal(soundfile.read(path, dtype="float32")[0], NOISE[int(start * SR) : int(end * SR)])


def test_no_label_steers_a_clip(tmp_path):
    segments = Segmentation.from_frames(["../../up", "/etc/x", "..\\x", "a\nb", "é" * 500], hop_seconds=1)
    paths = write_clips(NOISE, segments, tmp_path / "a" / "b", sr=SR, prefix="../c")
    assert sorted(path for path in tmp_path.rglob("*") if path.is_file()) == paths
    assert {path.parent for path in paths} == {tmp_path / "a" / "b"}


def test_clips_replace_nothing_and_lie_inside_the_audio(tmp_path):
    (taken := tmp_path / "clip_0002_1.wav").write_text("mine")
    with pytest.raises(FileExistsError):
        write_clips(NOISE, Segmentation([[0, 1], [1, 2]], [0, 1]), tmp_path, sr=SR)
    with pytest.raises(ValueError, match="audio ends at 20 s"):
        write_clips(NOISE, Segmentation([[20, 21]], [0]), tmp_path, sr=SR)
    assert list(tmp_path.iterdir()) == [taken]


def test_clicks_are_added_at_the_onsets_and_nowhere_else(tmp_path):
    starts = np.array([0, 43689, len(NOISE) - 3])  # the second lies across two blocks
    write_clicks(NOISE, starts / SR, tmp_path / "a.wav", sr=SR)
    added = soundfile.read(tmp_path / "a.wav", dtype="float32")[0] - NOISE
    np.testing.assert_allclose(added[starts], 0.5, atol=1e-6)
    np.testing.assert_allclose(added[43689 : 43689 + 160], added[:160], atol=1e-6)
    assert not added[160:43689].any()
    assert not added[43689 + 160 : -3].any()


@pytest.mark.parametrize("format", ["wav", "flac", "mp3", "m4a", "ogg", "webm"])
@pytest.mark.parametrize(("sr", "n_channels"), [(4000, 1), (44100, 2), (192000, 6)])
def test_any_rate_and_channel_count_can_be_encoded(format, sr, n_channels):
    tone = np.tile(0.3 * np.sin(2 * np.pi * 440 * np.arange(sr // 2) / sr)[:, None], n_channels)
    encode_audio(np.array_split(tone, 3), sr, file := io.BytesIO(), format=format)
    samples, found_sr = load_audio(io.BytesIO(file.getvalue()), channel=0)
    assert len(samples) / found_sr == pytest.approx(0.5, abs=0.01)
    assert np.abs(np.fft.rfft(samples, found_sr)).argmax() == 440


@pytest.mark.parametrize("format", ["mp3", "m4a", "ogg"])
@pytest.mark.parametrize("sr", [8000, 22050, 44100])
def test_a_lossy_file_keeps_its_times(format, sr):
    click = np.zeros((sr, 1))
    click[sr // 2] = 0.9
    encode_audio([click], sr, file := io.BytesIO(), format=format)
    samples, found_sr = (soundfile.read if format == "mp3" else load_audio)(io.BytesIO(file.getvalue()))
    assert (samples.argmax() / found_sr, len(samples) / found_sr) == pytest.approx((0.5, 1), abs=0.0005)


def test_a_clip_is_known_by_its_header_and_not_by_its_name(tmp_path):
    kept, renamed = write_clips(np.zeros(800), Segmentation([[0, 0.05], [0.05, 0.1]], [1, 2]), tmp_path, sr=8000)
    renamed.rename(tmp_path / "clip_0002_mine.wav")
    assert earlier_clips(tmp_path, sorted(path.name for path in tmp_path.iterdir()), "clip") == [kept]


def test_long_prefixes_that_differ_only_at_the_end_stay_apart():
    segments = Segmentation([[0, 1]], ["x" * 300])
    paths = [clip_paths(segments, "", prefix)[0] for prefix in distinct_prefixes([200 * "a" + end for end in "12"])]
    assert paths[0] != paths[1]
    assert max(len(path.name) for path in paths) <= 255
