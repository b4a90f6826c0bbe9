import subprocess
import sys

import fake_disk

from barrierlab import cli
from barrierlab.cli import main
from barrierlab.spec.paths import ROOT


def test_list_names_what_matches(capsys):
    assert main(["list", "launch/*"]) == 0
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert names == ["barrier", "launch/dependent", "launch/graph", "launch/stream"]


def test_list_loads_nothing_heavy(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "lib"))
    command = [sys.executable, "-X", "importtime", "-m", "barrierlab", "list"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not [name for name in ("pandas", "matplotlib", "cupy") if name in imports]


def test_bad_input_exits_with_2_and_names_the_choices(capsys):
    assert main(["list", "grid/tunde"]) == 2
    assert main(["report", "--only", "flor"]) == 2
    said = capsys.readouterr().err
    assert "grid/counter" in said and "unknown study 'flor'; choose from: floor" in said


def test_init_overwrites_nothing(tmp_path, capsys):
    mine = tmp_path / "11_explorer.ipynb"
    mine.write_text("mine")
    assert main(["init", str(tmp_path)]) == 0
    assert mine.read_text() == "mine" and f"kept your {mine}" in capsys.readouterr().out
    assert len([*tmp_path.glob("*.ipynb")]) == len([*ROOT.glob("notebooks/*.ipynb")])


def test_the_gpu_layer_imports_in_an_environment_that_was_never_activated(monkeypatch):
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    line = [sys.executable, "-c", "import barrierlab.run.gpu.nvidia"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120, cwd=ROOT / "lib")
    assert done.returncode == 0, done.stderr


def test_a_failed_init_leaves_no_part_of_a_notebook(tmp_path):
    with fake_disk.full_after(2):
        assert main(["init", str(tmp_path)]) == 2
    assert len([*tmp_path.iterdir()]) == 2
    assert main(["init", str(tmp_path)]) == 0
    for copy in tmp_path.iterdir():
        assert copy.read_bytes() == (ROOT / "notebooks" / copy.name).read_bytes()


def test_a_crash_is_not_taken_for_a_violation(monkeypatch, capsys):
    monkeypatch.setattr(cli, "_list", lambda options: 1 / 0)
    assert main(["list"]) == 2
    assert "ZeroDivisionError" in capsys.readouterr().err


def test_an_empty_range_of_participants_is_refused(tmp_path, capsys):
    (tmp_path / "mine.cuh").write_text("// participants: 8..2\nstruct Barrier {};\n")
    assert main(["check", str(tmp_path / "mine.cuh")]) == 2
    assert "`participants: 8..2` must run upwards" in capsys.readouterr().err
