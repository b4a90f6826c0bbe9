"""What the on-chip headers refuse, and what they compile to."""

import re
from pathlib import Path

import pytest
from fake_gpu import CARD
from onchip import sass

from barrierlab.run.compiler import compile_program
from barrierlab.run.programs import program_of
from barrierlab.spec.catalogue import find
from barrierlab.spec.errors import CompileError, LabError, Unsupported
from barrierlab.spec.plan import parse_axes, task_at

HEADERS = ("support/mbarrier_array.cuh", "handoff/tuned.cuh", "pipeline/bulk_peer.cuh")


def ptx_of(statements, arch="sm_90"):
    body = (
        "using namespace bl;\n"
        'extern "C" __global__ void kernel(u32* data) {\n'
        f"  [[maybe_unused]] Mbarrier& m = block_shared<Mbarrier>();\n  {statements};\n}}\n"
    )
    return compile_program(program_of(*HEADERS, body=body), arch, ptx=True).read_text()


def turns(ids):
    return f"handoff::Tuned<{ids}> turns(nullptr, 1); turns.set_up(), turns.enter(), turns.leave()"


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("m.init(constant<0>)", "arrival count must be 1 to 1048575"),
        ("m.arrive(constant<1048576>)", "arrival count must be 1 to 1048575"),
        ("m.expect_tx(constant<1048576>)", "byte count must be 0 to 1048575"),
        ("m.bulk_copy(data, data, constant<24>)", "multiple of 16"),
        ("m.peer(constant<16>)", "cluster rank must be 0 to 15"),
        ("block_shared<MbarrierArray<2>>()[constant<2>]", "below the array's size"),
        ("m.arrive<Scope::device>()", "scope is block or cluster"),
        ("NamedBarrier(ReservedId(constant<16>), constant<64>)", "id must be 0 to 15"),
        ("NamedBarrier(UserId(constant<8>), constant<64>)", "id must be 0 to 7"),
        ("NamedBarrier(UserId(constant<0>), constant<48>)", "multiple of 32"),
        ("NamedBarrier(UserId(constant<0>), constant<1056>)", "up to 1024"),
        (turns("UserIds<6, 4, 6>"), "two groups share a barrier id"),
        (turns("UserIds<6, 8>"), "id must be 0 to 7"),
        (turns("ReservedIds<0, 1>"), "belongs to __syncthreads"),
        (turns("ReservedIds<16, 1>"), "id must be 1 to 15"),
        (turns("UserIds<1>"), "2 to 8 warpgroups"),
        ("pipeline::BulkPeer<17, 2, 64>(nullptr, 1)", "cluster size must be 2 to 16"),
        ("pipeline::BulkPeer<2, 2, 40>(nullptr, 1)", "multiple of 16"),
    ],
)
def test_a_bad_constant_does_not_compile(statements, message):
    with pytest.raises(CompileError, match=message):
        ptx_of(statements)


# Each operation, its least architecture, and the instruction that it must give there.
OPERATIONS = [
    ("m.init(constant<1048575>)", 80, "mbarrier.init"),
    ("m.inval()", 80, "mbarrier.inval"),
    ("m.arrive()", 80, "mbarrier.arrive.release.cta"),
    ("m.wait(0)", 80, "mbarrier.test_wait.parity.acquire.cta"),
    ("m.arrive_after_copies()", 80, "cp.async.mbarrier.arrive.noinc"),
    ("m.arrive(constant<2>)", 90, "mbarrier.arrive.release.cta"),
    ("m.try_wait(0)", 90, "mbarrier.try_wait.parity.acquire.cta"),
    ("m.wait<Scope::cluster>(0)", 90, "mbarrier.try_wait.parity.acquire.cluster"),
    ("m.expect_tx(constant<0>)", 90, "mbarrier.expect_tx"),
    ("m.arrive_expect_tx(constant<16>)", 90, "mbarrier.arrive.expect_tx"),
    ("m.peer(constant<1>).arrive()", 90, "mbarrier.arrive.release.cluster.shared::cluster"),
    ("m.bulk_copy(data, data, constant<16>)", 90, "cp.async.bulk"),
    ("publish_mbarriers()", 90, "fence.mbarrier_init.release.cluster"),
]


