"""The one interface to a GPU. Using it makes a context, so the lab uses it only in a worker."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .common import Gpu

_OPENED: dict[int, "Gpu"] = {}


def gpu() -> "Gpu":
    """CuPy's current device."""
    from .amd import AmdGpu
    from .common import current_device, runtime
    from .nvidia import NvidiaGpu

    if (device := current_device()) not in _OPENED:
        _OPENED[device] = (AmdGpu if runtime.is_hip else NvidiaGpu)(device)
    return _OPENED[device]


def is_idle() -> bool:
    """False if a kernel of this process still spins, or has trapped."""
    return all(each.is_idle() for each in _OPENED.values())
