"""Real kernels on each way for blocks to meet, beside the libraries that do the same work."""

from ...spec.paths import include_dir
from . import decode, lstm, softmax, solvers
from .headlines import headline
from .pytorch import start_loading as start_pytorch

__all__ = [
    "FIGURES",
    "SOURCES",
    "decode",
    "headline",
    "lstm",
    "softmax",
    "solvers",
    "start_pytorch",
]

SOURCES = sorted((include_dir() / "apps").rglob("*.cuh"))
FIGURES = ("error", "layout", "ceiling_share")
