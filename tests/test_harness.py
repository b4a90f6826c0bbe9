"""What the harness compiles for a point, and how it times a chain of launches."""

import re

import fake_gpu
import pytest
from fake_gpu import CARD, CARDS

from barrierlab.run.compiler import compile_program
from barrierlab.run.programs import task_program
from barrierlab.spec.catalogue import find
from barrierlab.spec.plan import task_at


def task(barrier, **point):
    return task_at(find(barrier)[0], {"participants": 132, **point})


def ptx_of(kernel, barrier, **point):
    program = task_program(task(barrier, **point), card=CARD)
    ptx = compile_program(program, "sm_90", ptx=True).read_text()
    return ptx.split(f".entry {kernel}(")[1].split(".entry ")[0]


def test_a_timed_round_moves_its_payload_in_unrolled_vectors():
    ptx = ptx_of("bl_time", "grid/counter", payload_bytes=16384)
    assert len(re.findall(r"st\.global\.v4", ptx)) == 4
    assert len(re.findall(r"ld\.global\.v4", ptx)) == 4


def test_a_dependent_step_only_loads_and_stores_after_its_wait():
    after = ptx_of("bl_step", "launch/dependent", payload_bytes=1024).split("griddepcontrol.wait")[
        1
    ]
    until_the_check = after.split("bra")[0]
    assert re.findall(r"\b(ld|st)\.global", until_the_check) == ["ld", "st"]
    assert "globaltimer" not in after


def test_the_minimal_kernel_holds_no_payload_and_no_cap_on_registers():
    ptx = ptx_of("bl_minimal", "grid/counter", payload_bytes=16384, skew_ns=100)
    assert "red." in ptx
    assert not re.search(r"\.v4|%clock|\.maxntid", ptx)


@pytest.mark.parametrize(
    ("point", "is_capped"),
    [
        ({"participants": 4 * 132}, False),
        ({"participants": 4 * 132 + 1}, True),
        ({"participants": 4 * 132, "traffic": "dram_read"}, True),
        ({"participants": 132, "threads": 1024}, False),
        ({"participants": 132, "threads": 1024, "grids": 2}, True),
    ],
)
def test_registers_are_capped_only_where_the_grid_needs_it(point, is_capped):
    per_sm = task("grid/counter", **point).macros(CARD)["BL_LARGEST_BLOCKS_PER_SM"]
    assert per_sm == (2 if is_capped else 1)


@pytest.mark.parametrize("card", ["hopper", "few_sms", "turing"])
def test_a_whole_launch_is_timed_for_all_its_rounds(card):
    table = fake_gpu.sweep("grid/counter", card, participants=4, rounds_per_launch=["steady", 3])
    times = dict(zip(table["rounds_per_launch"], table["median_ns"], strict=True))
    assert times[3] == pytest.approx(3 * times["steady"], rel=0.01)
    assert table["registers"].notna().all()


@pytest.mark.parametrize(
    ("card", "grids", "reason"), [(CARDS["amd"], 1, "needs a graph"), (CARD, 2, "one grid")]
)
def test_a_whole_launch_that_cannot_be_timed_says_why(card, grids, reason):
    table = fake_gpu.sweep("grid/counter", card, participants=4, rounds_per_launch=3, grids=grids)
    assert table["status"].tolist() == ["skipped"]
    assert reason in table["reason"][0]
