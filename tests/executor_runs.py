"""Small kernels on the executor, for its tests."""

from functools import cache
from pathlib import Path

import executor_forms
import numpy as np

from barrierlab.checking.executor import Launch, Machine, Module
from barrierlab.run.compiler import compile_program
from barrierlab.run.programs import program_of

FOLDER = Path(__file__).with_name("executor")


@cache
def ptx_of(name, *options):
    program = program_of(FOLDER / name, options=("-lineinfo", *options))
    return compile_program(program, "compute_90", ptx=True).read_bytes().rstrip(b"\0")


@cache
def module_of(name, *options):
    return Module(ptx_of(name, *options))


def run_on(module, kernel, grid, block, arrays, scalars=(), seed=0, launch=None, **options):
    machine = Machine(module)
    addresses = [machine.buffer(name, array).address for name, array in arrays.items()]
    arguments = [*addresses, *scalars]
    return machine.run(Launch(kernel, grid, block, arguments, **launch or {}), seed, **options)


def results_of_forms(seed):
    results = np.zeros((len(executor_forms.FORMS), executor_forms.THREADS), "u8")
    arrays = {"operands": executor_forms.operands(seed), "results": results}
    module = Module(executor_forms.kernel_text())
    assert run_on(module, "forms", 1, executor_forms.THREADS, arrays).findings == ()
    return results


def race_free_input(seed):
    return np.random.default_rng(seed).integers(0, 2**32, 4096, "u4")


def race_free_output(kernel, seed, schedule=0):
    arrays = {"in": race_free_input(seed), "out": np.zeros(4096, "u4")}
    assert run_on(module_of("race_free.cu"), kernel, 4, 128, arrays, seed=schedule).findings == ()
    return arrays["out"]
