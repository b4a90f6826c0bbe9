"""The catalogue's wrappers of NVIDIA's and CUTLASS's primitives pass the same check as ours."""

import pytest
from test_mutation import wraps_a_vendors

import barrierlab as bl
from barrierlab.spec.catalogue import find


@pytest.mark.parametrize(
    "name", [each.name for each in find() if wraps_a_vendors(each) and each.needs != "nvshmem"]
)
def test_it_passes(name):
    (verdict,) = bl.check(name, on="cpu", schedules=200)
    assert verdict and not verdict.notes, verdict
