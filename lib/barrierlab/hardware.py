"""Whether there is a GPU, and which, found without making a CUDA context in this process."""

import ctypes
from functools import cache

from .card import Card
from .errors import LabError
from .worker import WORKER


@cache
def _probe() -> Card | str:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no NVIDIA driver is installed"
    try:
        card: Card = WORKER.call("barrierlab.gpu.driver:card")
    except LabError as error:
        return str(error)
    return card


def gpu() -> Card | None:
    """The first card in CUDA_VISIBLE_DEVICES, if there is one."""
    found = _probe()
    return found if isinstance(found, Card) else None


def require_gpu() -> Card:
    found = _probe()
    if isinstance(found, str):
        raise LabError(f"measuring needs an NVIDIA GPU, but {found}")
    return found
