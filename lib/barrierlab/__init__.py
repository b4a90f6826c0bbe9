"""Which GPU barrier to use, what it costs on your card, and whether your own is correct."""

from importlib import import_module
from typing import Any

from . import run

# Python binds a subpackage's name when it is first imported. `bl.plot` must be the function.
import_module(f"{__name__}.plot")
del globals()["plot"]

# Loaded on first use, so that listing does not wait for matplotlib nor the worker for pandas.
_HOMES = {
    "Explorer": "report.explorer",
    "Kernel": "kernel",
    "LabError": "spec.errors",
    "Study": "study",
    "barriers": "headers.table",
    "check": "checking.run",
    "check_kernel": "checking.kernels.check",
    "compare": "results.compare",
    "export": "headers.export",
    "find_gpu": "run.hardware",
    "include_dir": "spec.paths",
    "load": "results.store",
    "lookup": "essay.tables",
    "plot": "plot.chart",
    "save": "results.store",
    "show": "headers.listing",
    "stamp": "style",
    "sweep": "run.sweep",
    "whole_numbers": "spec.axes",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


def _launch_ranks(task: Any) -> run.Launcher:
    from .ranks.runner import launcher

    return launcher(task)


run.launch_ranks = _launch_ranks
