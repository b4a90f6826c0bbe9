"""The rank logic, under a real mpiexec on this machine and with no GPU."""

import sys
import time
from pathlib import Path

import pytest
import rank_programs
from hypothesis import given, settings
from hypothesis import strategies as st

from barrierlab.ranks import job, nvshmem
from barrierlab.ranks.job import LAUNCHER, MpiJob
from barrierlab.ranks.topology import Placement, device_of, require_links, sharing
from barrierlab.run import compiler
from barrierlab.run.compiler import compile_program
from barrierlab.run.programs import task_program
from barrierlab.spec.catalogue import find
from barrierlab.spec.errors import KernelLost, LabError, Unsupported
from barrierlab.spec.plan import task_at


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def assert_all_end(pids):
    for _ in range(100):
        if not any(map(is_running, pids)):
            return
        time.sleep(0.1)
    pytest.fail("a rank outlived its job")


@pytest.mark.parametrize("size", [2, 4])
def test_every_rank_runs_in_a_process_of_its_own(size):
    (seen,) = MpiJob("ipc", size).iterate(rank_programs.ranks)
    assert [rank for rank, _ in seen] == list(range(size))
    assert len({pid for _, pid in seen}) == size


@pytest.mark.parametrize(
    ("victim", "fate", "status", "reason"),
    [
        (2, "SIGKILL", "failed", r"rank 2 died \(Killed\) at or after round 20"),
        (1, "SIGSTOP", "hung", "rank 1 did not arrive for round 20"),
        (2, "sleeps", "hung", "rank 2 did not arrive for round 20"),
        (1, "lags", "hung", "rank 1 never arrived in round 23"),
        (2, "traps", "failed", "rank 2, at or after round 20: it trapped"),
    ],
)
def test_a_lost_rank_ends_the_job_and_is_named(victim, fate, status, reason):
    items = []
    with pytest.raises(KernelLost, match=reason) as lost:
        for item in MpiJob("ipc", 3).iterate(rank_programs.rounds, victim, fate):
            items.append(item)
    assert lost.value.status == status
    assert items[1:] == [0, 10]
    assert_all_end(items[0])


def test_the_death_of_the_reporting_rank_is_named_too():
    with pytest.raises(KernelLost, match="rank 0 died"):
        list(MpiJob("ipc", 2).iterate(rank_programs.rounds, 0, "SIGKILL"))


def test_one_ranks_objection_is_raised_with_its_rank():
    with pytest.raises(LabError, match="on rank 1: stale data"):
        list(MpiJob("ipc", 2).iterate(rank_programs.rounds, 1, "objects"))


def test_abandoning_a_job_ends_its_ranks():
    items = MpiJob("ipc", 2).iterate(rank_programs.rounds, 1, "sleeps")
    pids = next(items)
    items.close()
    assert_all_end(pids)


def test_a_rank_that_never_starts_is_named(tmp_path, monkeypatch):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\n[ $PMI_RANK = 1 ] && exec sleep 600\nexec {sys.executable} "$@"')
    python.chmod(0o755)
    monkeypatch.setenv(LAUNCHER, MpiJob("ipc", 2).command()[0])
    monkeypatch.setattr(sys, "executable", str(python))
    with pytest.raises(KernelLost, match="rank 1 never started"):
        list(MpiJob("ipc", 2).iterate(rank_programs.ranks, silence_s=5))


def test_a_launcher_that_fails_is_quoted(monkeypatch):
    monkeypatch.setenv(LAUNCHER, "mpiexec --no-such-option")
    with pytest.raises(KernelLost, match=r"ended early.*no-such-option"):
        list(MpiJob("ipc", 2).iterate(rank_programs.ranks))


def test_what_is_missing_is_named(monkeypatch):
    monkeypatch.setenv(LAUNCHER, "no-such-mpiexec")
    with pytest.raises(Unsupported, match="needs no-such-mpiexec"):
        MpiJob("ipc", 2).command()
    monkeypatch.setattr(job, "find_spec", lambda name: None)
    with pytest.raises(Unsupported, match="needs mpi4py"):
        MpiJob("ipc", 2).command()
    monkeypatch.setattr(compiler.pathfinder, "find_nvidia_header_directory", lambda name: None)
    with pytest.raises(Unsupported, match="needs NVSHMEM"):
        compiled("team/tuned", "nvshmem", "sm_90")


def test_many_ranks_need_named_nodes(monkeypatch):
    monkeypatch.delenv(LAUNCHER, raising=False)
    with pytest.raises(Unsupported, match="needs 132 ranks"):
        MpiJob("nvshmem", 132).command()
    monkeypatch.setenv(LAUNCHER, "mpiexec -f 'my hosts'")
    assert MpiJob("nvshmem", 132).command()[1:] == ["-f", "my hosts", "-n", "132"]
    with pytest.raises(Unsupported, match="needs 132 ranks"):
        MpiJob("ipc", 132).command()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=12), st.integers(1, 4))
def test_ranks_share_a_gpu_only_where_they_outnumber_them(nodes, devices):
    seats = [Placement(n, f"{n}{device_of(rank, nodes, devices)}") for rank, n in enumerate(nodes)]
    pair = sharing(seats)
    assert (pair is not None) == (max(map(nodes.count, nodes)) > devices)
    assert pair is None or (pair[0] < pair[1] and seats[pair[0]] == seats[pair[1]])


def test_links_that_are_lacking_are_named():
    both = frozenset("xy")
    nvlink = [Placement("a", gpu, both, both) for gpu in "xy"]
    pcie = [Placement("a", gpu, both) for gpu in "xy"]
    apart, two_nodes = (
        [Placement("a", "x"), Placement("a", "y")],
        [Placement("a", "x"), Placement("b", "y")],
    )
    require_links(nvlink, "ipc", atomics=True)
    require_links(pcie, "ipc", atomics=False)
    require_links(two_nodes, "nvshmem", atomics=True)
    for seats, reason in (
        (pcie, "no native peer atomics"),
        (apart, "no peer access"),
        (two_nodes, "different nodes"),
    ):
        with pytest.raises(Unsupported, match=f"ranks 0 and 1 .*{reason}"):
            require_links(seats, "ipc", atomics=True)


def compiled(name, transport, arch):
    point = {"participants": 2, "transport": transport, "operation": "barrier"}
    return compile_program(task_program(task_at(find(name)[0], point)), arch)


@pytest.mark.parametrize("arch", ["sm_90", "gfx942"])
def test_the_peer_transport_compiles(arch):
    assert b"bl_offsets" in compiled("team/tuned", "ipc", arch).read_bytes()


@pytest.mark.parametrize("name", ["team/by_size", "team/nvshmem"])
def test_the_nvshmem_transport_compiles_and_links(name):
    linked = nvshmem.link(compiled(name, "nvshmem", "sm_90"), "sm_90").read_bytes()
    assert b"bl_check" in linked
    assert b"nvshmemi_device_lib_version_d" in linked
