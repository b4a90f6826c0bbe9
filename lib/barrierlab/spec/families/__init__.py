"""The families. Each subclass of `Family` here that has a `baseline` of its own is one."""

import pkgutil
from importlib import import_module

from .base import FAMILIES, Family, Point

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = ["FAMILIES", "Family", "Point"]
