import pytest

from barrierlab.run.hardware import find_gpu


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and find_gpu() is None:
        pytest.skip("needs a GPU")
