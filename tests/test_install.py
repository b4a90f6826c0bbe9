"""The package as a user installs it: in a new environment, away from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from barrierlab.spec.paths import ROOT


def run(*command, cwd):
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "CONDA_PREFIX")}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.org")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Everything"]):
        run(*git, *step, cwd=folder)
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_lab_reports_and_gives_working_notebooks(repository, tmp_path, origin):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    tools, work = tmp_path / "venv/bin", tmp_path / "work"
    work.mkdir()
    source = f"git+{repository.as_uri()}"
    if origin == "wheel":
        run(tools / "pip", "wheel", "--no-deps", repository, cwd=tmp_path)
        (source,) = tmp_path.glob("barrierlab-*.whl")
    run(tools / "pip", "install", "--no-compile", source, cwd=work)
    (package,) = tmp_path.glob("venv/lib/*/site-packages/barrierlab")

    def installed():
        files = (p for p in package.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
        return {path: path.stat().st_mtime_ns for path in files}

    before = installed()
    assert "grid/tuned" in run(tools / "barrierlab", "list", cwd=work)
    only = ["--only", "grid_latency"] * (origin == "git")
    run(tools / "barrierlab", "report", "--mode", "replay", *only, cwd=work)
    assert "grid/tuned" in (work / "site/index.html").read_text()
    assert (work / "site/method.html").exists()
    run(tools / "barrierlab", "init", "mine", cwd=work)
    notebook = ("mine/02_grid_latency.ipynb", "out.ipynb", "-p", "mode", "replay")
    run(tools / "papermill", *notebook, cwd=work)
    assert "image/png" in (work / "out.ipynb").read_text()
    compile_one = "import barrierlab as bl; print(bl.show('grid/cooperative', 'ptx'))"
    assert ".entry" in run(tools / "python", "-c", compile_one, cwd=work)
    assert installed() == before
    shutil.rmtree(tmp_path / "venv")
