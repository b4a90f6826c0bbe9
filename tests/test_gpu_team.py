"""Teams on a GPU: as blocks, and as ranks that share it."""

import os
from functools import partial
from pathlib import Path

import pytest
import rank_programs
from test_team import wrapper

import barrierlab as bl
from barrierlab.experiments import team_stages
from barrierlab.ranks.job import LAUNCHER, MpiJob
from barrierlab.run.compiler import compile_program
from barrierlab.run.hardware import require_gpu
from barrierlab.run.programs import task_program
from barrierlab.run.sampling import compare_on_gpu
from barrierlab.run.worker import GPU_WORKER
from barrierlab.spec.catalogue import find
from barrierlab.spec.errors import KernelLost
from barrierlab.spec.plan import task_at

pytestmark = pytest.mark.gpu

BROKEN = Path(__file__).parent / "broken"
PASSED_UNTIMED = (
    "skipped",
    "passed 12 checked rounds, but is not timed: ranks 0 and 1 share a GPU, which time-slices them",
)


@pytest.fixture(autouse=True)
def on_this_machine_and_one_gpu(monkeypatch):
    monkeypatch.delenv(LAUNCHER, raising=False)
    monkeypatch.setenv(
        "CUDA_VISIBLE_DEVICES", os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    )
    monkeypatch.setenv("NVSHMEM_REMOTE_TRANSPORT", "none")
    monkeypatch.setenv("NVSHMEM_BOOTSTRAP_UID_SOCK_IFNAME", "lo")


def outcomes(table):
    return {(row.status, row.reason) for row in table.itertuples()}


def test_every_caller_and_operation_on_strided_teams_at_once():
    table = bl.sweep(
        ["team/by_size", "team/tuned"],
        participants=[35],
        atomic_from=[2, 64],
        first=1,
        stride=2,
        teams=3,
        caller=["thread", "wave", "workgroup"],
        operation=["sync", "barrier"],
    )
    assert outcomes(table) == {("ok", "")}


@pytest.mark.parametrize(
    ("broken", "mended", "point"),
    [
        ("team_release_loop", "team/direct_waves", {"participants": 3, "stride": 2, "threads": 64}),
        ("team_erased_arrival", "team/atomic", {"participants": 64}),
    ],
)
def test_each_defect_hangs_and_its_mended_version_passes(broken, mended, point):
    table = bl.sweep([BROKEN / f"{broken}.cuh", mended], **point).set_index("barrier")
    assert table["status"].to_dict() == {broken: "hung", mended: "ok"}, outcomes(table)


def test_a_kernel_refuses_a_bad_team(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    GPU_WORKER.close()  # so that the next one writes where this test reads
    table = bl.sweep(wrapper(tmp_path, "{0, 0, 2}"), participants=2, threads=1)
    assert table["status"].item() == "failed"
    assert "stride must not be zero" in capfd.readouterr().out


def test_the_stages_agree_with_numpy():
    rows = list(team_stages.measure([1, 3, 4], [8192]))
    assert [row["status"] for row in rows] == ["ok"] * 6, rows


def test_the_stages_go_wrong_without_the_barrier():
    job = partial(team_stages.StagedJob, "plain", 2, 8192, with_barrier=False)
    (row,) = compare_on_gpu([({}, job)])
    assert row["status"] == "failed" and "differs from NumPy's" in row["reason"]


@pytest.mark.parametrize("ranks", [2, 4])
@pytest.mark.parametrize("transport", ["ipc", "nvshmem"])
def test_ranks_that_share_the_gpu_are_checked_and_never_timed(transport, ranks):
    # NVSHMEM's headers are slow to compile; the others differ from these only in who loops.
    names = ["direct_waves", "atomic", "any_to_any", "dissemination", "tuned", "nvshmem"]
    barriers = [f"team/{name}" for name in names] if transport == "nvshmem" else "team/*"
    table = bl.sweep(barriers, transport=transport, participants=ranks, operation="barrier")
    ran = table[(table["barrier"] != "team/nvshmem") | (transport == "nvshmem")]
    assert outcomes(ran) == {PASSED_UNTIMED}
    assert table["median_ns"].isna().all()


def test_two_strided_teams_of_ranks_at_once():
    table = bl.sweep(
        "team/tuned", transport="nvshmem", participants=2, stride=2, teams=2, operation="barrier"
    )
    assert outcomes(table) == {PASSED_UNTIMED}


def test_ranks_catch_a_barrier_that_does_nothing(tmp_path):
    path = tmp_path / "idle.cuh"
    path.write_text("""// family: team
template <class Link, class Caller> struct Idle {
  struct State {};
  BL_DEVICE Idle(Link, State*, bl::team::Team = {}) {}
  BL_DEVICE void sync() {}
  BL_DEVICE void barrier() {}
};
""")
    (row,) = bl.sweep(path, transport="ipc", participants=2).itertuples()
    assert row.status == "failed"
    assert "stale data" in row.reason


def tuned_over_ipc(**point):
    task = task_at(find("team/tuned")[0], {"transport": "ipc", **point})
    return [(task, compile_program(task_program(task), f"sm_{require_gpu().arch}"))]


def test_all_ranks_sample_in_step_and_take_the_timers_readings():
    entries = tuned_over_ipc(participants=1, first=1)
    (rows,) = MpiJob("ipc", 2).iterate(rank_programs.sampled_as_if_apart, entries)
    assert [(row["status"], row["samples"]) for row in rows] == [("ok", 2)] * 2
    assert len({row["median_ns"] for row in rows}) == 1


def test_a_rank_that_dies_while_its_peer_spins_is_named():
    entries = tuned_over_ipc(participants=2)
    with pytest.raises(KernelLost, match=r"rank 1 died \(Killed\) at or after round 7"):
        list(MpiJob("ipc", 2).iterate(rank_programs.sampled_with_a_victim, entries, 1))
