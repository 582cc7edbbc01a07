import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile

from bregman_seg import Event, Segmentation, detect_onsets, load_model, segment
from tests.cli.conftest import SR, melody

PCM = (melody() * 32767).astype("<i2").tobytes()


def events(text):
    return [Event(**json.loads(line)) for line in text.splitlines()]


def start():
    command = [sys.executable, "-m", "bregman_seg", "live", "--sr", str(SR)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)


def test_events_are_those_of_the_online_pass_in_the_order_they_were_decided(run):
    status, out, _ = run("live song.wav -k 3")
    said = events(out)
    assert (status, list(Segmentation.from_events(said))) == (0, list(segment("song.wav", n_states=3, online=True)))
    onsets = [event.time for event in said if event.kind == "onset"]
    np.testing.assert_allclose(onsets, detect_onsets("song.wav", online=True))
    assert [event.emitted_at for event in said] == sorted(event.emitted_at for event in said)
    assert {event.kind for event in events(run("live song.wav --no-segments").out)} == {"onset"}
    assert {event.kind for event in events(run("live song.wav --no-onsets").out)} == {"start", "end"}


def test_raw_pcm_needs_its_rate_and_is_then_the_same_sound(run):
    samples = soundfile.read("song.wav")[0]
    Path("song.raw").write_bytes(np.column_stack([0 * samples, samples]).astype(">f4").tobytes())
    assert run("live song.raw --sr 8000 -c 2 --channel 1 --encoding f32be").out == run("live song.wav").out
    assert "give --sr" in run("live song.raw").err


def test_a_stream_cut_short_is_reported_after_its_last_segment_and_model(run):
    Path("cut.wav").write_bytes(Path("song.wav").read_bytes()[: 44 + 2 * 3 * SR])
    status, out, err = run("live cut.wav --no-onsets --save-model a.model")
    assert (status, events(out)[-1][:2]) == (1, ("end", 3))
    assert "truncated" in err
    assert load_model("a.model").online


def test_a_batch_model_labels_a_stream_at_another_rate(run):
    run("segment song.wav -k 3 --save-model a.model")
    soundfile.write("new.wav", melody([2, 1, 0], 22050), 22050)
    found = Segmentation.from_events(events(run("live new.wav --model a.model --no-learn").out))
    assert found.labels_at([0.25, 0.75, 1.25]).tolist() == [2, 1, 0]
    assert found.intervals[-1, 1] == 1.5


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_events_come_while_the_pipe_is_open_and_ctrl_c_ends_the_last_segment():
    with start() as process:
        process.stdin.write(PCM)
        early = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        said = events(early + process.stdout.read())
        assert (process.wait(), process.stderr.read()) == (0, b"")
    kinds = [event.kind for event in said if event.kind != "onset"]
    assert kinds == ["start", "end"] * max(1, len(kinds) // 2)


def test_it_stops_quietly_when_nothing_reads_it():
    with start() as process:
        process.stdout.close()
        with suppress(BrokenPipeError):
            process.stdin.write(PCM)
        assert (process.wait(60), process.stderr.read()) == (0, b"")
