"""The worker survives whatever its calls do. No GPU is needed: the calls are plain Python."""

import pytest

from barrierlab.errors import LabError
from barrierlab.worker import KernelLost, Worker


@pytest.fixture
def worker():
    worker = Worker()
    yield worker
    worker.stop()


@pytest.mark.parametrize(
    ("function", "argument", "status"), [("os:_exit", 3, "failed"), ("time:sleep", 60, "hung")]
)
def test_a_dead_or_silent_worker_is_replaced(worker, function, argument, status):
    first = worker.call("os:getpid")
    with pytest.raises(KernelLost) as lost:
        worker.call(function, argument, silence_s=1)
    assert lost.value.status == status
    assert worker.call("os:getpid") != first


def test_a_refusal_keeps_the_worker(worker):
    first = worker.call("os:getpid")
    with pytest.raises(LabError, match="unknown barrier"):
        worker.call("barrierlab.catalogue:find", "grid/none")
    assert worker.call("os:getpid") == first


def test_an_abandoned_stream_leaves_nothing_for_the_next_call(worker):
    items = worker.stream("os:walk", __file__.rpartition("/")[0])
    next(items)
    items.close()
    assert worker.call("math:sqrt", 9) == 3
