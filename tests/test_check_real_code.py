"""Code from installed packages, unedited, and kernels in Python's GPU languages."""

from pathlib import Path

import cutlass
import numpy as np
import pytest
import triton
import triton.language as tl
from cutlass import cute

import barrierlab as bl
import barrierlab.device

# isort: split
from numba import cuda

KERNELS = Path(__file__).parent / "whole_kernels"


def check(kernel, *arguments, **launch):
    kernel = KERNELS / kernel if isinstance(kernel, str) else kernel
    return bl.check_kernel(kernel, *arguments, schedules=60, **launch)


def ramp(count):
    return np.arange(count, dtype="i4")


def test_cooperative_groups_grid_sync():
    expect = {"out": np.roll(ramp(192), -128)}
    found = check("grid_sync.cu", out=ramp(192), rounds=2, grid=3, block=64, expect=expect)
    assert found, found


def test_libcudacxx_barrier_with_an_asynchronous_copy():
    expect = {"out": 63 - (ramp(64) ^ 1)}
    found = check("cuda_barrier.cu", ramp(64), ramp(64), grid=1, block=64, expect=expect)
    assert found and "sm_75" in found.covered, found


@pytest.mark.parametrize("name", ["on_barrier", "on_semaphore"])
def test_cutlass_between_blocks(name):
    expect = {"tile": ramp(64) + 10}
    found = check("cutlass_split_k.cu", ramp(64), name=name, grid=4, block=64, expect=expect)
    assert found, found


@pytest.mark.parametrize(
    ("name", "dtype", "kind"), [("short", "i2", ""), ("int", "i4", "wrong result")]
)
def test_cubs_single_pass_scan(name, dtype, kind):
    """A 32-bit prefix travels with its status in a vector, which PTX need not keep whole."""
    launch = {"grid": 6, "block": 64, "launches": 2, "expect": {"values": 1 + ramp(384)}}
    found = check("cub_scan.cu", np.ones(384, dtype), name=f"scan<{name}>", **launch)
    assert (found.kind, bool(found)) == (kind, not kind), found
    assert bool(found.notes) == bool(kind) == ("--whole-vectors" in repr(found))


@triton.jit
def accumulate(lock, totals, amount, UNLOCK: tl.constexpr, SIZE: tl.constexpr = 256):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    offsets = tl.arange(0, SIZE)
    tl.store(totals + offsets, tl.load(totals + offsets) + amount)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0, sem=UNLOCK)


def test_a_triton_lock():
    arguments = np.zeros(1, "i4"), np.zeros(256, "f4"), 0.5
    found = check(accumulate, *arguments, UNLOCK="acq_rel", grid=3, expect={"totals": 1.5})
    assert found and "128 threads" in found.covered, found
    found = check(accumulate, *arguments, "relaxed", grid=3, num_warps=2)
    assert found.kind == "data race" and "tl.store" in found.trace[0].code
    with pytest.raises(bl.LabError, match="needs a value for UNLOCK"):
        check(accumulate, *arguments, grid=3)


@cuda.jit(device=True)
def next_block():
    return (cuda.blockIdx.x + 1) % cuda.gridDim.x


@cuda.jit
def pass_on(rows, out, meets):
    rows[cuda.blockIdx.x, cuda.threadIdx.x] = cuda.blockIdx.x
    if meets:
        cuda.cg.this_grid().sync()
    out[cuda.grid(1)] = rows[next_block(), cuda.threadIdx.x]


def test_a_numba_kernel_with_a_grid_barrier():
    arrays, expect = (np.zeros((3, 32)), np.zeros(96)), {"out": np.repeat([1, 2, 0], 32)}
    assert (found := check(pass_on, *arrays, True, grid=3, block=32, expect=expect)), found
    found = check(pass_on, *arrays, False, grid=3, block=32)
    assert found.kind == "data race" and "rows[" in found.trace[0].code


@cute.kernel
def reverse(rows: cute.Tensor, offset: cutlass.Int32, meets: cutlass.Constexpr):
    row, column = cute.arch.block_idx()[0], cute.arch.thread_idx()[0]
    value = rows[row, 63 - column]
    if cutlass.const_expr(meets):
        cute.arch.sync_threads()
    rows[row, column] = value + offset


def test_a_cute_dsl_kernel():
    rows = ramp(128).reshape(2, 64)
    found = check(reverse, rows, 5, True, grid=2, block=64, expect={"rows": rows[:, ::-1] + 5})
    assert found, found
    assert check(reverse, rows, 5, False, grid=2, block=64).kind == "data race"


def test_anything_else_is_refused():
    with pytest.raises(bl.LabError, match="takes the path"):
        check(len, grid=1, block=1)
