"""The grid barriers on a GPU, in kernels such as users write."""

import numpy as np
import pytest
from collectives.on_gpu import launch_in_turn
from grid import programs

from barrierlab.run.compiler import build
from barrierlab.run.hardware import require_gpu
from barrierlab.run.worker import GPU_WORKER
from barrierlab.spec.catalogue import find

pytestmark = pytest.mark.gpu


def assert_turns(program, calls):
    """Each call is blocks, threads and values. All of them share one state."""
    (built,) = build(require_gpu(), program)
    sized = [(blocks, threads, values.size, values) for blocks, threads, values in calls]
    results = GPU_WORKER.call(launch_in_turn, built, sized)
    for (*_, values), result in zip(calls, results, strict=True):
        np.testing.assert_array_equal(result, programs.turned(values))


@pytest.mark.parametrize("name", programs.BARRIERS)
def test_one_state_serves_any_size_when_the_last_block_keeps_one_thread(name):
    card = require_gpu()
    if card.backend not in find(name)[0].backends:
        pytest.skip(f"needs a GPU that {name} is written for")
    sms = card.sm_count
    shapes = [(sms, 256), (3, 32), (2 * sms + 9, 288), (3 * sms + 5, 32), (6 * sms + 1, 2)]
    shapes += [(8 * sms + 1, 64), (1, 1024), (sms, 256), (2, 1), (5, 33)]
    calls = [(b, t, np.arange((b - 1) * t + 1, dtype="u4")) for b, t in shapes]
    assert_turns(programs.whole_grid(name), calls)


@pytest.mark.nvidia
@pytest.mark.parametrize("group", programs.GROUPS)
def test_a_group_of_warps_in_a_subset_of_blocks(group):
    sms = require_gpu().sm_count
    calls = [(2 * n, 128, np.arange(2 * n * 64, dtype="u4").reshape(2, -1)) for n in (sms, 3)]
    assert_turns(programs.two_heads(group), calls)
