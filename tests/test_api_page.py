import re
from importlib import import_module
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "module", ["bregman_seg", *(f"bregman_seg.{name}" for name in ("metrics", "plot", "datasets"))]
)
def test_the_api_page_has_every_public_name(module):
    page = (Path(__file__).parents[1] / "doc" / "api.rst").read_text("utf-8")
    section = page.split(f".. module:: {module}\n")[1].split(".. module::")[0]
    assert set(import_module(module).__all__) <= set(re.findall(r"\w+", section))