def test_the_suspend_hint_reaches_the_instruction():
    """It is only a limit, and an H100 wakes long before it, so a kernel cannot see it."""
    ptx = ptx_of("m.try_wait(0, 123456)")
    hints = re.findall(r"mbarrier\.try_wait[^;]*, (\S+);", ptx)
    assert hints
    assert all(hint == "123456" or f"{hint}, 123456;" in ptx for hint in hints)


@pytest.mark.parametrize(("statements", "least", "instruction"), OPERATIONS)
def test_an_operation_gives_its_instruction_or_is_refused(statements, least, instruction):
    assert instruction in ptx_of(statements, f"sm_{least}")
    with pytest.raises(CompileError, match=f"needs? sm_{least}"):
        ptx_of(statements, {80: "sm_75", 90: "sm_80"}[least])


def test_hip_refuses_what_it_lacks():
    with pytest.raises(CompileError, match="AMD cards have no named barriers"):
        compile_program(program_of("block/named.cuh"), "gfx942")


def test_a_constant_group_has_constant_ids_and_no_checks():
    ptx = ptx_of(turns("UserIds<6, 4>"))
    constants = dict(re.findall(r"mov\.\w+\s+(%r\d+), (\d+);", ptx))
    used = re.findall(r"barrier\.(sync|arrive) (%r\d+), (%r\d+);", ptx)
    assert [(verb, constants[id_], constants[count]) for verb, id_, count in used] == [
        ("arrive", "14", "256"),
        ("sync", "12", "256"),
        ("arrive", "14", "256"),
    ]
    assert "trap" not in ptx


def late_reads(arch="sm_90"):
    return compile_program(program_of(Path(__file__).parent / "onchip/late_reads.cuh"), arch)


@pytest.mark.parametrize("kernel", ["tuned", "transactions"])
def test_a_read_of_a_peer_ends_before_the_arrival(kernel):
    """Add a compiler to `acquire_fence_awaits_loads` only once this passes with it there."""
    assert sass.peer_read_ends_before_the_arrival(late_reads(), kernel)


def test_the_restricted_release_alone_leaves_that_read_in_flight():
    assert not sass.peer_read_ends_before_the_arrival(late_reads(), "release_only")


@pytest.mark.parametrize("kernel", ["tuned", "transactions"])
def test_an_untested_architecture_takes_the_full_release(kernel):
    code = sass.instructions(late_reads("sm_100"), kernel)
    assert any("MEMBAR.ALL.GPU" in instruction.text for instruction in code)


@pytest.mark.parametrize("kernel", ["bulk", "bulk_peer"])
def test_a_proxy_fence_stands_between_reading_a_stage_and_freeing_it(kernel):
    code = sass.between(late_reads(), kernel, r"\bLDS", r"SYNCS\.ARRIVE")
    assert any("FENCE.VIEW.ASYNC" in instruction.text for instruction in code)


@pytest.mark.parametrize(
    ("barrier", "point", "reason"),
    [
        ("block/named", {"participants": 96, "groups": 2}, "2 groups of whole warps"),
        ("block/named", {"participants": 1025}, "1 to 1024 threads"),
        ("block/named", {"participants": 1024, "payload_bytes": 1024}, "B of shared memory"),
        ("handoff/tuned", {"participants": 9}, "2 to 8 warpgroups"),
        ("cluster/tuned", {"participants": 17}, "2 to 16 blocks"),
        ("pipeline/bulk", {"participants": 4, "payload_bytes": 24}, "multiple of 16, not 24"),
        ("pipeline/bulk", {"participants": 4, "payload_bytes": 1 << 16}, "B of shared memory"),
        ("pipeline/bulk_peer", {"participants": 4, "shared_traffic": "reads"}, "in one block"),
    ],
)
def test_a_point_that_cannot_run_says_why(barrier, point, reason):
    with pytest.raises(Unsupported, match=reason):
        task_at(find(barrier)[0], point).shape(CARD)


def test_a_cluster_size_out_of_range_names_the_range():
    with pytest.raises(LabError, match=r"cluster_blocks=17 .* from 2 to 16"):
        parse_axes(find("pipeline/bulk_peer"), {"cluster_blocks": 17})
