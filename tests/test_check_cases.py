"""Faults of the kinds that public GPU projects have reported, most beside a mended twin."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import barrierlab as bl
from barrierlab.checking.model_bench import MODELLED_CARD
from barrierlab.experiments import detection
from barrierlab.report.notebooks import execute
from barrierlab.spec.paths import ROOT

CASES = Path(__file__).parent / "cases"
LABELLED = sorted([*CASES.glob("*.bad.*"), *CASES.glob("*.good.*")])


def verdict(path):
    if path.suffix == ".cuh":
        return bl.check(path, on="cpu", schedules=200)[0]
    return bl.check_kernel(path, schedules=60, **detection.launch_of(path))


@pytest.mark.parametrize("path", LABELLED, ids=lambda path: path.name)
def test_each_case_gets_its_labelled_verdict(path):
    found = verdict(path)
    assert found.status == ("violation" if ".bad." in path.name else "pass"), found


def test_the_study_skips_what_a_card_cannot_run(monkeypatch):
    amd = replace(MODELLED_CARD, backend="hip")
    monkeypatch.setattr(detection, "require_gpu", lambda: amd)
    on_cpu, *on_gpu = detection.measure(detection.faulty("spin_lock"))
    assert (on_cpu["catches"], on_cpu["seen"]) == (1, "data race")
    assert [row["reason"] for row in on_gpu] == ["these kernels need an NVIDIA card"] * 2


def test_the_study_only_reads_a_users_header(tmp_path):
    text = (CASES / "fence_before_poll.bad.cuh").read_text()
    (header := tmp_path / "my_barrier.cuh").write_text(text)
    study = json.loads((ROOT / "notebooks/08_bring_your_own.ipynb").read_text())
    while not "".join(study["cells"][-1]["source"]).startswith("if header is None"):
        study["cells"].pop()
    (notebook := tmp_path / "08_bring_your_own.ipynb").write_text(json.dumps(study))
    own = execute(notebook, {"mode": "replay", "header": str(header)})["cells"][-1]
    assert "my_barrier on the CPU: VIOLATION" in str(own["outputs"])
    assert header.read_text() == text
