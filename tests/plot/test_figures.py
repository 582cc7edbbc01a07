import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image
from scipy.io import wavfile

from bregman_seg import Segmentation
from bregman_seg.plot.figures import result_figure, save_figure

from .drawn import texts


def test_all_panels_share_the_recordings_time_and_name(tmp_path, ostinato):
    wavfile.write(path := tmp_path / "$5 or $\\frac.wav", 8000, ostinato.samples)
    figure = result_figure(
        path, segmentation=Segmentation([[1, 2]], ["a"]), onsets=[1], surprise=[0, 1], surprise_times=[0.5, 1]
    )
    assert [ax.get_xlim() for ax in figure.axes] == [(0, len(ostinato.samples) / 8000)] * 4
    assert {path.name, "surprise", "onsets", "a"} <= set(texts(figure))


@pytest.mark.parametrize("half", [{"surprise": [1.0]}, {"reference": Segmentation([], [])}])
def test_half_a_result_is_refused(half):
    with pytest.raises(ValueError, match=next(iter(half))):
        result_figure(np.zeros(100), sr=8000, **half)


def test_saving_goes_by_extension_and_loses_no_file(tmp_path):
    save_figure(Figure(), path := tmp_path / "a.JPG")
    with Image.open(path) as image:
        assert image.format == "JPEG"
    before = path.read_bytes()
    broken = Figure()
    broken.text(0, 0, r"$\frac$")
    with pytest.raises(FileExistsError):
        save_figure(Figure(), path)
    with pytest.raises(ValueError, match="frac"):
        save_figure(broken, path, overwrite=True)
    with pytest.raises(ValueError, match="extension"):
        save_figure(Figure(), tmp_path / "a.txt")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_a_figure_needs_no_display_pyplot_or_librosa(tmp_path):
    script = """
import sys
from bregman_seg import datasets, plot
samples, sr, segmentation, onsets = datasets.make_drum_loop(sr=8000, n_repeats=1)
plot.save_figure(plot.result_figure(samples, sr=sr, segmentation=segmentation, onsets=onsets), sys.argv[1])
assert not {"matplotlib.pyplot", "librosa"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.png"], check=True)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
