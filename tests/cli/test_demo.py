import re
from pathlib import Path

from bregman_seg import load_audio
from bregman_seg.datasets import make_ostinato


def test_the_demo_finds_the_notes_and_replaces_nothing(run):
    Path("bregman-seg-demo.png").write_text("mine")
    status, out, err = run("demo --audio demo.wav")
    assert (status, out.split()[:3]) == (0, ["start", "end", "label"])
    assert int(re.search(r"(\d+)% of the time", err)[1]) >= 85
    assert Path("bregman-seg-demo.png").read_text() == "mine"
    assert Path("bregman-seg-demo-2.png").read_bytes().startswith(b"\x89PNG")
    assert load_audio("demo.wav")[0].tolist() == make_ostinato().samples.tolist()
