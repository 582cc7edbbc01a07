import pytest
from matplotlib.figure import Figure

from bregman_seg.datasets import make_ostinato


@pytest.fixture
def ax():
    return Figure(figsize=(10, 4), layout="constrained").subplots()


@pytest.fixture(scope="session")
def ostinato():
    return make_ostinato(sr=8000, n_repeats=1)
