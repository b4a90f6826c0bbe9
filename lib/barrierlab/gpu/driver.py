"""The CUDA driver calls that CuPy lacks: clusters, dependent launch, and waits with a deadline."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from cuda.bindings import driver as cu

from ..card import Card
from ..compiler import compile_program, program_of
from ..errors import LabError, Unsupported
from ..families import Shape
from ..worker import KernelLost

_DEVICE, _FUNCTION = cu.CUdevice_attribute, cu.CUfunction_attribute
_LAUNCH = cu.CUlaunchAttributeID
HANG_S = 2.0


def checked(result: tuple[Any, ...]) -> Any:
    """The value from a cuda-bindings call, which returns its status first."""
    if result[0] != cu.CUresult.CUDA_SUCCESS:
        raise KernelLost("failed", f"the kernel trapped or was refused: {result[0].name}")
    return result[1] if len(result) > 1 else None


def _attribute(name: str) -> int:
    which = getattr(_DEVICE, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(checked(cu.cuDeviceGetAttribute(which, checked(cu.cuCtxGetDevice()))))


@cache
def card() -> Card:
    try:
        cupy.cuda.runtime.free(0)  # makes the context
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise LabError(f"CUDA reports {error}") from None
    device = checked(cu.cuCtxGetDevice())
    version = checked(cu.cuDriverGetVersion())
    release = Path("/sys/module/nvidia/version")
    return Card(
        name=checked(cu.cuDeviceGetName(128, device)).split(b"\0")[0].decode(),
        arch=10 * _attribute("COMPUTE_CAPABILITY_MAJOR") + _attribute("COMPUTE_CAPABILITY_MINOR"),
        sm_count=_attribute("MULTIPROCESSOR_COUNT"),
        clock_mhz=_attribute("CLOCK_RATE") // 1000,
        threads_per_sm=_attribute("MAX_THREADS_PER_MULTIPROCESSOR"),
        blocks_per_sm=_attribute("MAX_BLOCKS_PER_MULTIPROCESSOR"),
        shared_bytes_per_block=_attribute("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN"),
        l2_bytes=_attribute("L2_CACHE_SIZE"),
        driver=(release.read_text().strip() + ", " if release.exists() else "")
        + f"CUDA {version // 1000}.{version % 1000 // 10}",
    )


_streams: dict[object, cupy.cuda.Stream] = defaultdict(lambda: cupy.cuda.Stream(non_blocking=True))


def stream(role: object = 0) -> cupy.cuda.Stream:
    """One stream for each role. None of them waits for another."""
    return _streams[role]


def wait(on: cupy.cuda.Stream, seconds: float = HANG_S, where: Callable[[], str] = str) -> None:
    """Waits for the stream, or gives the kernel up as hung, with what `where` can tell of it."""
    deadline = time.monotonic() + seconds
    while (status := cu.cuStreamQuery(on.ptr))[0] == cu.CUresult.CUDA_ERROR_NOT_READY:
        if time.monotonic() > deadline:
            raise KernelLost("hung", f"no end within {seconds:.3g} s{where()}")
    checked(status)


def comes_to_rest() -> bool:
    """False if a kernel still spins, or has trapped."""
    try:
        for on in _streams.values():
            wait(on, 0.2)
    except KernelLost:
        return False
    return True


def admits_other_processes() -> bool:
    card()
    return _attribute("COMPUTE_MODE") == int(cu.CUcomputemode.CU_COMPUTEMODE_DEFAULT)


def read(address: int, dtype: Any, count: int = 1) -> np.ndarray:
    """Copies from the device, even while a kernel spins."""
    host = np.empty(count, dtype)
    checked(cu.cuMemcpyDtoHAsync(host.ctypes.data, address, host.nbytes, stream("copy").ptr))
    wait(stream("copy"))
    return host


def write(address: int, host: np.ndarray) -> None:
    checked(cu.cuMemcpyHtoDAsync(address, host.ctypes.data, host.nbytes, stream("copy").ptr))
    wait(stream("copy"))


def zero(address: int, size: int, on: cupy.cuda.Stream) -> None:
    checked(cu.cuMemsetD8Async(address, 0, size, on.ptr))


class Kernel:
    def __init__(self, function: Any) -> None:
        self._function = function

    def set(self, attribute: str, value: int) -> None:
        name = getattr(_FUNCTION, f"CU_FUNC_ATTRIBUTE_{attribute}")
        checked(cu.cuFuncSetAttribute(self._function, name, value))

    def get(self, attribute: str) -> int:
        name = getattr(_FUNCTION, f"CU_FUNC_ATTRIBUTE_{attribute}")
        return int(checked(cu.cuFuncGetAttribute(name, self._function)))

    def resident_blocks(self, shape: Shape) -> int:
        """How many blocks of this shape can run at once. Also opts the kernel in to the shape."""
        room = card().shared_bytes_per_block - self.get("SHARED_SIZE_BYTES")
        if shape.shared_bytes > room:
            raise Unsupported(f"needs {shape.shared_bytes} B of shared memory; {room} B are free")
        if shape.threads > (most := self.get("MAX_THREADS_PER_BLOCK")):
            raise Unsupported(f"the kernel takes at most {most} threads a block")
        self.set("MAX_DYNAMIC_SHARED_SIZE_BYTES", room)
        if shape.cluster:
            self.set("NON_PORTABLE_CLUSTER_SIZE_ALLOWED", 1)
            config = _config(shape, stream())
            status, clusters = cu.cuOccupancyMaxActiveClusters(self._function, config)
            return int(clusters * shape.cluster) if status == cu.CUresult.CUDA_SUCCESS else 0
        occupancy = cu.cuOccupancyMaxActiveBlocksPerMultiprocessor
        per_sm = checked(occupancy(self._function, shape.threads, shape.shared_bytes))
        return int(per_sm * card().sm_count)

    def launch(
        self, shape: Shape, args: Sequence[Any], on: cupy.cuda.Stream, how: str = "plain"
    ) -> None:
        """`args` are CuPy arrays and NumPy scalars or structs; `how` is a header's `launch`."""
        values = [
            np.array(arg.data.ptr, "u8") if isinstance(arg, cupy.ndarray) else np.array(arg)
            for arg in args
        ]
        pointers = np.array([value.ctypes.data for value in values], "u8")
        config = _config(shape, on, how)
        checked(cu.cuLaunchKernelEx(config, self._function, pointers.ctypes.data, 0))


