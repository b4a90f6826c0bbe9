"""Real kernels on each way for blocks to meet, beside the libraries that do the same work."""

from ...spec.paths import include_dir
from . import solvers
from .headlines import headline

__all__ = ["FIGURES", "SOURCES", "headline", "solvers"]

SOURCES = sorted((include_dir() / "apps").rglob("*.cuh"))
FIGURES = ("error", "layout", "ceiling_share")
