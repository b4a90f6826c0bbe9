import pytest

from barrierlab.hardware import gpu


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and gpu() is None:
        pytest.skip("needs a GPU")
