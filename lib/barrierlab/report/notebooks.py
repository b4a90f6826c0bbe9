"""Running the notebooks through papermill."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..run.worker import GPU_LOCK
from ..spec.errors import LabError
from ..spec.paths import child_environment

Notebook = dict[str, Any]
# A device and a study.
Key = tuple[str, str]

# Vector figures, and none of the reader's own IPython settings.
KERNEL_SETTINGS = {
    "InlineBackend": {
        "figure_formats": ["svg"],
        "rc": {"svg.fonttype": "none", "figure.constrained_layout.use": True},
        "print_figure_kwargs": {"bbox_inches": None},
    },
    "HistoryManager": {"hist_file": ":memory:"},
}
# Kernels that start at once can pick the same TCP port, so each has sockets in its own folder.
_PAPERMILL = """
import json, sys, papermill, traitlets.config
papermill.execute_notebook(
    *sys.argv[1:3],
    json.loads(sys.argv[3]),
    kernel_name="python3",
    request_save_on_cell_execute=False,
    config=traitlets.config.Config(KernelManager={"transport": "ipc", "ip": "kernel"}),
)
"""


def study_name(notebook: Path) -> str:
    return re.sub(r"^\d+_", "", notebook.stem)


def metadata_of(notebook: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(notebook.read_bytes())["metadata"])
    except (ValueError, KeyError, TypeError):
        raise LabError(f"{notebook} is damaged: it is not a notebook") from None


def is_exclusive(notebook: Path) -> bool:
    """Whether it uses the card out of turn."""
    return bool(metadata_of(notebook).get("exclusive"))


def uses_checker(notebook: Path) -> bool:
    return b"bl.check" in notebook.read_bytes()


def studies_in(folder: Path) -> dict[str, Path]:
    """The notebooks, less any whose metadata says that it needs a live kernel."""
    found = {
        study_name(path): path.resolve()
        for path in sorted(folder.glob("*.ipynb"))
        if not metadata_of(path).get("interactive")
    }
    if not found:
        raise LabError(f"{folder} has no notebooks")
    return found


def execute(notebook: Path, parameters: Mapping[str, object], turns: str = "") -> Notebook:
    """Runs in a scratch folder, so that what a notebook writes lands nowhere else."""
    with tempfile.TemporaryDirectory() as scratch:
        output, profile = Path(scratch, "executed.ipynb"), Path(scratch, "profile_default")
        profile.mkdir()
        (profile / "ipython_kernel_config.json").write_text(json.dumps(KERNEL_SETTINGS))
        command = [
            sys.executable,
            "-c",
            _PAPERMILL,
            str(notebook),
            str(output),
            json.dumps(parameters),
        ]
        environment = child_environment(IPYTHONDIR=scratch, **{GPU_LOCK: turns})
        environment.pop("MPLBACKEND", None)
        done = subprocess.run(
            command, cwd=scratch, env=environment, capture_output=True, text=True, check=False
        )
        # After a kernel dies, papermill saves a notebook that looks whole: only its status tells.
        if done.returncode:
            log = re.sub(r"\x1b\[[\d;]*m", "", done.stderr).strip()
            _, is_ours, message = log.rpartition("\nLabError: ")
            cause = message.splitlines() if is_ours else log.splitlines()[-25:]
            raise failure(notebook, cause)
        executed: Notebook = json.loads(output.read_bytes())
    return executed


def failure(notebook: Path, cause: list[str]) -> LabError:
    return LabError("\n    ".join([f"{notebook.name} failed:", *cause]))
