"""Our own headers pass with no favours, and each fence, acquire and release in them is needed."""

import re
from pathlib import Path

import pytest

import barrierlab as bl
from barrierlab.checking.mutation import mutate
from barrierlab.spec.catalogue import find

# These order memory only by instructions that have no weaker form, or by a kernel boundary.
WITHOUT_MUTANTS = {
    *("block/named", "block/syncthreads", "handoff/notify_all", "handoff/ring", "handoff/tuned"),
    *("launch/dependent", "launch/graph", "launch/stream", "launch_allgather/dependent"),
}
# The files in which some mutant of a header lives.
SURVIVORS = {
    # The acquire before the arrival keeps ptxas from moving reads. test_onchip.py holds its SASS.
    "cluster/transactions": {"cluster/transactions.cuh"},
    "cluster/tuned": {"cluster/tuned.cuh"},
    # A change of grid size borrows a whole barrier, whose ordering no checked case needs in full.
    **{
        name: {"support/tally.cuh"}
        for name in ("allgather/tuned", "exchange/flags", "grid/flags", "grid/tree")
    },
    # Before sm_90 a wait cannot be relaxed, and an acquire and a release are the same fence twice.
    "pipeline/cp_async": {"support/mbarrier.cuh"},
    "team/atomic": {"transport/stores.cuh"},
    "team/direct": {"transport/stores.cuh"},
    # Its first loads acquire only to forbid load buffering, which the executor never shows.
    "grid/unordered": {"support/mirrored_tallies.cuh"},
}


def wraps_a_vendors(header):
    return header.needs or re.search(
        r"cooperative_groups|grid_sync|<cuda/", header.path.read_text()
    )


@pytest.mark.parametrize("name", [each.name for each in find() if not wraps_a_vendors(each)])
def test_it_passes_everything_and_every_mutant_is_caught(name):
    (verdict,) = bl.check(name, on="cpu", schedules=200)
    assert verdict and not verdict.notes, verdict
    mutations = mutate(find(name)[0], 100)
    assert bool(mutations) == (name not in WITHOUT_MUTANTS)
    lived = [each for each in mutations if not each.caught_as]
    assert {each.where.partition(":")[0] for each in lived} == SURVIVORS.get(name, set()), lived


def test_each_fence_is_dropped_and_narrowed_on_each_architecture():
    changes = {mutation.change for mutation in mutate(find("grid/counter")[0], 100)}
    assert changes == {
        "drop this acquire fence",
        "drop this release fence",
        "drop this two-way fence",
        "narrow this acquire fence to cluster scope",
        "narrow this release fence to cluster scope",
        "narrow this two-way fence to block scope",
    }


def test_a_needless_fence_is_found():
    (header,) = find(Path(__file__).parent / "correct/wide_ticket.cuh")
    lived = {mutation.where for mutation in mutate(header, 50) if not mutation.caught_as}
    assert "wide_ticket.cuh:9" in lived and "wide_ticket.cuh:15" not in lived
