import shutil
import subprocess
import sys
from pathlib import Path

import bregman_seg


def test_every_public_name_loads():
    assert [getattr(bregman_seg, name).__name__ for name in bregman_seg.__all__] == bregman_seg.__all__


def test_an_unbuilt_checkout_says_what_to_run(tmp_path):
    (tmp_path / "bregman_seg").mkdir()
    shutil.copy(bregman_seg.__file__, tmp_path / "bregman_seg")
    result = subprocess.run(
        [sys.executable, "-S", "-c", "import bregman_seg"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "pip install -e ." in result.stderr


def test_every_kernel_has_a_stub():
    kernels = list(Path(bregman_seg.__file__).parent.rglob("*.pyx"))
    assert kernels
    assert [kernel.name for kernel in kernels if not kernel.with_suffix(".pyi").exists()] == []
