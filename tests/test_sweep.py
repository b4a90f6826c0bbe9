"""The real sweep engine, from the plan to the table, on a fake card."""

import fake_gpu
import pytest

import barrierlab as bl
from barrierlab.run import sampling
from barrierlab.spec.errors import Unsupported

PAIR = ["grid/counter", "grid/cooperative"]


def test_a_row_has_the_time_that_the_card_gave():
    table = fake_gpu.sweep(PAIR, participants=[2, 8], skew_ns=[0, 1000])
    assert len(table) == 8
    for row in table.itertuples():
        expected = fake_gpu.made_up_ns(row.barrier, row.participants) + row.skew_ns
        assert row.median_ns == pytest.approx(expected, rel=0.005)
        assert row.cycles == pytest.approx(expected * 1.98, rel=0.005)
        assert row.q1_ns <= row.median_ns <= row.q3_ns and row.samples == 11


def test_one_violation_fails_every_row_of_its_barrier():
    table = fake_gpu.sweep(PAIR, fates={("grid/counter", 8): "lies"}, participants=[2, 8, 32])
    broken = table[table["barrier"] == "grid/counter"]
    assert {*broken["status"]} == {"failed"} and broken["median_ns"].isna().all()
    assert broken["reason"].str.contains("stale data").all()
    assert table["median_ns"].notna().sum() == 3


def test_a_hang_costs_only_its_own_point():
    table = fake_gpu.sweep(PAIR, fates={("grid/counter", 8): "hangs"}, participants=[2, 8])
    lost = table[table["status"] != "ok"]
    assert lost[["barrier", "participants", "status"]].values.tolist() == [
        ["grid/counter", 8, "hung"]
    ]


def test_a_fault_of_the_lab_is_raised_and_not_blamed_on_the_barrier():
    with pytest.raises(RuntimeError, match="our own"):
        fake_gpu.sweep(PAIR, fates={("grid/counter", 2): RuntimeError("our own")}, participants=2)


def test_an_interrupt_returns_the_finished_points():
    with pytest.warns(UserWarning, match="2 finished points"):
        table = fake_gpu.sweep(
            PAIR, fates={("grid/counter", 3): KeyboardInterrupt()}, participants=[2, 3, 4]
        )
    assert list(table["participants"]) == [2, 2]


@pytest.mark.parametrize("card", fake_gpu.CARDS)
def test_every_barrier_is_timed_or_says_why_not(card):
    table = fake_gpu.sweep("*", card)
    assert {*table["barrier"]} == {*bl.barriers()["barrier"]}
    assert {*table["status"]} == {"ok", "skipped"}
    assert (table["reason"] != "").equals(table["status"] == "skipped")
    assert {"grid/tuned", "allreduce/tuned"} <= {*table.dropna(subset="median_ns")["barrier"]}


class Listed(sampling.Contender):
    def __init__(self, name, times, log):
        self.name, self.times, self.log = name, times, log

    def prepare(self):
        if not self.times:
            raise Unsupported("it cannot run")

    def sample(self, turn):
        self.log.append(self.name)
        return self.times[turn % len(self.times)]


@pytest.mark.parametrize(("times", "samples", "note"), [([5], 11, ""), ([5, 7, 9], 31, "noisy")])
def test_contenders_take_turns_until_all_have_settled(times, samples, note):
    log, given = [], {"a": [5], "b": times, "c": []}
    entries = [({}, lambda n=name: Listed(n, given[n], log)) for name in given]
    rows = {index: row for index, row in sampling.sample_in_turns(entries) if row}
    assert log == ["a", "b"] * samples
    assert (rows[0]["samples"], rows[1]["note"], rows[2]["status"]) == (samples, note, "skipped")
