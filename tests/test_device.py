"""The operations for Python kernels: compiled everywhere, and run where there is a GPU."""

import pytest
from cuda.core import Linker, LinkerOptions, ObjectCode
from numba import cuda
from numba.cuda import types
from onchip import python_kernels

from barrierlab import device as bl
from barrierlab.experiments import producer_consumer
from barrierlab.experiments.producer_consumer import kernel
from barrierlab.run.worker import GPU_WORKER
from barrierlab.spec.errors import LabError

ARRAYS = (types.uint32[::1], types.uint32[::1])
NOTES = {
    "counts": [0, 0, 1, 0, 1, 1],
    "transactions": [0, 1, 0, 7, 15],
    "named": [7],
    "peers": [0, 0, 1, 6],
}
INSTRUCTIONS = {
    "counts": ["mbarrier.init", "mbarrier.inval", "mbarrier.test_wait", "mbarrier.try_wait"],
    "transactions": ["mbarrier.expect_tx", "arrive.expect_tx", "cp.async.bulk", "arrive.noinc"],
    "named": ["barrier.sync", "barrier.arrive"],
    "peers": ["fence.mbarrier_init", "mapa", "barrier.cluster.wait", "fence.proxy.async"],
}


def ptx_of(function, signature=ARRAYS, cc=(9, 0)):
    """The kernel's PTX after linking, as numba links it."""
    (own, *bound), _ = cuda.compile_all(function, signature, device=False, abi="numba", cc=cc)
    options = LinkerOptions(arch=f"sm_{cc[0]}{cc[1]}", link_time_optimization=True, ptx=True)
    return Linker(ObjectCode.from_ltoir(own), *bound, options=options).link("ptx").code.decode()


@pytest.mark.parametrize("name", INSTRUCTIONS)
def test_operations_become_the_headers_instructions(name):
    ptx = ptx_of(getattr(python_kernels, name))
    assert [wanted for wanted in INSTRUCTIONS[name] if wanted not in ptx] == []


def test_the_example_waits_as_each_card_can():
    ptx = ptx_of(kernel.pass_rows, (types.uint64[::1], types.int64), cc=(8, 0))
    assert "mbarrier.test_wait" in ptx and "try_wait" not in ptx
    assert "call" not in ptx  # every operation was inlined, and its constant checks folded


def kernel_calling(call, dtype=types.uint64):
    scope = {"bl": bl, "cuda": cuda, "dtype": dtype}
    exec(f"def f(a, b):\n m = bl.pointer(cuda.shared.array(1, dtype), 0)\n bl.{call}", scope)
    return scope["f"]


@pytest.mark.parametrize(
    ("call", "cc", "message"),
    [
        ("init(m, 0)", (9, 0), "an arrival count must be"),
        ("init(m, -1)", (9, 0), "an arrival count must be"),
        ("init(m, 4294967297)", (9, 0), "an arrival count must be"),
        ("expect_tx(m, 1048576)", (9, 0), "byte count must be"),
        ("named_sync(8, 64)", (9, 0), "user barrier id must be"),
        ("named_sync(0, 48)", (9, 0), "multiple of 32"),
        ("peer_arrive(m, 16, 1)", (9, 0), "cluster rank must be"),
        ("try_wait(m, 0)", (8, 0), "try_wait needs sm_90"),
        ("init(m, 1)", (7, 5), "init needs sm_80"),
        ("init(m)", (9, 0), r"init\(barrier, count\)"),
        ("init(m, 1.5)", (9, 0), "takes integers"),
    ],
)
def test_bad_calls_do_not_compile(call, cc, message):
    with pytest.raises(Exception, match=message):
        ptx_of(kernel_calling(call), cc=cc)


def test_a_barrier_is_a_uint64():
    with pytest.raises(Exception, match="holds uint64"):
        ptx_of(kernel_calling("arrive(m)", types.uint32))


def test_a_cluster_size_is_refused_before_launch():
    with pytest.raises(LabError, match="cluster size must be 1 to 16, not 17"):
        bl.launch_clusters(None, 1, 17, 32)


@pytest.mark.gpu
@pytest.mark.parametrize("name", NOTES)
def test_operations_act(name):
    notes = GPU_WORKER.call(python_kernels.notes_of, name, len(NOTES[name]), silence_s=30)
    assert notes == NOTES[name]


@pytest.mark.gpu
def test_both_twins_add_up():
    rows = list(producer_consumer.measure(["producer_consumer/cpp", "producer_consumer/numba"]))
    assert [row["status"] for row in rows] == ["ok", "ok"]
