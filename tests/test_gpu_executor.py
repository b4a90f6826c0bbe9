"""Seeded race-free kernels give the same bits on the executor and on a card."""

import executor_forms
import numpy as np
import pytest
from executor_runs import module_of, ptx_of, race_free_input, race_free_output, results_of_forms

from barrierlab.run.hardware import find_gpu

pytestmark = [pytest.mark.gpu, pytest.mark.nvidia]
SEEDS = range(3)


@pytest.fixture
def load(tmp_path):
    import cupy

    if find_gpu().arch < 90:
        pytest.skip("needs sm_90")

    def loaded(ptx):
        (path := tmp_path / "module.ptx").write_bytes(ptx)
        module = cupy.RawModule(path=str(path))

        def run(kernel, grid, block, given, like):
            results = cupy.zeros(like.shape, like.dtype)
            module.get_function(kernel)((grid,), (block,), (cupy.asarray(given), results))
            return results.get()

        return run

    return loaded


def test_each_form_of_each_exact_instruction(load):
    on_card = load(executor_forms.kernel_text().encode())
    for seed in SEEDS:
        ours = results_of_forms(seed)
        theirs = on_card("forms", 1, executor_forms.THREADS, executor_forms.operands(seed), ours)
        assert [executor_forms.FORMS[i] for i in np.flatnonzero((ours != theirs).any(axis=1))] == []


def test_kernels_that_call_copy_and_synchronise(load):
    on_card, differing = load(ptx_of("race_free.cu")), set()
    for kernel in module_of("race_free.cu").kernels:
        for seed in SEEDS:
            ours = race_free_output(kernel, seed, schedule=seed)
            if not np.array_equal(ours, on_card(kernel, 4, 128, race_free_input(seed), ours)):
                differing.add(kernel)
    assert differing == set()
