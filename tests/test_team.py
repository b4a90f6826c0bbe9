"""Teams with no GPU: their layout, the entry points, the refusals, the defects and the model."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import barrierlab as bl
from barrierlab import team_model
from barrierlab.checking.model_bench import MODELLED_CARD
from barrierlab.checking.points import POINTS
from barrierlab.experiments import team_stages
from barrierlab.ranks.runner import launcher, members
from barrierlab.run.compiler import compile_program
from barrierlab.run.programs import program_of
from barrierlab.spec.catalogue import find
from barrierlab.spec.errors import LabError, Unsupported
from barrierlab.spec.families.team import nth_team, world_size
from barrierlab.spec.plan import parse_axes, task_at

BROKEN = Path(__file__).parent / "broken"


def check_at(monkeypatch, barrier, *points, schedules=60):
    monkeypatch.setitem(POINTS, "team", list(points))
    (verdict,) = bl.check(barrier, on="cpu", schedules=schedules)
    return verdict


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 5), st.integers(1, 5), st.integers(1, 6), st.integers(1, 9))
def test_teams_are_disjoint_and_the_world_just_holds_them(first, stride, size, teams):
    point = {"first": first, "stride": stride, "participants": size, "teams": teams}
    assert nth_team(point, 0)[0] == first
    assert len(members(point)) == size * teams
    assert max(members(point)) == world_size(point) - 1


@pytest.mark.parametrize("header", [h for h in find("team/*") if not h.needs], ids=lambda h: h.name)
def test_a_constructor_may_stand_before_the_wait_for_the_kernel_before(header):
    body = f"""
    using Barrier = {header.type.removesuffix("<>")}<bl::transport::Blocks>;
    extern "C" __global__ void kernel(Barrier::State* states) {{
      Barrier barrier(bl::transport::Blocks(sizeof *states), &states[blockIdx.x]);
      bl::wait_for_prior_grid();
      barrier.sync();
    }}"""
    includes = "platform/dependent_launch.cuh", "transport/blocks.cuh", header.path
    ptx = compile_program(program_of(*includes, body=body), "sm_90", ptx=True).read_text()
    before, after = ptx.split("griddepcontrol.wait")
    accesses = re.compile(r"\b(ld|st|red|atom)\.\S*global")
    assert accesses.search(after)
    assert not accesses.search(before)


def test_a_zero_stride_and_an_unknown_transport_are_refused():
    with pytest.raises(LabError, match="stride=0 is not valid"):
        parse_axes(find("team/tuned"), {"stride": 0})
    with pytest.raises(LabError, match="'blocks', 'ipc', 'nvshmem'"):
        parse_axes(find("team/tuned"), {"transport": "nccl"})


@pytest.mark.parametrize(
    ("barrier", "point", "reason"),
    [
        ("team/tuned", {"participants": 600, "stride": 2}, "reach PE 1198, outside a world"),
        ("team/nvshmem", {"participants": 2}, "only with transport='nvshmem'"),
    ],
)
def test_a_point_that_cannot_run_has_a_reason(barrier, point, reason):
    with pytest.raises(Unsupported, match=reason):
        task_at(find(barrier)[0], point).shape(MODELLED_CARD)


def test_nvshmems_barrier_is_refused_for_part_of_the_world():
    point = {"participants": 2, "stride": 2, "transport": "nvshmem"}
    with pytest.raises(Unsupported, match="world team"):
        launcher(task_at(find("team/nvshmem")[0], point))


@pytest.mark.parametrize("barrier", ["team/by_size", "team/tuned"])
def test_all_twelve_entry_points(barrier, monkeypatch):
    """Each check ends with the world's barrier, so six points make twelve."""
    points = [
        {"participants": 3, "stride": 2, "threads": 72, "caller": caller, "operation": operation}
        for caller in ("thread", "wave", "workgroup")
        for operation in ("sync", "barrier")
    ]
    assert check_at(monkeypatch, barrier, *points).status == "pass"


def wrapper(tmp_path, team):
    """team/tuned, on this team in place of the one that it is given."""
    path = tmp_path / "wrapped.cuh"
    path.write_text(f"""// family: team
#include "team/tuned.cuh"
template <class Link, class Caller> struct Barrier : bl::team::Tuned<Link, Caller> {{
  using Base = bl::team::Tuned<Link, Caller>;
  BL_DEVICE Barrier(Link link, typename Base::State* state, bl::team::Team = {{}})
      : Base(link, state, {team}) {{}}
}};
""")
    return path


