"""Replaying a notebook in a process that has the libraries loaded already.

Starting papermill and a kernel takes longer than most studies take to replay.
"""

import gc
import io
import json
import multiprocessing
import os
import tempfile
import traceback
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import chdir, redirect_stdout
from itertools import groupby
from pathlib import Path
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import publish_display_data
from IPython.utils.capture import capture_output
from traitlets.config import Config

from ..spec.errors import LabError
from .notebooks import KERNEL_SETTINGS, Notebook, failure

_PRINTED = "stream/stdout"
_PRELOADED = (
    *("barrierlab.essay", "barrierlab.study", "barrierlab.headers.listing"),
    *("IPython.core.completer", "IPython.core.magics", "matplotlib.backends.backend_svg"),
)


class _ResultAsOutput(DisplayHook):
    """A cell's last value becomes an output like any other, in all of its forms."""

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        publish_display_data(format_dict, md_dict)  # type: ignore[no-untyped-call]


class _PrintsAsOutputs(io.TextIOBase):
    def write(self, text: str) -> int:
        publish_display_data({_PRINTED: text})  # type: ignore[no-untyped-call]
        return len(text)


class _Shell(InteractiveShell):
    def enable_gui(self, gui: object = None) -> None:
        """Inline figures need no event loop."""


def replay(notebook: Path, parameters: Mapping[str, object]) -> Notebook:
    """The notebook with its outputs, as `execute` would give it."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *_PRELOADED])
    with ProcessPoolExecutor(1, context) as process:
        try:
            return process.submit(_run, notebook, parameters, dict(os.environ)).result()
        except BrokenProcessPool:
            raise failure(notebook, ["its process died"]) from None


def _run(path: Path, parameters: Mapping[str, object], environment: Mapping[str, str]) -> Notebook:
    gc.freeze()  # or each collection would walk, and so copy, all that was preloaded
    notebook: Notebook = json.loads(path.read_bytes())
    # `Study` reads papermill's opening comment, to refuse a parameter that the notebook lacks.
    given = "# Parameters\n" + "".join(f"{k} = {value!r}\n" for k, value in parameters.items())
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    tagged = (cell for cell in cells if "parameters" in cell["metadata"].get("tags", ()))
    place = next((cells.index(cell) + 1 for cell in tagged), 0)
    cells.insert(place, {"source": given})
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ.clear()
        os.environ.update(environment, IPYTHONDIR=scratch)
        shell = _Shell.instance(config=Config(KERNEL_SETTINGS), displayhook_class=_ResultAsOutput)
        shell.enable_matplotlib("inline")  # type: ignore[no-untyped-call]
        for cell in cells:
            with capture_output() as captured, redirect_stdout(_PrintsAsOutputs()):
                result = shell.run_cell("".join(cell["source"]), store_history=True)  # type: ignore[no-untyped-call]
            if error := result.error_before_exec or result.error_in_exec:
                cause = "".join(traceback.format_exception(error)).splitlines()[-25:]
                raise failure(
                    path, str(error).splitlines() if isinstance(error, LabError) else cause
                )
            cell["outputs"] = list(_as_stored(captured.outputs))
    return notebook


def _as_stored(outputs: list[Any]) -> Iterator[dict[str, Any]]:
    """As in a notebook's file, where what was printed without a break is one output."""
    for is_printed, run in groupby(outputs, key=lambda output: _PRINTED in output.data):
        if is_printed:
            yield {"name": "stdout", "text": [output.data[_PRINTED] for output in run]}
        else:
            yield from ({"data": output.data, "metadata": output.metadata} for output in run)
