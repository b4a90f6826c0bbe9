import os
import secrets
import shutil
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace
from random import Random

import fake_gpu
import pytest
from browser import open_page

import barrierlab as bl
from barrierlab.report import explorer as module
from barrierlab.spec.paths import ROOT

PAIR = ("grid/cooperative", "grid/counter")


@pytest.fixture
def results(tmp_path):
    table = fake_gpu.sweep(PAIR, participants=[2, 8], skew_ns=[0, 100])
    bl.save(table, "study", results=tmp_path / "runs")
    return tmp_path / "runs"


def test_it_holds_the_other_axes_at_their_defaults(results):
    explorer = bl.Explorer(mode="replay", results=results)
    explorer.barriers.value = PAIR
    assert len(explorer.table) == 4 and set(explorer.table["skew_ns"]) == {0}
    before = bytes(explorer.chart.value)
    explorer.axis.value, explorer.size.value = "skew_ns", 8
    assert set(explorer.table["skew_ns"]) == {0, 100} and set(explorer.table["participants"]) == {8}
    assert bytes(explorer.chart.value) != before
    explorer.values.value = "0, 7"
    assert "needs a GPU" in explorer.status.value and explorer.measure.disabled
    explorer.values.value = "<soon>"
    assert "&lt;soon&gt;' is not valid" in explorer.status.value


def test_it_opens_on_the_fullest_card_and_says_where_missing_points_are(results, monkeypatch):
    other = replace(fake_gpu.CARD, name="Another <b>")
    bl.save(fake_gpu.sweep(PAIR, other, participants=5), "newer", results=results)
    (results / "test-card/notes.csv").write_text("name,age\nAda,36\n")
    fake_gpu.install(monkeypatch, other)
    explorer = bl.Explorer(results=results)
    assert explorer.card.value == "Test Card"
    explorer.barriers.value, explorer.values.value = PAIR, "2, 5"
    assert "recorded on Another &lt;b&gt;." in explorer.status.value
    assert "choose the card Another" in explorer.status.value


def test_it_finds_the_recorded_size_and_keeps_typed_values(results):
    table = fake_gpu.sweep("cluster/tuned", participants=[4, 32], skew_ns=[0, 100])
    bl.save(table[table["participants"] + table["skew_ns"] != 132], "more", results=results)
    explorer = bl.Explorer(mode="replay", results=results)
    explorer.barriers.value, explorer.axis.value, explorer.values.value = PAIR, "skew_ns", "100"
    explorer.barriers.value = ["cluster/tuned"]
    assert (explorer.size.value, explorer.values.value, len(explorer.table)) == (4, "100", 1)
    explorer.axis.value = "participants"
    assert "takes 2 to 16 blocks, not 32" in explorer.status.value


def test_a_users_header_is_matched_by_its_content(tmp_path):
    paths = [tmp_path / name for name in ("a/mine.cuh", "b/mine.cuh", "b/renamed.cuh")]
    for path, body in zip(paths, ("", "int other;", ""), strict=True):
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"struct Barrier {{ struct State {{}}; {body} }};")
    bl.save(fake_gpu.sweep([paths[0], "grid/tuned"], participants=2), "study", results=tmp_path)
    explorers = (bl.Explorer([path, "grid/tuned"], "replay", tmp_path) for path in paths)
    for explorer, path, count in zip(explorers, paths, (1, 0, 1), strict=True):
        explorer.barriers.value = [path.stem]
        assert len(explorer.table) == count


def test_a_violation_in_another_run_leaves_a_barrier_no_time(results):
    lies = fake_gpu.sweep(PAIR[1], fates={(PAIR[1], 7): "lies"}, participants=7)
    bl.save(lies, "later", results=results)
    explorer = bl.Explorer(mode="replay", results=results)
    explorer.barriers.value = PAIR
    assert set(explorer.table.dropna(subset="median_ns")["barrier"]) == {PAIR[0]}


def test_no_choice_on_the_recorded_results_gives_an_internal_error():
    explorer, random = bl.Explorer(mode="replay"), Random(0)
    explorer.barriers.value, explorer.card.value = ("grid/tuned", "grid/sharded"), "NVIDIA H200"
    explorer.axis.value = "shards"
    for _ in range(20):
        assert "no column" not in explorer.status.value
        assert explorer.status.value or len(explorer.table)
        names = explorer.barriers.options
        start = random.randrange(len(names))
        explorer.barriers.value = names[start : start + 3]
        control = random.choice([explorer.axis, explorer.axis, explorer.card, explorer.figure])
        control.index = random.randrange(len(control.options))


