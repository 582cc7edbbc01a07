import re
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


def test_dispatched_functions_are_defined_before_they_are_called():
    # Otherwise Clang 14 silently compiles them to nothing.
    sources = [kernel.read_text() for kernel in Path(bregman_seg.__file__).parent.rglob("*.pyx")]
    definitions = [found for source in sources for found in re.finditer(r"cdef dispatched (\w+)", source)]
    assert definitions
    assert [found[1] for found in definitions if re.search(rf"\b{found[1]}\(", found.string[: found.start()])] == []
