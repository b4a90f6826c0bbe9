"""Faults of the kinds that public GPU projects have reported, most beside a mended twin."""

from pathlib import Path

import pytest

import barrierlab as bl
from barrierlab.experiments.detection import launch_of

CASES = Path(__file__).parent / "cases"
LABELLED = sorted([*CASES.glob("*.bad.*"), *CASES.glob("*.good.*")])


def verdict(path):
    if path.suffix == ".cuh":
        return bl.check(path, on="cpu", schedules=200)[0]
    return bl.check_kernel(path, schedules=60, **launch_of(path))


@pytest.mark.parametrize("path", LABELLED, ids=lambda path: path.name)
def test_each_case_gets_its_labelled_verdict(path):
    found = verdict(path)
    assert found.status == ("violation" if ".bad." in path.name else "pass"), found
