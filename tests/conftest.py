import gc
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.register_profile("thorough", max_examples=1000, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def recordings():
    """The folder of labelled recordings beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the labelled recordings are not here")
    return folder


@pytest.fixture
def no_garbage_collection():
    """Python drops a KeyboardInterrupt that lands in a collector's callback, and hypothesis installs one."""
    gc.disable()
    yield
    gc.enable()
