"""Build the Cython kernels; everything else is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = bool(os.environ.get("BREGMAN_SEG_CHECKED"))  # bounds checks, for the sanitizer run
OPTIMISE = ["-O1", "-g"] if CHECKED else ["-O3", "-g0"]
FLAGS = [*OPTIMISE, "-fno-math-errno", "-fno-trapping-math", "-fno-wrapv", "-Wno-psabi"]
RUNTIME = "bregman_seg._cython_runtime"  # Cython's support code, compiled once and not into every kernel


def extension(name: str, source: str) -> Extension:
    return Extension(
        name,
        [source],
        include_dirs=["bregman_seg/kernels"],
        depends=[header.as_posix() for header in Path("bregman_seg").rglob("*.h")],
        extra_compile_args=[] if sys.platform == "win32" else FLAGS,
    )


sources = sorted(Path("bregman_seg").rglob("*.pyx"))
kernels = [extension(".".join(source.with_suffix("").parts), source.as_posix()) for source in sources]
setup(
    ext_modules=cythonize(
        [extension(RUNTIME, "bregman_seg/_cython_runtime.c"), *kernels],
        language_level=3,
        compiler_directives={
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
        shared_utility_qualified_name=RUNTIME,
        build_dir="build",
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
