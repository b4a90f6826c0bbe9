import pytest

from barrierlab.run.hardware import find_gpu


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and find_gpu() is None:
        pytest.skip("needs a GPU")
    if item.get_closest_marker("nvidia") and (card := find_gpu()) and card.backend != "cuda":
        pytest.skip("needs a GPU from NVIDIA")
