"""Runs a kernel of kernels.cuh on the PTX executor or on a GPU.

A call is (blocks, threads, the kernel's count, values). All calls share one state, never reset.
"""

from functools import cache
from pathlib import Path

import pytest

from barrierlab.checking.executor import Launch, Machine, Module
from barrierlab.run.compiler import compile_program
from barrierlab.run.hardware import require_gpu
from barrierlab.run.programs import program_of
from barrierlab.run.worker import GPU_WORKER

KERNELS = Path(__file__).with_name("kernels.cuh")
EVERYWHERE = pytest.mark.parametrize("on", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])


def program(header, kernel, primitive, *more):
    body = f"""using Primitive = {primitive};
__device__ Primitive::State the_state;
extern "C" __global__ void run(Primitive::State* state, void* values, int count) {{
  {kernel}<{", ".join(["Primitive", *more])}>(state, values, count);
}}"""
    includes = f"{header}.cuh", "support/in_shared_memory.cuh", KERNELS
    # As under CuPy, which flushes subnormals in every kernel that it compiles.
    return program_of(*includes, body=body, options=["-ftz=true"])


@cache
def module_of(built):
    return Module(compile_program(built, "sm_90", ptx=True).read_text().rstrip("\0"))


def execute(machine, calls, seed=0, cluster=False):
    """Returns the outcome, and each call's values. Each launch may start during the one before."""
    state, launches, results = machine.variables["the_state"], [], []
    for blocks, threads, count, values in calls:
        results.append(values.copy())
        arguments = [state.address, machine.buffer("values", results[-1]).address, count]
        size = blocks if cluster else None
        launches.append(Launch("run", blocks, threads, arguments, cluster=size, start="dependent"))
    return machine.run(launches, seed), results


def run(on, built, calls, seed=0, mode="plain"):
    if on == "gpu":
        from .on_gpu import launch_in_turn

        cubin = compile_program(built, require_gpu().target)
        return GPU_WORKER.call(launch_in_turn, cubin, calls, mode)
    outcome, results = execute(Machine(module_of(built)), calls, seed)
    assert outcome.finding is None, outcome.finding
    return results


def shapes(on):
    """Sizes that grow and shrink, and reach every layout: one row, several, and groups."""
    if on == "cpu":
        return [(3, 64), (2, 288), (1, 544), (65, 64), (97, 32), (97, 64), (1, 32), (3, 64)]
    sms = require_gpu().sm_count
    crowds = [(2 * sms + 9, 288), (4 * sms, 256), (3 * sms + 5, 32), (6 * sms + 1, 32)]
    one_each = [(sms, 1024), (sms, 32), (sms, 256), (sms - 1, 96)]
    return [(sms, 256), (3, 32), *crowds, (8 * sms + 1, 64), (1, 512), *one_each]
