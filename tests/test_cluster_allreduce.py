"""What the catalogue's own tests leave out of the all-reduce within a cluster."""

from pathlib import Path

import pytest

import barrierlab as bl


@pytest.mark.parametrize("on", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_two_reductions_may_be_live_at_once(on):
    verdicts = bl.check(Path(__file__).with_name("two_cluster_sums.cuh"), on=on)
    assert verdicts, verdicts
