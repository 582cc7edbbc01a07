import re
import shutil
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from scipy.io import wavfile
from scipy.signal import correlate

from bregman_seg import Segmentation, load_audio
from bregman_seg.datasets import make_drum_loop
from bregman_seg.plot.report import write_report

from .browser import Browser

# What the page asks of its player, in order: [kind, position in seconds].
LISTEN = """
var heard = [], player = document.querySelector("audio");
for (const kind of ["seeking", "playing", "pause"])
    player.addEventListener(kind, () => heard.push([kind, player.currentTime]));
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (program := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def loop():
    return make_drum_loop(sr=16000, n_repeats=10)


@pytest.fixture(scope="module")
def report(tmp_path_factory, loop):
    path = tmp_path_factory.mktemp("report") / "loop.html"
    write_report(loop.samples, path, sr=loop.sr, segmentation=loop.segmentation, onsets=loop.onsets)
    return path


@pytest.fixture
def page(browser, report):
    browser.open(report)
    browser.evaluate(LISTEN)
    yield browser
    assert not browser.complaints()


def embedded(path, kind):
    return [
        BytesIO(b64decode(data)) for data in re.findall(rf'"data:{kind}/\w+;base64,([^"]*)"', path.read_text("utf-8"))
    ]


def assert_plays(page, selector, index, start, end):
    page.evaluate("heard.length = 0")
    page.click(selector, index)
    page.wait("heard.some(([kind]) => kind === 'pause')")
    heard = dict(page.evaluate("heard"))
    assert "playing" in heard
    assert heard["seeking"] == pytest.approx(start, abs=1e-3)
    assert end - 0.01 < heard["pause"] < end + 3  # a busy machine stops late, but not at the recording's end


def test_clicking_a_segment_plays_it(page, loop):
    for index in (45, 0):
        assert_plays(page, ".segment:not(.continued)", index, *loop.segmentation.intervals[index])
    assert_plays(page, ".segment.continued", 0, 9.8, 10.05)


def test_clicking_an_onset_plays_up_to_the_next(page, loop):
    assert_plays(page, ".onset", 50, *loop.onsets[50:52])
    assert_plays(page, ".onset", 79, loop.onsets[79], len(loop.samples) / loop.sr)


def test_clicking_a_label_plays_its_segments_in_turn(page, loop):
    for start, end in loop.segmentation.intervals[loop.segmentation.labels == "snare"][:2]:
        assert_plays(page, "#labels button", 3, start, end)


def test_clicking_the_spectrogram_plays_on_until_escape(page):
    page.click(".segment", 1)
    page.click(".row img", 0)
    page.wait("player.currentTime > 5.3")
    assert dict(page.evaluate("heard"))["seeking"] == pytest.approx(5, abs=0.02)
    assert not page.evaluate("player.paused")
    page.call("Input.dispatchKeyEvent", type="keyDown", key="Escape")
    assert page.evaluate("player.paused")


def test_labels_and_file_names_stay_text(browser, tmp_path):
    labels = ['"><img src=x onerror=alert(1)>', "</style><script>alert(1)</script>", "$audio ${rows} &amp; 'é 鳥'"]
    wavfile.write(audio := tmp_path / "<b>&lt; $audio.wav", 8000, np.zeros(8000, np.int16))
    write_report(audio, path := tmp_path / "a.html", segmentation=Segmentation.from_frames(labels, hop_seconds=0.3))
    browser.open(path)
    assert browser.evaluate("[document.title, document.querySelector('h1').textContent]") == [audio.name] * 2
    assert browser.evaluate("[...document.querySelectorAll('.segment')].map(e => e.textContent)") == labels
    assert browser.evaluate("[...document.querySelectorAll('#labels b')].map(e => e.textContent)") == sorted(labels)
    assert browser.evaluate("document.querySelector('.segment').title") == f"{labels[0]}: 0:00 to 0:00.3"
    assert browser.evaluate("[document.scripts.length, document.images.length]") == [1, 1]
    assert not browser.complaints()


def test_the_page_refers_to_nothing_outside(report):
    assert set(re.findall(r'(?:src|href)="(.{5})', report.read_text("utf-8"))) == {"data:"}


def test_the_embedded_audio_is_the_recording_with_no_delay(report, loop):
    samples, _ = load_audio(*embedded(report, "audio"), sr=loop.sr)
    assert len(samples) == pytest.approx(len(loop.samples), abs=0.02 * loop.sr)
    match = correlate(samples, loop.samples) / np.linalg.norm(samples) / np.linalg.norm(loop.samples)
    assert match.max() > 0.9
    assert abs(match.argmax() - (len(loop.samples) - 1)) <= 0.001 * loop.sr


@pytest.mark.parametrize(("gain", "peak"), [(1e4, 1), (0.5, 0.5), (1e-4, 0.1)])
def test_any_level_plays_audibly_and_unclipped(tmp_path, gain, peak):
    write_report(gain * np.sin(np.arange(4000) / 3), path := tmp_path / "a.html", sr=8000)
    assert load_audio(*embedded(path, "audio"))[0].std() == pytest.approx(peak / np.sqrt(2), rel=0.1)


def test_a_sound_is_drawn_in_its_row_above_its_button(tmp_path):
    samples = np.zeros(25 * 8000)
    samples[17 * 8000] = 1
    write_report(samples, path := tmp_path / "a.html", sr=8000, onsets=[17, 17.2])
    first, second, last = (np.asarray(Image.open(file).convert("L")).mean(axis=0) for file in embedded(path, "image"))
    assert second.argmax() / len(second) == pytest.approx(0.7, abs=0.002)
    assert max(first.max(), last.max()) < 5
    assert len(last) == len(first) / 2
    assert 'class="onset" style="left:70.00%' in path.read_text("utf-8").split("<section")[2]


@pytest.mark.parametrize("n_samples", [1, 8000])
def test_an_empty_result_still_makes_a_page(tmp_path, n_samples):
    path = tmp_path / "a.html"
    write_report(np.zeros(n_samples), path, sr=8000, segmentation=Segmentation([], []), onsets=[], title="a\udcff\0")
    assert "0 segments, 0 labels, 0 onsets" in path.read_text("utf-8")


def test_no_file_is_lost_or_left_half_written(tmp_path):
    def interrupt(description, fraction):
        if "audio" in description:
            raise KeyboardInterrupt

    wavfile.write(audio := tmp_path / "a.wav", 8000, np.ones(800, np.int16))
    (path := tmp_path / "a.html").write_text("mine")
    with pytest.raises(FileExistsError):
        write_report(audio, path)
    with pytest.raises(KeyboardInterrupt):
        write_report(audio, path, overwrite=True, progress=interrupt)
    with pytest.raises(ValueError, match="its own recording"):
        write_report(audio, audio, overwrite=True)
    with pytest.raises(ValueError, match="belong"):
        write_report(audio, path, overwrite=True, onsets=[5.0])
    with pytest.raises(ValueError, match="limit of 24"):
        write_report(np.zeros(90_000), path, sr=1, overwrite=True)
    assert sorted(tmp_path.iterdir()) == [path, audio]
    assert (path.read_text(), len(load_audio(audio)[0])) == ("mine", 800)