def test_a_change_made_during_a_redraw_is_not_lost(results, monkeypatch):
    explorer = bl.Explorer(mode="replay", results=results)
    other = threading.Thread(target=setattr, args=(explorer.axis, "value", "skew_ns"))

    def plot(*arguments):
        if other.ident is None:
            other.start()
            other.join(0.2)
        return bl.plot(*arguments)

    monkeypatch.setattr(module, "plot", plot)
    explorer.barriers.value = PAIR
    other.join()
    assert set(explorer.table["skew_ns"]) == {0, 100}


def measure_what_is_missing(explorer):
    explorer.barriers.value = PAIR
    explorer.values.value = "2, 5"
    assert not explorer.measure.disabled
    explorer.measure.click()
    assert sorted(explorer.table.dropna(subset="median_ns")["participants"]) == [2, 2, 5, 5]
    assert explorer.measure.disabled


def test_it_measures_only_what_is_missing(results, monkeypatch):
    fake_gpu.install(monkeypatch)
    monkeypatch.setattr(module, "sweep", fake_gpu.sweep)
    measure_what_is_missing(bl.Explorer(results=results))
    assert set(bl.load("explorer", results=results)["participants"]) == {5}


@pytest.mark.gpu
def test_it_measures_on_a_card(tmp_path):
    pytest.importorskip("ipywidgets")
    measure_what_is_missing(bl.Explorer(results=tmp_path))


@pytest.mark.parametrize(
    ("view", "expected"), [("source", "class Counter"), ("ptx", "fence."), ("sass", "MEMBAR")]
)
def test_a_barrier_shows_its_code(view, expected):
    assert expected in bl.show("grid/counter", view).text


def test_it_runs_in_jupyterlab(results, tmp_path):
    for name in ("00_start.ipynb", "11_explorer.ipynb"):
        shutil.copy(ROOT / "notebooks" / name, tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token, origin = secrets.token_hex(), f"http://127.0.0.1:{port}/"
    homes = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "RUNTIME")}
    options = ["--ip=127.0.0.1", f"--port={port}", "--no-browser", "--allow-root"]
    options += ["--LabApp.news_url=", "--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    settings = tmp_path / "CONFIG/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "themes.jupyterlab-settings").write_text('{"theme": "JupyterLab Dark"}')
    server = subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=tmp_path,
        env={**os.environ, **homes, "JUPYTER_TOKEN": token, "PYTHONPATH": str(ROOT / "lib")},
    )
    try:
        wait_for_port(port)
        with open_page(origin, height=2400) as (page, _):
            page.set_default_timeout(120_000)
            run_all(page, f"{origin}lab/workspaces/a/tree/00_start.ipynb?token={token}")
            assert page.locator(".jp-OutputArea img").first.evaluate("image => image.naturalWidth")
            source = page.locator(".listing pre").first
            colours = "e => [getComputedStyle(e).color, getComputedStyle(e).backgroundColor]"
            assert source.evaluate(colours) == ["rgb(17, 17, 17)", "rgb(248, 248, 248)"]
            page.locator(".jp-OutputArea").get_by_text("pass").first.wait_for()
            page.locator(".jp-CodeCell .cm-content").last.fill('bl.load("nothing")')
            page.keyboard.press("Shift+Enter")
            refusal = page.locator(".jp-OutputArea pre", has_text="LabError").inner_text()
            assert "has no results of 'nothing'" in refusal and refusal.strip().count("\n") == 0
            page.screenshot(path=tmp_path / "start.png")

            run_all(page, f"{origin}lab/workspaces/b/tree/11_explorer.ipynb")
            page.get_by_label("Barriers").select_option(PAIR)
            page.get_by_label("Card").select_option("Test Card")
            page.get_by_label("Axis").select_option("skew_ns")
            page.get_by_label("Participants").select_option("8")
            page.get_by_role("button", name="sass").click()
            page.locator(".widget-html").get_by_text("MEMBAR").first.wait_for()
            assert page.get_by_label("Values").input_value().startswith("0, 100")
            assert page.locator("img.widget-image").evaluate("image => image.naturalWidth")
            page.screenshot(path=tmp_path / "explorer.png")
    finally:
        server.terminate()
        server.wait()


def run_all(page, url):
    page.goto(url)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Run All Cells", exact=True).click()


def wait_for_port(port):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    pytest.fail("JupyterLab did not start")
