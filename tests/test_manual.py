"""The Python of the README and the manual runs as it is pasted, in an empty folder."""

import re
import shutil

import matplotlib.pyplot as plt
import pytest

import barrierlab as bl
from barrierlab.spec.paths import ROOT

PAGES = {
    path.name: blocks
    for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if (blocks := re.findall(r"(?ms)^```python\n(.*?)^```", path.read_text()))
}
# A block that launches a kernel of the reader's own says so in its first line.
NEEDS_GPU = "# Needs a GPU"


def paste(page, folder, monkeypatch):
    """Runs a page's blocks in order, with the files that it tells its reader to have."""
    monkeypatch.chdir(folder)
    text = (ROOT / ("" if page == "README.md" else "docs") / page).read_text()
    for source, name in re.findall(r"(?ms)^```(?:cpp|cuda)\n(// (\w+\.cuh?)\b.*?)^```", text):
        (folder / name).write_text(source)
    for name in re.findall(r"examples/(\w+\.\w+)", text):
        shutil.copy(ROOT / "examples" / name, folder)
    names, charts = {}, []
    monkeypatch.setattr(plt, "show", lambda: charts.extend(plt.get_fignums()))
    for index, block in enumerate(PAGES[page]):
        # Triton and numba read a kernel's source from its file.
        (path := folder / f"block_{index}.py").write_text(block)
        code = compile(block, path, "exec")
        if bl.find_gpu() or not block.startswith(NEEDS_GPU):
            exec(code, names)
    plt.close("all")
    return charts


@pytest.mark.parametrize("page", PAGES)
def test_it_runs_as_pasted(page, tmp_path, monkeypatch, capsys):
    charts = paste(page, tmp_path, monkeypatch)
    if page in ("README.md", "use.md"):
        assert charts and re.search(r"\bpass\b", capsys.readouterr().out)


@pytest.mark.gpu
def test_the_first_page_of_the_manual_measures_on_a_card(tmp_path, monkeypatch):
    assert paste("use.md", tmp_path, monkeypatch)
    assert set(bl.load("mine")["device"]) == {bl.find_gpu().name}


def test_with_no_gpu_a_sweep_points_to_the_recorded_results(monkeypatch):
    monkeypatch.setattr("barrierlab.run.hardware.probe", lambda: "there is none")
    with pytest.raises(bl.LabError) as refusal:
        bl.sweep("grid/tuned")
    (advice,) = re.findall(r"bl\.load\(.*\)", str(refusal.value))
    assert len(eval(advice))
