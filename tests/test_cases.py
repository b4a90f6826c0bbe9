"""Faults of the kinds that public GPU projects have reported, each beside its mended twin."""

import re
from pathlib import Path

import pytest

import barrierlab as bl

CASES = Path(__file__).parent / "cases"
LABELLED = sorted([*CASES.glob("*.bad.*"), *CASES.glob("*.good.*")])


def verdict(path):
    if path.suffix == ".cuh":
        return bl.check(path, on="cpu", schedules=250)[0]
    launch = re.search(r"// launch: (\d+) blocks? of (\d+) threads(?:, (\d+) times)?(.*)", path.read_text())
    grid, block, launches = (int(number or 1) for number in launch.groups()[:3])
    dependent = "programmatic" in launch[4]
    return bl.check_kernel(path, grid=grid, block=block, launches=launches, dependent=dependent, schedules=250)


@pytest.mark.parametrize("path", LABELLED, ids=lambda path: path.name)
def test_each_case_gets_its_labelled_verdict(path):
    found = verdict(path)
    assert found.status == ("violation" if ".bad." in path.name else "pass"), found
