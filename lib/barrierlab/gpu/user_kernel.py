"""A kernel loaded into the caller's own CUDA context, for bl.Kernel."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from ..errors import LabError
from ..families import Shape
from ..worker import KernelLost
from . import driver


class Loaded:
    def __init__(self, build: Callable[[str], Path], name: str) -> None:
        driver.card()
        self._device = cupy.cuda.Device()
        self.sm_count = int(self._device.attributes["MultiProcessorCount"])
        cupy.cuda.runtime.free(0)  # makes this device's context, if it is not the first device
        self._module = driver.Module(build(f"sm_{self._device.compute_capability}"))
        try:
            self._kernel = self._module.kernel(name)
        except KernelLost:
            raise LabError(f'{name} must be declared `extern "C" __global__`') from None

    def table(self, variable: str, row: np.dtype) -> np.ndarray:
        """The rows of a device variable that starts with their count."""
        address = self._module.address(variable)
        return driver.read(address + 8, row, int(driver.read(address, "u8")[0]))

    def zeros(self, size: int) -> cupy.ndarray:
        with self._device:
            state = cupy.zeros(size, "u1")
            cupy.cuda.get_current_stream().synchronize()  # the launch may be on any stream
        return state

    def resident_blocks(self, shape: Shape) -> int:
        with self._device:
            return self._kernel.resident_blocks(shape)

    def launch(self, shape: Shape, values: Sequence[Any]) -> None:
        if any(each.device != self._device for each in values if isinstance(each, cupy.ndarray)):
            raise LabError(f"the kernel is on device {self._device.id}, and an array is not")
        # Cooperative, so that the grid starts only when all of it fits, whatever else is running.
        with self._device:
            self._kernel.launch(shape, values, cupy.cuda.get_current_stream(), "cooperative")
