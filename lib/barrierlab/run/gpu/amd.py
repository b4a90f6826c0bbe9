"""The two HIP calls that CuPy's ROCm build leaves out. This has never run on AMD hardware."""

from collections.abc import Callable
from ctypes import CDLL, byref, c_int, c_size_t, c_void_p
from typing import Any

from ...spec.card import Shape
from ...spec.errors import Unsupported
from .common import Gpu, Stream, driver, runtime

_WALL_CLOCK_RATE = 10017  # hipDeviceAttributeWallClockRate, in kHz


def _call(name: str, *arguments: object) -> None:
    """Found through CuPy's own module, so that it is the HIP runtime that CuPy loaded."""
    driver.check_status(getattr(CDLL(driver.__file__), name)(*arguments))


class AmdGpu(Gpu):
    def _describe(self) -> dict[str, Any]:
        facts = self._properties
        return {
            "vendor": "AMD",
            "backend": "hip",
            "arch": 0,
            "target": facts["gcnArchName"].decode().partition(":")[0],
            "blocks_per_sm": facts["maxThreadsPerMultiProcessor"] // facts["warpSize"],
            "shared_bytes_per_block": facts["sharedMemPerBlock"],
            "wall_clock_khz": runtime.deviceGetAttribute(_WALL_CLOCK_RATE, self.device.id),
            "driver": f"HIP {runtime.driverGetVersion()}",
        }

    def capture(self, on: Stream, queue: Callable[[], None]) -> Callable[[], None]:
        raise Unsupported("needs a graph, which CuPy cannot capture on ROCm")

    def resident_blocks(self, function: int, shape: Shape) -> int:
        per_sm, sizes = c_int(), (shape.threads, c_size_t(shape.shared_bytes))
        name = "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor"
        _call(name, byref(per_sm), c_void_p(function), *sizes)
        return per_sm.value * self.card.sm_count

    def prefer_shared_memory(self, function: int, percent: int) -> None:
        """The LDS is apart from the L1, so there is nothing to split."""

    def launch_ex(self, function: int, shape: Shape, arguments: int, on: Stream, how: str) -> None:
        if shape.cluster or how != "cooperative":
            raise Unsupported("AMD cards have no clusters and no dependent launch")
        launch = *shape.dimensions, shape.shared_bytes, c_void_p(on.ptr), c_void_p(arguments)
        _call("hipModuleLaunchCooperativeKernel", c_void_p(function), *launch)
