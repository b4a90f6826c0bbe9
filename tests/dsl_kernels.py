"""Triton kernels for test_dsl.py, and what that test runs on a GPU."""

import runpy

import numpy as np
import pytest
import triton
import triton.language as tl

from barrierlab.dsl import numba as on_numba
from barrierlab.dsl import triton as on_triton
from barrierlab.dsl.triton import grid_init, grid_sum, grid_sync
from barrierlab.spec.errors import LabError
from barrierlab.spec.paths import ROOT


def example(language, name="smooth"):
    return runpy.run_path(ROOT / f"examples/from_{language}.py")[name]


@triton.jit
def sums(x, out, state, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """The sums of a tile, of its first row, of its rows' maxima, and of a scalar."""
    grid_init(state)
    first = x + tl.program_id(0) * ROWS * COLUMNS + tl.arange(0, COLUMNS)
    tile = tl.load(first[None, :] + tl.arange(0, ROWS)[:, None] * COLUMNS)
    out += 4 * tl.program_id(0)
    tl.store(out, grid_sum(tile))
    tl.store(out + 1, grid_sum(tl.load(first)))
    tl.store(out + 2, grid_sum(tl.max(tile, axis=1)))
    tl.store(out + 3, grid_sum(tl.program_id(0) + 1))


def expected_sums(x):
    blocks = len(x)
    return [[x.sum(), x[:, 0].sum(), x.max(axis=2).sum(), blocks * (blocks + 1) / 2]] * blocks


@triton.jit
def without_init(x):
    grid_sync()


@triton.jit
def staged(x, steps, state, MEET: tl.constexpr):
    grid_init(state)
    i = tl.arange(0, 512)
    for step in tl.range(steps, num_stages=3):
        tl.store(x + (step + 1) * 512 + i, tl.load(x + step * 512 + i) + 1)
        if MEET:
            grid_sync()


def refusal(launch, *arguments, **options):
    with pytest.raises(LabError) as error:
        launch(*arguments, **options)
    return str(error.value)


def run_triton():
    """Two refusals, then launches of several sizes on one state."""
    import torch

    smooth, state = example("triton"), on_triton.new_state()
    x = torch.zeros(1 << 22, device="cuda")
    most = on_triton.resident_blocks(smooth, x, 4, state, BLOCK=256)
    reasons = [
        refusal(on_triton.launch, smooth, most + 1, x, 4, state, BLOCK=256),
        refusal(on_triton.launch, smooth, 2, x, 4, state[:8], BLOCK=256),
    ]
    rings = []
    for blocks in (most, 3, most):
        x = torch.arange(2 * 256 * blocks, dtype=torch.float32, device="cuda")
        on_triton.launch(smooth, blocks, x, 4, state, BLOCK=256)
        rings.append(x[: 256 * blocks].cpu().numpy())
    tiles = torch.randint(9, (5, 8, 32), dtype=torch.float32, device="cuda")
    out = torch.zeros(5, 4, device="cuda")
    on_triton.launch(sums, 5, tiles, out, state, ROWS=8, COLUMNS=32)
    assert out.tolist() == expected_sums(tiles.cpu().numpy())
    return reasons, rings


def run_numba():
    from numba import cuda

    smooth, state = example("numba"), on_numba.new_state()
    x = cuda.to_device(np.zeros(1 << 22, "f4"))
    most = on_numba.resident_blocks(smooth, 256, x, 4, state)
    reasons = [
        refusal(on_numba.launch, smooth, most + 1, 256, x, 4, state),
        refusal(on_numba.launch, smooth, 2, 256, x, 4, state[:8]),
    ]
    assert "whole warps" in refusal(on_numba.launch, smooth, 2, 40, x, 4, state)
    rings = []
    for blocks in (most, 3, most):
        x = cuda.to_device(np.arange(2 * 256 * blocks, dtype="f4"))
        on_numba.launch(smooth, blocks, 256, x, 4, state)
        rings.append(x.copy_to_host()[: 256 * blocks])
    return reasons, rings
