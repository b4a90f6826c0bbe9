"""The worker survives whatever its calls do. No GPU is needed: the calls are plain Python."""

import fcntl
import importlib
import math
import os
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from barrierlab.run.worker import GPU_LOCK, Worker
from barrierlab.spec.catalogue import find
from barrierlab.spec.errors import KernelLost, LabError


@pytest.fixture
def worker():
    with closing(Worker()) as worker:
        yield worker


@pytest.mark.parametrize(
    ("function", "argument", "status"), [(os._exit, 3, "failed"), (time.sleep, 60, "hung")]
)
def test_a_dead_or_silent_worker_is_replaced(worker, function, argument, status):
    first = worker.call(os.getpid)
    with pytest.raises(KernelLost) as lost:
        worker.call(function, argument, silence_s=1)
    assert lost.value.status == status
    assert worker.call(os.getpid) != first


def test_a_refusal_keeps_the_worker(worker):
    first = worker.call(os.getpid)
    with pytest.raises(LabError, match="unknown barrier"):
        worker.call(find, "grid/none")
    assert worker.call(os.getpid) == first


def test_an_abandoned_iteration_leaves_nothing_for_the_next_call(worker):
    items = worker.iterate(os.walk, __file__.rpartition("/")[0])
    next(items)
    items.close()
    assert worker.call(math.sqrt, 9) == 3


def test_a_call_on_the_card_waits_for_its_turn_and_is_not_called_hung(tmp_path, monkeypatch):
    monkeypatch.setenv(GPU_LOCK, str(tmp_path / "turns"))
    worker, compiler = Worker(uses_gpu=True), Worker()
    with closing(worker), closing(compiler), ThreadPoolExecutor() as pool:
        assert worker.call(math.sqrt, 4) == 2
        with (tmp_path / "turns").open() as other:
            fcntl.flock(other, fcntl.LOCK_EX)
            assert compiler.call(math.sqrt, 9) == 3
            waiting = pool.submit(worker.call, math.sqrt, 4, silence_s=1)
            assert wait([waiting], 1.5).not_done
        assert waiting.result() == 2


def test_a_stuck_import_is_called_hung(tmp_path, monkeypatch):
    (tmp_path / "stuck.py").write_text("import time\ntime.sleep(60)\n")
    monkeypatch.syspath_prepend(tmp_path)
    with closing(Worker()) as worker, pytest.raises(KernelLost, match="no answer"):
        worker.call(importlib.import_module, "stuck", silence_s=1)
