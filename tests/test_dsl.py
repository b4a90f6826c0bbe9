"""The grid barrier and the float sum from Triton, numba-cuda and CuTe DSL."""

import re

import dsl_kernels
import numpy as np
import pytest
import triton
from dsl_kernels import example
from numba import cuda
from numba.cuda import types
from test_gpu_take_home import smoothed
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import barrierlab as bl
from barrierlab.dsl import triton as on_triton
from barrierlab.dsl.inline_ptx import inline_ptx
from barrierlab.dsl.launching import state_bytes
from barrierlab.run.worker import GPU_WORKER

_TYPES = {"x": "*fp32", "out": "*fp32", "steps": "i32", "state": "*u8"}


def triton_ptx(kernel, arch=90, options=None, **constants):
    signature = {name: _TYPES.get(name, "constexpr") for name in kernel.arg_names}
    aligned = {(0,): [["tt.divisibility", 16]]}
    source = ASTSource(kernel, signature, constants, aligned)
    return triton.compile(source, GPUTarget("cuda", arch, 32), options).asm["ptx"]


def numba_ptx(arch=90):
    signature = (types.float32[::1], types.int32, types.uint8[::1])
    kernel = example("numba").py_func
    return cuda.compile_ptx(kernel, signature, device=False, cc=divmod(arch, 10))[0]


@pytest.mark.parametrize(("arch", "fence"), [(80, "fence.acq_rel"), (120, "fence.release")])
def test_each_architecture_gets_its_own_fence(arch, fence):
    assert fence in triton_ptx(example("triton"), arch, BLOCK=256)
    assert fence in numba_ptx(arch)


def test_a_kernel_without_grid_init_does_not_compile():
    with pytest.raises(Exception, match="made_by_grid_init"):
        triton_ptx(dsl_kernels.without_init)


def test_triton_prefetches_no_load_across_the_barrier():
    assert "cp.async" in triton_ptx(dsl_kernels.staged, MEET=False)
    assert "cp.async" not in triton_ptx(dsl_kernels.staged, MEET=True)


def test_dynamic_shared_memory_keeps_the_alignment_that_triton_assumes():
    sizes = re.findall(r"\.shared \.align 1024 .*\[(\d+)\]", inline_ptx("grid_init", 90).text)
    assert sizes
    assert all(int(size) % 1024 == 0 for size in sizes)
    assert not re.search(r"(?m)^\.shared", inline_ptx("grid_sum", 90).text)


def test_an_edited_header_changes_tritons_cache_key(monkeypatch):
    before = triton.jit(on_triton.grid_sync.fn).cache_key
    monkeypatch.setattr(on_triton, "_VERSION", triton.language.constexpr("another"))
    assert triton.jit(on_triton.grid_sync.fn).cache_key != before


@pytest.mark.gpu
@pytest.mark.nvidia
@pytest.mark.parametrize("run", [dsl_kernels.run_triton, dsl_kernels.run_numba])
def test_a_launch_refuses_what_would_hang_and_a_state_serves_any_grid(run):
    if run is dsl_kernels.run_triton:
        pytest.importorskip("torch")
    (too_many, no_state), rings = GPU_WORKER.call(run)
    assert "cannot be resident" in too_many
    assert "no argument is a state" in no_state
    for ring in rings:
        np.testing.assert_allclose(ring, smoothed(np.arange(ring.size), 4), rtol=1e-4)


def checked(kernel, blocks, x, *arguments, **launch):
    state = np.zeros(state_bytes(), np.uint8)
    return bl.check_kernel(kernel, x, *arguments, state, grid=blocks, schedules=100, **launch)


def assert_smooths(verdict, size, steps):
    assert verdict.status == "pass", str(verdict)
    ring = next(iter(verdict.arrays.values()))[:size]
    np.testing.assert_allclose(ring, smoothed(np.arange(size), steps), rtol=1e-4)


@pytest.mark.parametrize("arch", [80, 90])
def test_the_checker_passes_the_triton_example(arch):
    x = np.arange(2 * 3 * 128, dtype="f4")
    verdict = checked(example("triton"), 3, x, 2, BLOCK=128, launches=2, arch=arch)
    assert_smooths(verdict, 3 * 128, steps=4)


def test_the_checker_passes_the_numba_example():
    x = np.arange(2 * 3 * 64, dtype="f4")
    assert_smooths(checked(example("numba"), 3, x, 4, block=64), 3 * 64, steps=4)


@pytest.mark.parametrize(("rows", "columns", "warps"), [(2, 8, 4), (8, 32, 4), (16, 64, 1)])
def test_a_triton_sum_counts_each_element_once_in_any_layout(rows, columns, warps):
    x = np.random.default_rng(0).integers(9, size=(3, rows, columns)).astype("f4")
    constants = {"ROWS": rows, "COLUMNS": columns, "num_warps": warps}
    verdict = checked(dsl_kernels.sums, 3, x, np.zeros((3, 4), "f4"), **constants)
    assert verdict.status == "pass", str(verdict)
    assert verdict.arrays["out"].tolist() == dsl_kernels.expected_sums(x)


def test_the_checker_passes_the_cute_example():
    x = np.arange(2 * 3 * 64, dtype="f4")
    assert_smooths(checked(example("cute"), 3, x, 4, block=64), 3 * 64, steps=4)


def test_the_cute_launch_compiles_and_refuses_a_partial_warp():
    import cutlass
    from cutlass.cute.runtime import make_fake_compact_tensor as tensor

    from barrierlab.dsl.cute import launch

    x, state = tensor(cutlass.Float32, (1024,)), tensor(cutlass.Uint8, (state_bytes(),))
    assert cutlass.cute.compile(example("cute", "run"), x, 2, state, options="--gpu-arch sm_90a")
    with pytest.raises(bl.LabError, match="whole warps"):
        launch(None, (2, 1, 1), (40, 1, 1))
