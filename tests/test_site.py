"""The report: its rules on a small made-up lab, and the real one in a browser."""

import shutil
import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import fake_gpu
import pytest
from browser import open_page

import barrierlab as bl
from barrierlab.cli import main
from barrierlab.report.headline import Headline
from barrierlab.results import store
from barrierlab.results import store as survey
from barrierlab.spec.paths import ROOT

MARKUP = "<img src=x onerror=alert(1)>"
CELLS = (
    'table = study.sweep("sizes", "grid/c*", participants=study.pick([2, 132], [2], sizes))',
    'bl.plot(table)\nstudy.say("First remark")\nstudy.say("Second remark")',
    f"study.say({MARKUP!r})\nprint({MARKUP!r})\ntable.assign(reason={MARKUP!r})",
)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """A lab of two studies, after `barrierlab report` on a card."""
    lab = tmp_path_factory.mktemp("lab")
    for name in ("01_first", "02_second"):
        fake_gpu.write_notebook(lab / "notebooks" / f"{name}.ipynb", *CELLS, measures=True)
    with pytest.MonkeyPatch.context() as patch:
        fake_gpu.install(patch)
        patch.chdir(lab)
        assert main(["report", "--notebooks", "notebooks"]) == 0
    return lab


@pytest.fixture
def lab(measured, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(measured, tmp_path / "a lab"))
    return tmp_path / "a lab"


def replay(*options):
    where = ["--notebooks", "notebooks", "--results", "runs", "--only", "first"]
    return main(["report", "--mode", "replay", *where, *options])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_measuring_makes_one_run_and_a_site_in_which_text_stays_text(lab):
    (run,) = lab.glob("runs/test-card/*")
    assert sorted(path.name for path in run.glob("*.csv")) == ["first.csv", "second.csv"]
    assert "measured as this report was built" in (lab / "site/index.html").read_text()
    page = (lab / "site/study-first.html").read_text()
    assert MARKUP not in page and "&lt;img src=x" in page
    assert page.index("<figure>") < page.index("<p>First remark") < page.index("<p>Second remark")
    assert "<th>0</th>" not in page and "<th>barrier</th>" in page
    assert 'href="notebooks.html"' in page
    assert set(bl.load(lab / "site/data/study-first-1.csv")["participants"]) == {2, 132}


def test_a_failed_notebook_leaves_the_site_whole(lab, capsys):
    before = contents(lab / "site")
    fake_gpu.write_notebook(lab / "notebooks/01_first.ipynb", "1 / 0")
    assert replay() == 2
    assert "ZeroDivisionError" in capsys.readouterr().err
    assert contents(lab / "site") == before


def test_a_folder_that_is_no_site_is_not_replaced(lab):
    assert replay("--site", "notebooks") == 2
    assert len(contents(lab / "notebooks")) == 2
    inside = shutil.move(lab / "runs", lab / "site")
    assert replay("--results", str(inside)) == 2 and (lab / "site/runs").exists()


def test_stale_rows_are_marked_and_stop_publishing(lab):
    (path,) = lab.glob("runs/*/*/first.csv")
    store.write(store.read(path).assign(source_hash="h0000000"), path)
    before = contents(lab / "site")
    assert replay("--strict") == 2 and contents(lab / "site") == before
    assert replay() == 0
    for name in ("index.html", "study-first.html"):
        assert "Stale results" in (lab / "site" / name).read_text()


def test_another_card_joins_with_the_parameters_that_it_was_measured_with(lab, monkeypatch):
    fake_gpu.install(monkeypatch, replace(fake_gpu.CARD, name="Other <b>"))
    study = bl.Study("first", "measure")
    study.metadata["parameters"] = {"sizes": [3, 5]}
    study.sweep("sizes", "grid/c*", participants=[3, 5])
    assert replay() == 0
    front = (lab / "site/index.html").read_text()
    assert '<a href="index-other-b.html">Other &lt;b&gt;</a>' in front
    assert "built from recorded results" in front
    assert set(bl.load(lab / "site/data/study-first-other-b-1.csv")["participants"]) == {3, 5}


@pytest.mark.parametrize(("ns", "recommended"), [(500, "grid/counter"), (995, "grid/cooperative")])
def test_only_a_faster_barrier_replaces_the_baseline(tmp_path, ns, recommended):
    table = fake_gpu.sweep(["grid/cooperative", "grid/counter"], participants=132, skew_ns=[0, 9])
    times = [1000, 1000, ns, 1]  # the point under skew must not count
    table = table.assign(median_ns=times, q1_ns=times, q3_ns=times)
    table.attrs["metadata"]["card"] = vars(fake_gpu.CARD)
    (first, *_) = Headline({"study": bl.save(table, "study", results=tmp_path)}).decisions
    assert first["barrier"] == recommended and first["ratio"] in (1, 2)


def test_the_readme_has_the_recorded_headline():
    tables, *_ = survey.newest_tables(store.RECORDED).values()
    readme = ROOT / "README.md"
    assert Headline(tables).into_readme(readme) == readme.read_text(), "run `make readme`"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real") / "site"
    assert main(["report", "--mode", "replay", "--site", str(folder)]) == 0
    return folder


@contextmanager
def served(folder):
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}/"
    finally:
        server.shutdown()
        server.server_close()


def test_every_study_is_in_the_report_and_every_figure_has_its_data(site):
    studies = [path.stem.split("_", 1)[1] for path in (ROOT / "notebooks").glob("*.ipynb")]
    assert [s for s in studies if not (site / f"study-{s}.html").exists()] == ["explorer"]
    figures = [path.stem for path in (site / "figures").iterdir()]
    assert figures and not [name for name in figures if not (site / f"data/{name}.csv").exists()]


@pytest.mark.parametrize("width", [1280, 375], ids=["desktop", "phone"])
def test_the_site_in_a_browser(site, width):
    anchors, links = set(), set()
    with served(site) as origin, open_page(origin, width) as (page, faults):
        for path in site.glob("*.html"):
            page.goto(origin + path.name)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path.name
            assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
            links.update(page.evaluate("[...document.links].map(link => link.href)"))
            ids = page.evaluate("[...document.querySelectorAll('[id]')].map(each => each.id)")
            anchors.update((path.name, each) for each in ids)
        page.goto(origin)
        page.locator("dt a").first.click()
        code = page.locator("details.cell").first
        assert not code.locator("pre").first.is_visible()
        code.locator("summary").click()
        assert code.locator("pre").first.is_visible()
        assert not faults
    for link in (urlsplit(link) for link in links if link.startswith(origin)):
        name = unquote(link.path[1:])
        assert (site / name).is_file(), link
        assert not link.fragment or (name, unquote(link.fragment)) in anchors, link
