"""The report: its rules on a small made-up lab, and the real one in a browser."""

import errno
import json
import re
import shutil
import threading
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

import fake_gpu
import pytest
from browser import open_page
from cuda import pathfinder
from cuda.bindings import nvrtc
from markdown_it import MarkdownIt

import barrierlab as bl
from barrierlab.cli import main
from barrierlab.report import build, readme
from barrierlab.report.advice import Advice
from barrierlab.report.overview import applications_of
from barrierlab.report.publish import MANIFEST, publish
from barrierlab.results import store
from barrierlab.results.schema import tabulate
from barrierlab.spec.paths import ROOT
from barrierlab.summary import spread

MARKUP = "<img src=x onerror=alert(1)>"
CELLS = (
    "sizes = study.pick([2, 132], [2], sizes)",
    'table = study.sweep("sizes", ["grid/co*", "grid/tuned"], participants=sizes)',
    'from barrierlab import essay\nessay.figure(table, title="Sizes")\nbl.show("grid/tuned")',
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
        patch.setattr(build, "_studies_at_once", lambda preset: 2)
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
    assert page.rindex("<figure") < page.index("<p>First remark") < page.index("<p>Second remark")
    assert "<th>0</th>" not in page and "<th>barrier</th>" in page
    assert 'href="notebooks.html"' in page
    assert set(bl.load(lab / "site/data/study-first-1.csv")["participants"]) == {2, 132}


def test_a_replay_shows_what_papermill_showed(lab):
    def body():
        return (lab / "site/study-first.html").read_text().partition("<figure")[2].split("<table")

    measured = body()[0]
    assert replay() == 0
    assert body()[0] == measured and '<details class="listing">' in measured


def test_an_exclusive_study_is_measured_after_the_others_have_ended(tmp_path, monkeypatch):
    studies, both, events = {n: tmp_path / n for n in "abc"}, threading.Barrier(2, timeout=30), []
    for name, path in studies.items():
        path.write_text(json.dumps({"metadata": {"exclusive": name == "a"}}))

    def execute(path, *_):
        if path.name != "a":
            both.wait()
        events.append(path.name)

    monkeypatch.setattr(build, "execute", execute)
    assert len(build._measured("card", studies, {"preset": "full"}, 3)) == 3
    assert events[-1] == "a"


def test_a_failed_notebook_leaves_the_site_whole(lab, capsys):
    before = contents(lab / "site")
    fake_gpu.write_notebook(lab / "notebooks/01_first.ipynb", "1 / 0")
    assert replay() == 2
    assert "ZeroDivisionError" in capsys.readouterr().err
    assert contents(lab / "site") == before


def test_a_folder_that_is_no_site_is_left_alone(lab):
    assert replay("--site", "notebooks") == 2
    assert len(contents(lab / "notebooks")) == 2


def test_a_rebuild_keeps_every_file_that_it_did_not_write(tmp_path):
    theirs = [tmp_path / name for name in (".git/HEAD", "CNAME", "data/mine.csv", "edited.html")]
    for path in theirs[:2]:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    publish(dict.fromkeys(["index.html", "data/a.csv", "old/b", "edited.html"], b"1"), tmp_path)
    for path in theirs[2:]:
        path.write_text("mine")
    publish({"index.html": b"2"}, tmp_path)
    before = contents(tmp_path)
    assert before.keys() == {*theirs, tmp_path / MANIFEST, tmp_path / "index.html"}
    assert before[tmp_path / "index.html"] == b"2" and not (tmp_path / "old").exists()
    for name in ("edited.html", "data/mine.csv", "CNAME/inside"):
        with pytest.raises(bl.LabError, match="not as barrierlab wrote it"):
            publish({"index.html": b"3", name: b"3"}, tmp_path)
    assert contents(tmp_path) == before and {before[path] for path in theirs} == {b"mine"}


def test_a_site_with_an_empty_marker_is_known_by_its_links(tmp_path):
    ours = {
        MANIFEST: "",
        "index.html": '<title>A · barrierlab</title><a href="b.html#x"><a href="about.html">',
        "b.html": '<title>B · barrierlab</title><img src="figures/b-1.svg">',
        "figures/b-1.svg": "<svg/>",
    }
    theirs = {"CNAME": "mine", "about.html": "mine", "figures/mine.svg": "mine"}
    (tmp_path / "figures").mkdir()
    for name, text in (ours | theirs).items():
        (tmp_path / name).write_text(text)
    publish({"index.html": b"new"}, tmp_path)
    left = {str(path.relative_to(tmp_path)) for path in contents(tmp_path)}
    assert left == {MANIFEST, "index.html", *theirs}


@pytest.mark.parametrize("fills_at", [b"<!-- headline -->", b"<svg", b"<!doctype"])
def test_a_full_disk_loses_nothing(lab, monkeypatch, fills_at):
    text = "Mine\r\n<!-- headline -->\nold\n<!-- /headline -->\nMine too\n"
    (lab / "README.md").write_bytes(text.encode())
    before, write_bytes = contents(lab / "site"), Path.write_bytes

    def fill(path, content):
        write_bytes(path, content[:9] if fills_at in content else content)
        if fills_at in content:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert replay("--readme", "README.md") == 2
    after = (lab / "README.md").read_bytes().decode()
    assert after.startswith("Mine\r\n") and after.endswith("<!-- /headline -->\nMine too\n")
    assert (after == text) == (fills_at != b"<!doctype")
    assert contents(lab / "site") == before and not [*lab.rglob(".barrierlab-[!s]*")]


def test_a_violation_in_one_study_wins_nothing_in_any(lab, monkeypatch):
    fake_gpu.install(monkeypatch, fates={("grid/tuned", 7): "lies"})
    assert "grid/tuned</code> is" in (lab / "site/study-first.html").read_text()
    bl.save(bl.sweep("grid/tuned", participants=7), "third")
    (lab / "runs/test-card/notes.csv").write_text("name,age\nAda,36\n")
    assert replay() == 0
    page, front = ((lab / f"site/{name}.html").read_text() for name in ("study-first", "index"))
    assert "grid/tuned</code> is" not in page and "violation at another point" in page
    assert "never recommended: grid/tuned" in front and "use-grid-tuned" not in front


def test_stale_rows_are_marked_and_stop_publishing(lab):
    (path,) = lab.glob("runs/*/*/first.csv")
    store.update(store.read(path).assign(source_hash="h0000000"), path)
    before = contents(lab / "site")
    assert replay("--strict") == 2 and contents(lab / "site") == before
    assert replay() == 0
    for name in ("index.html", "study-first.html"):
        assert "Stale results" in (lab / "site" / name).read_text()


def test_another_card_joins_and_its_name_stays_text(lab, monkeypatch):
    name = "Other <b>*x*[y](z)|"
    fake_gpu.install(monkeypatch, replace(fake_gpu.CARD, name=name))
    study = bl.Study("first", "measure")
    study.metadata["parameters"] = {"sizes": [3, 5]}
    study.sweep("sizes", ["grid/co*", "grid/tuned"], participants=[3, 5])
    assert replay("--only", "first,second") == 0
    pages = {path.stem: path.read_text() for path in lab.glob("site/*.html")}
    assert not [page for page in pages.values() if re.search('<em>x|href="z"|Other <b>', page)]
    assert "Other &lt;b&gt;*x*[y](z)|" in pages["cards"] and "as fast" in pages["cards"]
    assert "built from recorded results" in pages["index"]
    assert 'href="study-second-other-b-x-y-z.html"' in pages["study-second"]
    assert "not recorded on Other" in pages["study-second-other-b-x-y-z"]
    assert "no results for these studies: “The second study”" in pages["index-other-b-x-y-z"]
    assert set(bl.load(lab / "site/data/study-first-other-b-x-y-z-1.csv")["participants"]) == {3, 5}
    html = MarkdownIt().render(readme.markdown(Advice(study.card, {"first": bl.load(study.path)})))
    assert "Other &lt;b&gt;*x*[y](z)|" in html


def advice_from(times, **axes):
    """`times` gives a function of a row for each barrier."""
    table = fake_gpu.sweep(times, participants=132, **axes)
    ns = [times[row.barrier](row) if row.status == "ok" else None for row in table.itertuples()]
    return Advice(fake_gpu.CARD, {"study": table.assign(median_ns=ns, q1_ns=ns, q3_ns=ns)})


@pytest.mark.parametrize(("ns", "recommended"), [(500, "grid/counter"), (995, "grid/cooperative")])
def test_only_a_barrier_that_is_faster_with_data_replaces_the_baseline(ns, recommended):
    times = {
        "grid/cooperative": lambda row: 1000,
        "grid/counter": lambda row: ns if row.payload_bytes and not row.skew_ns else 1,
    }
    advice = advice_from(times, payload_bytes=[0, 1024], skew_ns=[0, 9])
    assert advice.recommendations[0].header.name == recommended


def test_a_recommendation_has_its_costs_its_fastest_rival_and_its_losses():
    times = {
        "grid/cooperative": lambda row: 1200 if row.rounds_per_launch == "steady" else 6000,
        "grid/libcudacxx": lambda row: 1100 if row.rounds_per_launch == "steady" else 9000,
        "grid/tuned": lambda row: 1000 if row.rounds_per_launch == "steady" else 4000,
        "grid/unordered": lambda row: 990,
        "launch/dependent": lambda row: 800 if row.trigger == "at_exit" else 2000,
    }
    axes = {"rounds_per_launch": ["steady", 3], "trigger": ["after_wait", "at_exit"]}
    advice = advice_from(times, payload_bytes=[0, 1024], **axes)
    assert [each.header.name for each in advice.recommendations] == ["grid/tuned"]
    assert "A grid at full occupancy" in advice.jobs_without_results
    row = readme.markdown(advice).splitlines()[-1]
    assert row.split(" | ")[-2:] == [
        "1,000 ns: 1.20× as fast as `grid.sync`; 1.10× as fast as `cuda::barrier`; "
        "slower than a graph with dependent launch (0.80× as fast)",
        "1.50× as fast as `grid.sync` |",
    ]
    assert {row["ratio"] for row in advice.recommendations[0].losses} == {0.8}


def test_an_application_meets_its_library_at_its_own_size():
    times = {"tuned": (100, 400), "graph": (90, 600), "CuPy": (9000, 2000)}
    rows = [
        {"barrier": name, "application": "cg", "side": side, "status": "ok", **spread([ns] * 9)}
        for name, pair in times.items()
        for side, ns in zip((64, 512), pair, strict=True)
    ]
    table = tabulate(rows).assign(device="Card", reason="")
    table.attrs["metadata"] = {}
    (work,) = applications_of(Advice(fake_gpu.CARD, {"applications": table}))
    assert [(row["baseline"], row["ratio"]) for row in work["against"]] == [
        ("graph", 1.5),
        ("CuPy", 5),
    ]
    assert "(0.90× as fast) at 64 points per side" in work["losses"][0]


def test_the_readme_has_the_recorded_headline():
    paths, *_ = store.newest_by_card(store.tables_under(store.RECORDED)).values()
    tables = {study: store.read(path) for study, path in paths.items()}
    advice = Advice(store.card_of(tables["floor"].attrs["metadata"], ""), tables)
    path = ROOT / "README.md"
    assert readme.with_headline(advice, path) == path.read_text(), "run `make readme`"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real") / "site"
    assert main(["report", "--mode", "replay", "--site", str(folder)]) == 0
    return folder


def test_every_study_is_in_the_report_and_every_figure_has_its_data(site):
    studies = [path.stem.split("_", 1)[1] for path in (ROOT / "notebooks").glob("*.ipynb")]
    assert {s for s in studies if not (site / f"study-{s}.html").exists()} == {"start", "explorer"}
    figures = [path.stem for path in (site / "figures").iterdir()]
    assert figures and not [name for name in figures if not (site / f"data/{name}.csv").exists()]
    assert sum(map(len, contents(site).values())) < 10_000_000


def test_every_figure_and_table_of_a_study_has_a_caption(site):
    for path in site.glob("study-*.html"):
        page = path.read_text()
        assert 'class="dataframe"' not in page and "Out[" not in page, path.name
        assert not re.search(r"<figcaption>\s*<a", page), path.name
        prose = re.sub(r"(?s)<pre.*?</pre>|<[^>]*>", "", page)
        assert not re.findall(r"\bnan\b|(?<![\w,.])([\d,.×%]+) to \1(?![\d,]|\.\d)", prose), path


def test_each_recommendation_compiles_from_the_sites_files_alone(site, tmp_path):
    pages = {*re.findall(r'class="use" href="([^#]+)', (site / "index.html").read_text())}
    assert "use-grid-tuned.html" in pages
    for name in pages:
        page, folder = (site / name).read_text(), tmp_path / name
        folder.mkdir()
        for download in re.findall(r'class="download" href="([^"]+)"', page):
            shutil.copy(site / download, folder)
        (source,) = folder.glob("*.cu")
        assert "__global__" in source.read_text(), f"{name} has no example in examples/primitives"
        compile_alone(source)


def compile_alone(source):
    """With the toolkit's headers, and none of ours."""
    folders = [source.parent, pathfinder.find_nvidia_header_directory("cudart")]
    folders.append(pathfinder.find_nvidia_header_directory("cccl"))
    options = ["-std=c++17", "-arch=sm_90", "-default-device", *(f"-I{f}" for f in folders)]
    _, program = nvrtc.nvrtcCreateProgram(source.read_bytes(), source.name.encode(), 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [*map(str.encode, options)])
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == 0, log.decode()


# The least size at which any figure's text is shown, in pixels. Its smallest is 9.5 points.
SMALLEST_TEXT = """Math.min(99, ...[...document.images].map(
    image => 9.5 * image.clientWidth / image.getAttribute("width")))"""


def test_every_link_leads_somewhere_in_the_site(site):
    pages = {path.name: path.read_text() for path in site.glob("*.html")}
    broken = []
    for name, page in pages.items():
        for link in map(urlsplit, re.findall(r'<\w+ [^>]*?(?:href|src)="([^"]*)"', page)):
            target = unquote(link.path) or name
            has_anchor = not link.fragment or f'id="{link.fragment}"' in pages.get(target, "")
            if not link.scheme and not ((site / target).is_file() and has_anchor):
                broken.append((name, link.geturl()))
    assert not broken, broken


def test_the_site_in_a_browser(site):
    origin = f"{site.as_uri()}/"
    with open_page(origin) as (page, faults):
        page.goto(f"{origin}index.html")
        # Another card's pages differ only in their numbers.
        for url in page.evaluate("[...document.querySelectorAll('nav a')].map(a => a.href)"):
            page.goto(url)
            assert page.evaluate("[...document.images].every(image => image.naturalWidth)"), url
            for width in (1280, 390):
                page.set_viewport_size({"width": width, "height": 900})
                assert page.evaluate("document.documentElement.scrollWidth") <= width, url
                assert page.evaluate(SMALLEST_TEXT) >= 9.5, url
        page.goto(f"{origin}study-floor.html")
        code = page.locator("details.cell").first
        assert not code.locator("pre").first.is_visible()
        code.locator("summary").click()
        assert code.locator("pre").first.is_visible()
        page.locator("a[rel=next]").click()
        page.locator(".sections a").nth(2).click()
        place = urlsplit(page.url)
        page.locator(".cards a:not([aria-current])").first.click()
        page.wait_for_url(f"**{place.path.removesuffix('.html')}-*.html#{place.fragment}")
        assert not faults
