"""The notebooks through papermill. test_site.py replays those that the report publishes."""

import json
import re

import nbformat
import pytest
import yaml

from barrierlab.report.notebooks import execute, metadata_of
from barrierlab.spec.paths import ROOT

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
LIVE = [path for path in NOTEBOOKS if metadata_of(path).get("interactive")]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_has_one_parameters_cell_and_no_outputs(path):
    cells = json.loads(path.read_text())["cells"]
    assert sum("parameters" in cell["metadata"].get("tags", ()) for cell in cells) == 1
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@pytest.mark.parametrize("path", LIVE, ids=lambda path: path.stem)
def test_it_replays_and_its_prose_has_no_gaps(path):
    cells = execute(path, {"mode": "replay"})["cells"]
    shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", ())]
    assert any("image" in kind or "widget" in kind for data in shown for kind in data)
    prose = "\n".join("".join(data.get("text/markdown", "")) for data in shown)
    assert not re.findall(r".*\bnan\b.*", prose)


def test_the_parameter_file_names_only_the_notebooks_parameters():
    given = yaml.safe_load((ROOT / "notebooks/my_card.yaml").read_text())
    cells = json.loads((ROOT / "notebooks/02_grid_latency.ipynb").read_text())["cells"]
    (cell,) = (cell for cell in cells if "parameters" in cell["metadata"].get("tags", ()))
    assert set(given) <= set(re.findall(r"(?m)^(\w+) =", "".join(cell["source"])))


def test_kernels_that_start_at_once_have_no_port_to_compete_for(tmp_path):
    cell = nbformat.v4.new_code_cell(
        "from ipykernel import get_connection_info\n"
        "print(get_connection_info(unpack=True)['transport'])"
    )
    notebook = nbformat.v4.new_notebook(
        cells=[cell], metadata={"language_info": {"name": "python"}}
    )
    nbformat.write(notebook, tmp_path / "ports.ipynb")
    (output,) = execute(tmp_path / "ports.ipynb", {})["cells"][-1]["outputs"]
    assert output["text"] == ["ipc\n"]
