"""Real kernels on each way for blocks to meet, beside the libraries that do the same work."""

from concurrent.futures import ThreadPoolExecutor

from ...run.hardware import require_gpu
from ...spec.axes import whole_numbers
from ...spec.paths import include_dir
from . import decode, lstm, pytorch, softmax, solvers
from .headlines import headline
from .variants import build_all

__all__ = ["FIGURES", "SOURCES", "decode", "headline", "lstm", "prepare", "softmax", "solvers"]

SOURCES = sorted((include_dir() / "apps").rglob("*.cuh"))
FIGURES = ("error", "layout", "ceiling_share")
_IN_BACKGROUND = ThreadPoolExecutor(1)


def prepare(width: object, units: object, length: object, *, libraries: bool = True) -> None:
    """Starts to load PyTorch, and to compile the chain, the LSTM and the softmax at these sizes.

    It only saves time: `measure` does whatever is left, and reports whatever went wrong.
    """
    card, lengths = require_gpu(), whole_numbers("length", length, softmax.SIZES)
    problems = [
        *(decode.choices(each, card) for each in whole_numbers("width", width, decode.SIZES)),
        *(lstm.choices(each, card) for each in whole_numbers("units", units, lstm.SIZES)),
        *(softmax.choices(each, card) for each in lengths),
    ]
    if libraries:
        pytorch.start_loading(lengths)
    _IN_BACKGROUND.submit(build_all, problems, card)
