"""Build the Cython kernels; everything else is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = bool(os.environ.get("BREGMAN_SEG_CHECKED"))  # bounds checks, for the sanitizer run
FLAGS = [] if sys.platform == "win32" else ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv", "-Wno-psabi"]

extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=["bregman_seg/inference"],
        depends=[header.as_posix() for header in Path("bregman_seg").rglob("*.h")],
        extra_compile_args=[] if CHECKED else FLAGS,
    )
    for source in sorted(Path("bregman_seg").rglob("*.pyx"))
]
directives = {"boundscheck": CHECKED, "initializedcheck": CHECKED, "wraparound": False, "cdivision": True}
setup(
    ext_modules=cythonize(
        extensions, language_level=3, compiler_directives=directives, build_dir="build/checked" if CHECKED else "build"
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
