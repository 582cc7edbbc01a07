"""What is left, and what is said, when the disk fills up or the command is told to end."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bregman_seg.io.audio import encode

resource = pytest.importorskip("resource")


@pytest.fixture
def full_disk(run):
    """No file may grow past 100 bytes."""

    def run_without_room(arguments):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, before[1]))
        try:
            return run(arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return run_without_room


@pytest.mark.parametrize(
    ("option", "name"),
    [
        ("-o", "a.txt"), ("--clicks", "a.wav"), ("--clicks", "a.mp3"), ("--clicks", "a.m4a"), ("--plot", "a.png"),
        ("--plot", "a.pdf"), ("--report", "a.html"), ("--save-model", "a.model"),
    ],
)  # fmt: skip
def test_a_full_disk_is_named_as_the_fault_and_the_old_file_stays(full_disk, option, name):
    Path(name).write_text("mine")
    status, _, err = full_disk(f"onsets song.wav -q --force {option} {name}")
    assert (status, err) == (1, f"error: {name}: File too large.\n")
    assert (Path(name).read_text(), sorted(os.listdir())) == ("mine", [name, "song.wav"])


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_standard_output_is_named(run):
    with open("/dev/full", "wb") as full:
        command = [sys.executable, "-m", "bregman_seg", "onsets", "song.wav", "-q"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (1, "error: Standard output: No space left on device.\n")


def test_no_room_for_the_copy_of_a_pipe_is_not_blamed_on_the_audio(full_disk, monkeypatch):
    with open("song.wav") as song:
        monkeypatch.setattr(sys, "stdin", song)
        assert full_disk("onsets -").err.startswith("error: The copy of the piped audio in ")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_in_the_middle_of_a_write_leaves_no_draft(run, monkeypatch, number):
    def signalled(blocks, *arguments):
        yield next(iter(blocks))
        assert len(list(Path().glob(".*.part"))) == 1
        signal.raise_signal(number)

    monkeypatch.setattr(encode, "_with_clicks", signalled)
    before = signal.signal(number, signal.SIG_DFL)
    try:
        assert run("onsets song.wav --clicks a.wav").status == 128 + number
        assert (os.listdir(), signal.getsignal(number)) == (["song.wav"], signal.SIG_DFL)
    finally:
        signal.signal(number, before)


def test_termination_removes_the_copy_of_standard_input(tmp_path):
    command = [sys.executable, "-m", "bregman_seg", "segment", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        deadline = time.monotonic() + 60
        while not list(tmp_path.glob("*/stdin")):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        process.terminate()
        assert (process.wait(), os.listdir(tmp_path)) == (143, [])
