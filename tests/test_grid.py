"""The grid barriers in kernels such as users write, on the PTX executor, and their machine code."""

import re
import subprocess

import numpy as np
import pytest
from grid import programs
from grid.programs import machine_for

from barrierlab.checking.executor import Launch
from barrierlab.run.compiler import compile_program
from barrierlab.run.programs import program_of

SHARDED = "bl::grid::MirroredBarrier<true, bl::ShardLayout<2, 4>>"


def assert_turns(machine, values, shapes, start="after completion", seeds=4):
    """Launches every shape in turn on one state, under each seed."""
    state, buffer = machine.variables["the_state"], machine.buffer("values", values)
    arguments = [state.address, buffer.address, values.size]
    for seed in range(seeds):
        expected = values.copy()
        for _ in shapes:
            expected = programs.turned(expected)
        launches = [Launch("run", *shape, arguments, start=start) for shape in shapes]
        assert machine.run(launches, seed).finding is None
        np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize("name", programs.BARRIERS)
def test_made_before_a_dependent_launchs_wait_and_left_by_spare_threads(name):
    # The last block keeps one thread in the first two shapes.
    machine = machine_for(programs.whole_grid(name))
    assert_turns(machine, np.arange(129, dtype="u4"), [(5, 32), (3, 64), (4, 40)], "dependent")


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_every_layout_of_shards_serves_warps_with_any_number_of_lanes(arch):
    machine = machine_for(programs.whole_grid("grid/tuned", SHARDED), arch)
    shapes = [(2, 64), (3, 32), (5, 16), (9, 8), (6, 12), (22, 3), (65, 1)]
    assert_turns(machine, np.arange(65, dtype="u4"), shapes, seeds=3)


@pytest.mark.parametrize("group", programs.GROUPS)
def test_a_group_of_warps_in_a_subset_of_blocks(group):
    values = np.arange(2 * 3 * 64, dtype="u4").reshape(2, -1)
    assert_turns(machine_for(programs.two_heads(group)), values, [(6, 128), (6, 96)])


USES = {
    "grid/tuned": ("bl::grid::Tuned", "barrier.sync()"),
    "grid/unordered": ("bl::grid::Unordered", "barrier.sync()"),
    "grid/cooperative": ("bl::grid::Cooperative", "barrier.sync()"),
    "dependency/tuned": ("bl::dependency::Tuned<>", "barrier.signal(), barrier.wait(1)"),
    "last_block/tuned": ("bl::last_block::Tuned", "barrier.arrive()"),
}
MINIMAL = """extern "C" __global__ void run_{0}({1}::State* state, int rounds) {{
  {1} barrier(state);
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {2};
}}"""


def machine_code(names, arch):
    """Returns the SASS of a minimal kernel for each name."""
    body = "\n".join(MINIMAL.format(i, *USES[name]) for i, name in enumerate(names))
    cubin = compile_program(program_of(*(f"{name}.cuh" for name in names), body=body), arch)
    sections = subprocess.check_output(["nvdisasm", "-c", cubin], text=True).split("\n.text.run_")
    return {names[int(section[0])]: section for section in sections[1:]}


@pytest.mark.parametrize("arch", ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"])
def test_a_round_has_one_full_fence_at_most(arch):
    fences = {"grid/tuned": 1, "grid/unordered": 0, "dependency/tuned": 1, "last_block/tuned": 1}
    kernels = machine_code(list(fences), arch)
    # Older compilers put a block-scope fence before each full one, grid.sync's too.
    full_fence = re.compile(r"MEMBAR\.\w+\.(?!CTA)")
    assert {name: len(full_fence.findall(code)) for name, code in kernels.items()} == fences


def test_the_tuned_barrier_stays_converged_and_within_eight_registers_of_grid_sync():
    kernels = machine_code(["grid/tuned", "grid/cooperative"], "sm_90")
    highest = {name: max(map(int, re.findall(r"\bR(\d+)", code))) for name, code in kernels.items()}
    assert highest["grid/tuned"] <= highest["grid/cooperative"] + 8
    assert "BRA.DIV" not in kernels["grid/tuned"]


def test_a_group_of_warps_in_a_subset_of_blocks_compiles_for_hip():
    built = compile_program(programs.two_heads("SoftwareBarrierGroup<64, 64>"), "gfx942")
    assert b"the_state" in built.read_bytes()
