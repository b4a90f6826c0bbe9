import shutil

import fake_gpu
import pandas as pd
import pytest

import barrierlab as bl
from barrierlab.report.notebooks import execute

PAIR = ["grid/counter", "grid/cooperative"]


@pytest.fixture
def make(tmp_path, monkeypatch):
    fake_gpu.install(monkeypatch)
    return lambda mode, **more: bl.Study("trial", mode, results=tmp_path, **more)


def catches(size):
    return [{"barrier": "mine", "size": each, "caught": each / 3} for each in size]


def sections(study, sizes):
    return [
        study.sweep("sizes", PAIR, participants=sizes, backoff_ns=[0, 50]),
        study.table("own", catches, sources=["support/tally.cuh"], figures=["caught"], size=sizes),
    ]


def test_a_replay_gives_what_was_measured(make):
    measured = sections(make("measure", preset="quick"), [2, 8, 70000])
    replay = make("replay")
    for ours, theirs in zip(sections(replay, "[2, 8, 70000]"), measured, strict=True):
        pd.testing.assert_frame_equal(ours, theirs)
    assert replay.card == fake_gpu.CARD and replay.pick("full", "quick") == "quick"
    assert [set(part["participants"].dropna()) for part in sections(replay, "8")] == [{8}, set()]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda s: s.sweep("sizes", PAIR, participants=3), "participants=3; recorded.*: 2, 8"),
        (lambda s: s.sweep("sizes", "launch/graph"), "recorded: grid/cooperative, grid/counter"),
        (lambda s: s.sweep("other", PAIR), "it has: own, sizes"),
        (lambda s: s.table("own", catches, sources=[], size=3), "size=3; recorded size: 2, 8"),
    ],
)
def test_a_replay_refuses_what_was_never_recorded(make, ask, message):
    sections(make("measure"), [2, 8])
    with pytest.raises(bl.LabError, match=message):
        ask(make("replay"))


def test_an_edit_makes_rows_stale(make, tmp_path):
    mine = tmp_path / "mine.cuh"
    mine.write_text("struct Mine { int a; };")

    def stale(study):
        swept = study.sweep("swept", [mine, "grid/counter"], participants=2)
        return [*swept["stale"], *study.table("own", catches, sources=[mine], size=1)["stale"]]

    assert stale(make("measure")) == stale(make("replay")) == [False, False, False]
    mine.write_text("struct Mine { int b; };")
    assert stale(make("replay")) == [True, False, True]


def test_an_interrupted_study_keeps_its_points_and_hides_no_finished_run(
    make, monkeypatch, tmp_path
):
    make("measure").sweep("sizes", "grid/counter", participants=range(1, 9))
    fake_gpu.install(monkeypatch, fates={("grid/counter", 4): KeyboardInterrupt()})
    study = make("measure")
    with pytest.raises(KeyboardInterrupt):
        study.sweep("sizes", "grid/counter", participants=range(1, 9))
    assert list(bl.load(study.path)["participants"]) == [1, 2, 3]
    with pytest.warns(UserWarning, match="is unfinished"):
        assert len(bl.load("trial", results=tmp_path)) == 8
    assert len(bl.load("trial", results=tmp_path, run=study.path.parent.name)) == 3


def test_a_run_that_stopped_between_sections_hides_no_finished_run(make, tmp_path):
    sections(make("measure"), [2])
    make("measure").sweep("sizes", PAIR, participants=8)
    with pytest.warns(UserWarning, match="is unfinished"):
        assert {*bl.load("trial", results=tmp_path)["section"]} == {"sizes", "own"}


def test_a_first_sweep_that_fails_leaves_the_run_free(make, monkeypatch, tmp_path):
    fake_gpu.install(monkeypatch, fates={("grid/counter", 2): RuntimeError("a fault of the lab")})
    with pytest.raises(RuntimeError):
        make("measure", run="one").sweep("sizes", PAIR, participants=2)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(make("measure", run="one").sweep("sizes", PAIR, participants=8)) == 2


def test_a_violation_in_one_section_marks_the_barrier_in_all(make, monkeypatch):
    fake_gpu.install(monkeypatch, fates={("grid/counter", 8): "lies"})
    study = make("measure")
    for section, size in (("before", 2), ("broken", 8), ("after", 4)):
        last = study.sweep(section, PAIR, participants=size)
    for table in (last, bl.load(study.path)):
        assert {*table.loc[table["status"] == "ok", "barrier"]} == {"grid/cooperative"}


def test_a_named_run_is_shared_by_studies_and_never_overwritten(make, tmp_path):
    sections(make("measure", run="one"), [2])
    sections(bl.Study("other", "measure", results=tmp_path, run="one"), [2])
    assert len(list(tmp_path.glob("test-card/one/*.csv"))) == 2
    with pytest.raises(bl.LabError, match="never overwritten"):
        sections(make("measure", run="one"), [2])


def test_another_card_is_replayed_by_name(make, tmp_path):
    sections(make("measure"), [2])
    shutil.copytree(tmp_path / "test-card", tmp_path / "another")
    assert "another" in make("auto", device="Another").path.parts
    with pytest.raises(bl.LabError, match="its runs: another/"):
        make("replay", device="b200")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"size": 2}, "unknown parameter 'size'; this notebook takes: mode, .* sizes"),
        ({"mode": "measure"}, "measuring needs an NVIDIA or AMD GPU"),
    ],
)
def test_papermill_parameters_are_checked(tmp_path, monkeypatch, parameters, message):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    notebook = fake_gpu.write_notebook(tmp_path / "01_trial.ipynb")
    with pytest.raises(bl.LabError, match=message):
        execute(notebook, {"mode": "replay", **parameters})


@pytest.mark.gpu
def test_a_real_measurement_replays(tmp_path):
    def sweep(mode):
        return bl.Study("trial", mode, results=tmp_path).sweep("sizes", PAIR, participants="2,8")

    measured = sweep("auto")
    assert (measured["median_ns"] > 0).sum() == 4
    pd.testing.assert_frame_equal(sweep("replay"), measured)
