"""Sweeps on a real card, and each way in which one can go wrong."""

import pytest

import barrierlab as bl
from barrierlab.results.schema import FIXED
from barrierlab.run.hardware import require_gpu
from barrierlab.run.worker import GPU_WORKER

pytestmark = pytest.mark.gpu

NEEDS_GRAPHS = pytest.mark.nvidia
GRID_WIDE = ["grid/*", "launch/*", "allreduce/*", "exchange/*"]


def barrier_that(path, sync):
    path.write_text(
        "struct Barrier {\n  struct State { unsigned word; };\n  State* state;\n"
        "  __device__ Barrier(State* state) : state(state) {}\n"
        f"  __device__ void sync() {{ {sync} }}\n}};\n"
    )
    return path


def test_every_grid_wide_barrier_is_checked_and_timed():
    table = bl.sweep(GRID_WIDE, participants=[1, 7, require_gpu().sm_count])
    runnable = table[~table["reason"].str.match("needs sm_|needs cutlass|has no HIP")]
    assert list(table.columns[: len(FIXED)]) == list(FIXED)
    assert runnable["status"].eq("ok").all(), runnable[["barrier", "reason"]]
    assert (runnable["q1_ns"] <= runnable["median_ns"]).all()
    assert (runnable[["q1_ns", "p99_ns", "cycles"]] > 0).all(axis=None)


@pytest.mark.parametrize(
    "axes",
    [
        {"skew_ns": 500, "skew_pattern": ["straggler", "random"], "payload_bytes": 2048},
        {"traffic": ["dram_read", "dram_write", "atomics"]},
        {"grids": 3, "work_ns": 200},
        {"dimensions": [2, 3], "threads": [1, 100, 1024], "placement": 4096},
    ],
)
def test_every_axis_runs(axes):
    table = bl.sweep(["grid/tuned", "grid/cooperative"], participants=12, **axes)
    assert table["status"].eq("ok").all(), table["reason"]
    assert "traffic" not in axes or (table["traffic_rate"] > 0).all()


@NEEDS_GRAPHS
def test_kernel_boundaries_run_beside_traffic():
    triggers = ["before_wait", "after_wait", "at_exit"]
    table = bl.sweep("launch/*", participants=12, traffic="dram_read", trigger=triggers)
    runnable = table[~table["reason"].str.match("needs sm_")]
    assert runnable["status"].eq("ok").all(), runnable["reason"]


@pytest.mark.parametrize(
    ("barrier", "point", "delay"),
    [
        ("grid/counter", {"participants": 8, "payload_bytes": 4096}, "skew_ns"),
        pytest.param(
            "grid/counter",
            {"participants": 8, "rounds_per_launch": 3},
            "skew_ns",
            marks=NEEDS_GRAPHS,
        ),
        ("launch/stream", {"participants": 8}, "skew_ns"),
        ("team/tuned", {"participants": 4}, "skew_ns"),
        ("block/syncthreads", {"participants": 128}, "work_ns"),
    ],
)
def test_a_known_delay_adds_that_delay(barrier, point, delay):
    short, long = 10_000, 30_000
    rows = bl.sweep(barrier, **point, skew_pattern="everyone", **{delay: [short, long]})
    times = rows.set_index(delay)["median_ns"]
    # A delay is counted in cycles of the nominal clock, at which the card may not be running.
    slowdown = require_gpu().clock_mhz / bl.sweep("grid/counter", participants=8)["clock_mhz"][0]
    asked_ns = (long - short) * point.get("rounds_per_launch", 1) * slowdown
    assert times[long] - times[short] == pytest.approx(asked_ns, rel=0.05)


@NEEDS_GRAPHS
def test_a_whole_launch_grows_with_its_rounds_and_registers_ignore_the_payload():
    rows = bl.sweep("grid/tuned", participants=8, payload_bytes=[0, 4096], rounds_per_launch=[0, 8])
    times = rows.pivot(index="payload_bytes", columns="rounds_per_launch", values="median_ns")
    assert (times[8] > times[0]).all()
    assert rows["registers"].nunique() == 1


def test_a_grid_that_cannot_be_resident_is_skipped_not_shrunk():
    limit = require_gpu().resident_blocks(256)
    table = bl.sweep(["grid/tuned", "grid/cooperative"], participants=[limit, limit + 1])
    assert dict(zip(table["participants"], table["status"], strict=True)) == {
        limit: "ok",
        limit + 1: "skipped",
    }
    assert table["reason"].str.contains(f"at most {limit} fit").sum() == 2


def test_the_sweep_goes_on_past_barriers_that_hang_trap_or_lie(tmp_path):
    bad = {
        "hangs": "while (*(volatile unsigned*)&state->word == 0) {}",
        "traps": "__trap();",
        "lies": "__syncthreads();",
    }
    paths = [barrier_that(tmp_path / f"{name}.cuh", sync) for name, sync in bad.items()]
    table = bl.sweep([*paths, "grid/tuned"], participants=4).set_index("barrier")
    assert table["status"].to_dict() == {
        "hangs": "hung",
        "traps": "failed",
        "lies": "failed",
        "grid/tuned": "ok",
    }
    assert "round 0" in table.loc["hangs", "reason"]
    assert list(table["median_ns"].dropna().index) == ["grid/tuned"]


def test_an_interrupt_keeps_the_finished_points(monkeypatch):
    iterate = GPU_WORKER.iterate

    def interrupted_at_three(function, entries):
        for event in iterate(function, entries):
            if entries[0][0]["participants"] == 3:
                raise KeyboardInterrupt
            yield event

    require_gpu()
    monkeypatch.setattr(GPU_WORKER, "iterate", interrupted_at_three)
    with pytest.warns(UserWarning, match="2 finished points"):
        table = bl.sweep("grid/tuned", participants=[1, 2, 3, 4])
    assert list(table["participants"]) == [1, 2]
    assert list(bl.sweep("grid/tuned", participants=5)["status"]) == ["ok"]
