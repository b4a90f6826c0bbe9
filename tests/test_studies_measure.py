"""Every study measures to its end on cards unlike ours, and then replays what it measured."""

import json
import re

import fake_gpu
import matplotlib.pyplot as plt
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output

from barrierlab.report import ahead
from barrierlab.report.notebooks import is_exclusive, studies_in
from barrierlab.run import sweep
from barrierlab.spec.paths import ROOT

# The checker's study runs real checks, which a fake card cannot; the checker's tests cover it.
STUDIES = {n: p for n, p in studies_in(ROOT / "notebooks").items() if n != "bring_your_own"}


def prose_of(study, **parameters):
    """Runs the cells in this process, which is several times quicker than a kernel."""
    shell, names = InteractiveShell.instance(), {}
    with capture_output() as shown:
        for cell in json.loads(STUDIES[study].read_text())["cells"]:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), names)
            if "parameters" in cell["metadata"].get("tags", ()):
                names |= parameters
    plt.close("all")
    shell.clear_instance()
    return "\n".join(output.data.get("text/markdown", "") for output in shown.outputs)


@pytest.mark.parametrize(
    ("card", "preset"), [("few_sms", "full"), ("turing", "quick"), ("amd", "quick")]
)
@pytest.mark.parametrize("study", STUDIES)
@pytest.mark.filterwarnings("ignore:All-NaN slice")  # a rehearsal has no times to draw
def test_it_measures_to_its_end(study, card, preset, tmp_path, monkeypatch):
    fake_gpu.install(monkeypatch, card)
    built, build = set(), sweep.build
    monkeypatch.setattr(sweep, "build", lambda on, *these: built.update(these) or build(on, *these))
    prose = prose_of(study, mode="measure", preset=preset, results=tmp_path)
    assert "**Measuring**" in prose and len([*tmp_path.glob(f"*/*/{study}.csv")]) == 1
    assert not re.findall(r".*\b(?:nan|(\S+) to \1[ .])\b.*", prose)
    if study == "cluster" and card != "few_sms":
        assert "needs sm_90" in prose.replace("\\", "") or "has no HIP back end" in prose
    if not is_exclusive(STUDIES[study]):
        assert {*ahead.programs_of(STUDIES[study], fake_gpu.CARDS[card], preset)} == built
        plt.close("all")


@pytest.mark.parametrize(
    ("study", "parameters"),
    [
        ("team", {"participants": [2, 8, 32]}),
        ("team", {"participants": "8"}),
        ("grid_latency", {"participants": "2,32,132"}),
        ("cluster", {"participants": 4}),
        ("block", {"participants": 128}),
    ],
)
def test_any_recorded_sizes_replay(study, parameters):
    assert not re.search(r"\bnan\b", prose_of(study, mode="replay", **parameters))


@pytest.mark.parametrize("study", ["grid_latency", "handoff_pipeline"])
def test_a_run_of_format_1_replays_and_says_what_it_lacks(study):
    prose = prose_of(study, mode="replay", results=ROOT / "tests/format_1")
    assert "as fast as" in prose and "not in this recording" in prose and "nan" not in prose.split()