def _config(shape: Shape, on: cupy.cuda.Stream, how: str = "plain") -> Any:
    attributes = []

    def attribute(name: str) -> Any:
        attributes.append(cu.CUlaunchAttribute())
        attributes[-1].id = getattr(_LAUNCH, f"CU_LAUNCH_ATTRIBUTE_{name}")
        return attributes[-1].value

    if how == "cooperative":
        attribute("COOPERATIVE").cooperative = 1
    if how == "dependent":
        attribute("PROGRAMMATIC_STREAM_SERIALIZATION").programmaticStreamSerializationAllowed = 1
    if shape.cluster:
        size = attribute("CLUSTER_DIMENSION").clusterDim
        size.x, size.y, size.z = shape.cluster, 1, 1
    config = cu.CUlaunchConfig()
    config.gridDimX, config.gridDimY, config.gridDimZ = _three(shape.blocks, shape.grid_yz)
    config.blockDimX, config.blockDimY, config.blockDimZ = _three(shape.threads, shape.block_yz)
    config.sharedMemBytes, config.hStream = shape.shared_bytes, on.ptr
    config.attrs, config.numAttrs = attributes, len(attributes)
    return config


def _three(total: int, yz: tuple[int, int]) -> tuple[int, int, int]:
    return (total // (yz[0] * yz[1]), *yz)


class Module:
    def __init__(self, cubin: Path) -> None:
        card()
        self._module = checked(cu.cuModuleLoadData(cubin.read_bytes()))

    def kernel(self, name: str) -> Kernel:
        return Kernel(checked(cu.cuModuleGetFunction(self._module, name.encode())))

    def address(self, variable: str) -> int:
        return int(checked(cu.cuModuleGetGlobal(self._module, variable.encode())))


@cache
def load(cubin: Path) -> Module:
    """A cached file's name is the hash of its sources, so an edited header is a new module."""
    return Module(cubin)


def build_kernel(header: str, name: str) -> Kernel:
    """A kernel of a file under kernels/, compiled for this card."""
    return load(compile_program(program_of(header), f"sm_{card().arch}")).kernel(name)
