"""Which GPU barrier to use, what it costs on your card, and whether your own is correct."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that listing does not wait for matplotlib nor the worker for pandas.
_HOMES = {
    "Explorer": "explorer",
    "Kernel": "take_home",
    "LabError": "errors",
    "Study": "study",
    "barriers": "catalogue",
    "check": "checking",
    "compare": "comparison",
    "include_dir": "paths",
    "load": "store",
    "plot": "plotting",
    "save": "store",
    "show": "listing",
    "stamp": "style",
    "sweep": "sweeping",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
