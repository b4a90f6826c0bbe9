import fake_gpu
import pandas as pd
import pytest

import barrierlab as bl
from barrierlab.cli import main
from barrierlab.report.regression import compare_runs


def row(barrier, ns, spread=0.001, **axes):
    quartiles = {"q1_ns": ns * (1 - spread), "q3_ns": ns * (1 + spread), "samples": 11}
    return {"barrier": barrier, "status": "ok", "median_ns": ns, **quartiles, **axes}


@pytest.mark.parametrize(
    ("ns", "spread", "verdict"),
    [(500, 0.001, "faster"), (2000, 0.001, "slower"), (990, 0.001, "same"), (900, 0.3, "unclear")],
)
def test_verdicts(ns, spread, verdict):
    table = pd.DataFrame([row("grid/cooperative", 1000), row("mine", ns, spread)])
    (found,) = bl.compare(table).itertuples()
    assert (found.verdict, found.ratio) == (verdict, 1000 / ns)
    assert found.ratio_low < found.ratio < found.ratio_high


def test_points_match_on_the_axes_that_both_have():
    table = pd.DataFrame(
        [
            row("a", 100, participants=2, radix=2),
            row("a", 80, participants=2, radix=4),
            row("a", 300, participants=8, radix=2),
            row("b", 40, participants=2, backoff_ns=0),
            row("b", 100, participants=8, backoff_ns=0),
            row("b", 100, participants=9, backoff_ns=0),
            row("c", 200, participants=8),
        ]
    )
    found = bl.compare(table, ["a", "c"])
    assert list(found["ratio"][:2]) == [2, 2]
    assert list(found["baseline"][:2]) == ["a", "c"]
    assert found["verdict"][2] == "unmatched"
    with pytest.raises(bl.LabError, match="'d' is not in the table"):
        bl.compare(table, "d")


def test_families_compare_with_each_other():
    table = fake_gpu.sweep(["launch/graph", "grid/cooperative"], participants=[2, 8])
    assert bl.compare(table, "grid/cooperative")["ratio"].notna().sum() == 2


def test_by_default_each_family_meets_its_own_baseline_and_other_rows_are_left_out():
    times = {"grid/cooperative": 900, "grid/tuned": 300, "floor/signal": 100, "launch/graph": 700}
    times |= {"exchange/cooperative": 800, "exchange/tuned": 400}
    table = pd.DataFrame(row(name, ns) for name, ns in times.items())
    found = bl.compare(table).set_index("barrier")
    assert found["ratio"].dropna().to_dict() == {"grid/tuned": 3, "exchange/tuned": 2}
    assert list(found.index[found["verdict"] == "unmatched"]) == ["launch/graph"]
    for unclear in (table[1:4], table.replace("grid/tuned", "mine")):
        with pytest.raises(bl.LabError, match="name a baseline"):
            bl.compare(unclear)


@pytest.fixture
def compare(tmp_path, capsys):
    def run(change, *options):
        table = fake_gpu.sweep(["grid/counter", "grid/cooperative"], participants=[2, 8])
        bl.save(table, "study", results=tmp_path / "a")
        bl.save(change(table).assign(device="Other Card"), "study", results=tmp_path / "b")
        status = main(["compare", str(tmp_path / "a"), str(tmp_path / "b"), *options])
        return status, "".join(capsys.readouterr())

    return run


def test_the_command_lists_what_did_not_match(compare):
    status, said = compare(lambda t: t.replace({"participants": {8: 9}}))
    assert status == 0 and "0 slower, 2 same, 0 unclear, 4 unmatched" in said
    assert "grid/counter participants=8: only in the first" in said
    assert "grid/counter participants=9: only in the second" in said


def slower(table):
    table.loc[0, ["median_ns", "q1_ns", "q3_ns"]] *= 1.2
    return table


def hung(table):
    table.loc[0, ["status", "reason", "median_ns"]] = "hung", "stuck", None
    return table


@pytest.mark.parametrize(
    ("change", "options", "status"),
    [
        (slower, ["--fail-on-regression"], 1),
        (hung, ["--fail-on-regression"], 1),
        (slower, [], 0),
        (slower, ["--fail-on-regression", "--tolerance", "0.3"], 0),
        (lambda table: table.assign(threads=64), [], 2),
    ],
)
def test_the_command_can_fail_a_job(compare, change, options, status):
    assert compare(change, *options)[0] == status


def skipped(table):
    table.loc[0, ["status", "reason", "median_ns"]] = "skipped", "no room", None
    return table


def noisy_and_slower(table):
    table.loc[0, ["median_ns", "q1_ns", "q3_ns"]] *= [1.1, 0.7, 1.5]
    return table


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [
        (lambda t: t, 0, "4 same"),
        (lambda t: t.assign(Remarks=list("abcd")), 0, "4 same"),
        (lambda t: slower(t).assign(Remarks=list("abcd")), 1, "1 slower"),
        (lambda t: pd.concat([t, t.assign(participants=[3, 4, 3, 4])]), 0, "4 unmatched"),
        (lambda t: slower(t).drop(columns=["q1_ns", "q3_ns"]), 2, "4 points lack q1_ns"),
        (skipped, 2, "1 points have no time in the second"),
        (lambda t: t[:1], 2, "3 points are missing from the second"),
        (noisy_and_slower, 2, "1 points look slower"),
    ],
)
def test_a_gate_passes_only_what_it_could_judge(compare, change, status, said):
    found = compare(change, "--fail-on-regression")
    assert found[0] == status and said in found[1]


def test_a_gate_does_not_pass_a_run_that_lacks_a_study(compare, tmp_path):
    bl.save(fake_gpu.sweep("grid/flags", participants=2), "more", results=tmp_path / "a")
    status, said = compare(lambda table: table, "--fail-on-regression")
    assert status == 2 and "lacks the study more" in said


def test_a_run_from_before_an_axis_existed_meets_that_axis_at_its_default():
    after = fake_gpu.sweep("grid/counter", participants=2, work_ns=[100, 0])
    before = after[after["work_ns"] == 0].drop(columns="work_ns")
    verdicts = compare_runs(before, after).set_index("work_ns")["verdict"]
    assert verdicts.to_dict() == {0: "same", 100: "unmatched"}


def test_a_barrier_that_gave_wrong_data_anywhere_wins_nowhere():
    broken = {"barrier": "mine", "status": "failed", "reason": "stale data: ...", "participants": 8}
    rows = [row(name, ns, participants=2) for name, ns in (("grid/cooperative", 900), ("mine", 9))]
    assert {*bl.compare(pd.DataFrame([*rows, broken]))["verdict"]} == {"unmatched"}


def test_a_whole_launch_is_not_judged_against_one_round():
    contenders = ["grid/tuned", "launch/graph"]
    table = fake_gpu.sweep(contenders, participants=2, rounds_per_launch=["steady", 3])
    ratios = bl.compare(table, "launch/graph").set_index("rounds_per_launch")["ratio"]
    assert ratios.notna().to_dict() == {"steady": True, 3: False}