BAD_TEAMS = {
    "{0, 0, 2}": "stride must not be zero",
    "{0, 1, 3}": "reaches outside the world",
    "{1, 4294967295u, 2}": "reaches outside the world",
    "{1, 1, 1}": "caller is not in its team",
}


@pytest.mark.parametrize("team", BAD_TEAMS)
def test_a_kernel_refuses_a_bad_team(team, tmp_path, monkeypatch):
    verdict = check_at(monkeypatch, wrapper(tmp_path, team), {"participants": 2, "threads": 32})
    assert verdict.status != "pass"
    assert BAD_TEAMS[team] in verdict.detail


@pytest.mark.parametrize(
    ("broken", "mended", "point"),
    [
        ("team_release_loop", "team/direct_waves", {"stride": 2, "threads": 128}),
        ("team_release_loop", "team/direct_threads", {"stride": 2, "threads": 8, "caller": "wave"}),
        ("team_erased_arrival", "team/atomic", {"threads": 32}),
    ],
)
def test_each_defect_hangs_and_its_mended_version_passes(broken, mended, point, monkeypatch):
    point = {"participants": 3, **point}
    assert check_at(monkeypatch, BROKEN / f"{broken}.cuh", point).kind == "deadlock"
    assert check_at(monkeypatch, mended, point).status == "pass"


def test_the_release_loop_defect_hides_at_stride_one(monkeypatch):
    point = {"participants": 3, "threads": 128}
    assert check_at(monkeypatch, BROKEN / "team_release_loop.cuh", point).status == "pass"


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", "gfx90a"])
def test_the_stage_barrier_compiles_for_other_counters_and_flags(arch):
    instance = """template __global__ void bl::team::stage_barrier(
        bl::transport::Peers, bl::u32*, bl::team::StageFlags<unsigned char, 5>);"""
    binary = compile_program(program_of(team_stages.SOURCE, body=instance), arch).read_bytes()
    assert b"stage_barrier" in binary


def test_the_stage_job_refuses_bad_sizes():
    with pytest.raises(LabError, match="participants=9 is not valid"):
        next(team_stages.measure([9], [2048]))
    with pytest.raises(LabError, match="in steps of 2048"):
        next(team_stages.measure([2], [3000]))


SIZES = np.array([2, 4, 8, 16, 32, 64, 128])


def timed(barrier, times):
    point = {"participants": SIZES, "threads": 256, "radix": 4}
    figures = {"samples": 11, "median_ns": times, "q1_ns": times, "q3_ns": times}
    return pd.DataFrame({"barrier": barrier, "status": "ok", **figures, **point})


def test_the_model_recovers_latency_and_gap_and_projects_them():
    fitted = team_model.fit(timed("team/direct", 2 * 900.0 + 30 * (SIZES - 1)))
    assert np.allclose(fitted[["latency_ns", "gap_ns", "error"]], [900, 30, 0], atol=1e-6)
    projected = team_model.project(fitted, [1024, 4096], "1000")
    assert projected["projected_ns"].item() == pytest.approx(
        2 * 1900 + 30 * 1023
    )  # it takes no more


def test_the_fit_never_sees_the_sizes_held_out():
    times = 900.0 + 30 * (SIZES - 1)
    times[-1] *= 2
    fitted = team_model.fit(timed("team/any_to_any", times)).set_index("participants")
    assert fitted.loc[128, "held_out"]
    assert np.allclose(fitted["error"], [0] * 6 + [-0.5], atol=1e-6)


def test_dissemination_takes_a_hop_for_each_power_of_its_radix():
    counts = [team_model.COUNTS["team/dissemination"](pes, {"radix": 4}) for pes in (4, 5, 16, 17)]
    assert counts == [(1, 3), (2, 4), (2, 6), (3, 7)]


def test_the_model_refuses_what_it_cannot_fit():
    table = timed("team/tuned", 900.0)
    with pytest.raises(LabError, match="four or more sizes"):
        team_model.fit(table[:3])
    with pytest.raises(LabError, match="link_ns=-1 is not valid"):
        team_model.project(team_model.fit(table), [8], -1)


def test_a_gap_that_the_sizes_cannot_show_is_not_fitted():
    table = pd.concat([timed(name, 900.0)[:5] for name in ("team/direct", "team/direct_threads")])
    assert {*team_model.fit(table)["barrier"]} == {"team/direct"}


def test_a_crossing_must_last():
    table = pd.concat([timed("a", 5.0), timed("b", [9, 4, 9, 9, 4, 4, 4])])
    assert team_model.crossing(table, "a", "b") == 32
    assert team_model.crossing(table, "b", "a") is None
