"""The families. Each module here with a `FAMILY` is one."""

import pkgutil
from importlib import import_module

from .base import Family, Point, Shape

_modules = (import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
FAMILIES: dict[str, Family] = {
    module.FAMILY.name: module.FAMILY for module in _modules if hasattr(module, "FAMILY")
}

__all__ = ["FAMILIES", "Family", "Point", "Shape"]
