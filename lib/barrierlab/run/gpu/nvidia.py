"""What NVIDIA alone has: clusters, dependent launch, and its function options."""

from pathlib import Path
from typing import Any

from cuda.bindings import driver as cu

from ...spec.card import Shape
from .common import Function, Gpu, Stream, driver, runtime


class NvidiaGpu(Gpu):
    def _describe(self) -> dict[str, Any]:
        release, version = Path("/sys/module/nvidia/version"), runtime.driverGetVersion()
        module = f"{release.read_text().strip()}, " if release.exists() else ""
        return {
            "arch": int(self.device.compute_capability),
            "blocks_per_sm": self._properties["maxBlocksPerMultiProcessor"],
            "shared_bytes_per_block": self._properties["sharedMemPerBlockOptin"],
            "driver": f"{module}CUDA {version // 1000}.{version % 1000 // 10}",
        }

    def resident_blocks(self, function: int, shape: Shape) -> int:
        static = Function(self, function).attribute("SHARED_SIZE_BYTES")
        _set(function, "MAX_DYNAMIC_SHARED_SIZE_BYTES", self.card.shared_bytes_per_block - static)
        if shape.cluster:
            _set(function, "NON_PORTABLE_CLUSTER_SIZE_ALLOWED", 1)
            config = _config(shape, self.stream(), "plain")
            status, clusters = cu.cuOccupancyMaxActiveClusters(function, config)
            return int(clusters * shape.cluster) if status == cu.CUresult.CUDA_SUCCESS else 0
        occupancy = driver.occupancyMaxActiveBlocksPerMultiprocessor
        return int(occupancy(function, shape.threads, shape.shared_bytes) * self.card.sm_count)

    def prefer_shared_memory(self, function: int, percent: int) -> None:
        _set(function, "PREFERRED_SHARED_MEMORY_CARVEOUT", percent)

    def launch_ex(self, function: int, shape: Shape, arguments: int, on: Stream, how: str) -> None:
        (status,) = cu.cuLaunchKernelEx(_config(shape, on, how), function, arguments, 0)
        driver.check_status(int(status))


def _set(function: int, name: str, value: int) -> None:
    attribute = getattr(cu.CUfunction_attribute, f"CU_FUNC_ATTRIBUTE_{name}")
    driver.funcSetAttribute(function, int(attribute), value)


def _config(shape: Shape, on: Stream, how: str) -> Any:
    attributes = []

    def attribute(name: str) -> Any:
        attributes.append(cu.CUlaunchAttribute())
        attributes[-1].id = getattr(cu.CUlaunchAttributeID, f"CU_LAUNCH_ATTRIBUTE_{name}")
        return attributes[-1].value

    if how == "cooperative":
        attribute("COOPERATIVE").cooperative = 1
    if how == "dependent":
        attribute("PROGRAMMATIC_STREAM_SERIALIZATION").programmaticStreamSerializationAllowed = 1
    if shape.cluster:
        size = attribute("CLUSTER_DIMENSION").clusterDim
        size.x, size.y, size.z = shape.cluster, 1, 1
    config = cu.CUlaunchConfig()
    config.gridDimX, config.gridDimY, config.gridDimZ = shape.dimensions[:3]
    config.blockDimX, config.blockDimY, config.blockDimZ = shape.dimensions[3:]
    config.sharedMemBytes, config.hStream = shape.shared_bytes, on.ptr
    config.attrs, config.numAttrs = attributes, len(attributes)
    return config
