"""Memory, streams, modules, graphs and plain launches, as CuPy gives them."""

import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...spec.card import Card, Shape
from ...spec.errors import KernelLost, LabError, Unsupported

try:
    import cupy
    from cupy.cuda import Stream, driver, runtime
except ImportError as error:
    raise LabError(f"CuPy does not load: {error}") from None

__all__ = ["Function", "Gpu", "Module", "Stream", "cupy", "driver", "runtime"]

_NOT_READY = 600  # cudaErrorNotReady and hipErrorNotReady


@contextmanager
def reported() -> Iterator[None]:
    """After a fault, any call may be the one that reports it."""
    try:
        yield
    except (runtime.CUDARuntimeError, driver.CUDADriverError) as error:
        raise KernelLost("failed", f"the kernel trapped or was refused: {error}") from None


def current_device() -> int:
    try:
        return int(runtime.getDevice())
    except runtime.CUDARuntimeError as error:
        remedy = "for a CUDA 12 driver, install into a new environment with BARRIERLAB_GPU=cuda12"
        is_old = "InsufficientDriver" in str(error)
        raise LabError(f"the driver reports {error}" + (f"; {remedy}" if is_old else "")) from None


class Gpu(ABC):
    hang_s = 2.0

    def __init__(self, device: int) -> None:
        runtime.free(0)  # makes the context
        self.device = cupy.cuda.Device(device)
        self._properties = runtime.getDeviceProperties(device)
        self._streams: dict[object, Stream] = defaultdict(lambda: Stream(non_blocking=True))
        self._modules: dict[Path, Module] = {}
        self.card = Card(
            name=self._properties["name"].decode(),
            sm_count=self._properties["multiProcessorCount"],
            clock_mhz=self.device.attributes["ClockRate"] // 1000,
            threads_per_sm=self._properties["maxThreadsPerMultiProcessor"],
            l2_bytes=self._properties["l2CacheSize"],
            warp_size=self._properties["warpSize"],
            **self._describe(),
        )

    def stream(self, role: object = 0) -> Stream:
        """One stream for each role. None of them waits for another."""
        return self._streams[role]

    @reported()
    def wait(self, on: Stream, seconds: float = 0, where: Callable[[], str] = lambda: "") -> None:
        """Waits for the stream, or gives the kernel up as hung, with what `where` tells of it."""
        seconds = seconds or self.hang_s
        deadline = time.monotonic() + seconds
        while (status := runtime.streamQuery(on.ptr)) == _NOT_READY:
            if time.monotonic() > deadline:
                raise KernelLost("hung", f"no end within {seconds:.3g} s{where()}")
        runtime.check_status(status)

    def is_idle(self) -> bool:
        """False if a kernel still spins, or has trapped."""
        try:
            for on in self._streams.values():
                self.wait(on, 0.2)
        except KernelLost:
            return False
        return True

    def allocate(self, size: int) -> Any:
        """Memory at the result's `ptr`, for as long as the result lives."""
        try:
            return cupy.cuda.alloc(size)
        except cupy.cuda.memory.OutOfMemoryError:
            raise Unsupported(f"the card has no room for {size} B") from None

    @reported()
    def copy(self, to: int, source: int, size: int, on: Stream) -> None:
        runtime.memcpyAsync(to, source, size, runtime.memcpyDefault, on.ptr)

    @reported()
    def zero(self, address: int, size: int, on: Stream) -> None:
        runtime.memsetAsync(address, 0, size, on.ptr)

    def read(self, address: int, dtype: Any, count: int = 1) -> np.ndarray:
        """Copies from the device, even while a kernel spins."""
        values = np.empty(count, dtype)
        self.copy(values.ctypes.data, address, values.nbytes, self.stream("copy"))
        self.wait(self.stream("copy"))
        return values

    def write(self, address: int, values: np.ndarray) -> None:
        self.copy(address, values.ctypes.data, values.nbytes, self.stream("copy"))
        self.wait(self.stream("copy"))

    @reported()
    def load(self, binary: Path, *, afresh: bool = False) -> "Module":
        """A cached binary is named by its content, so an edited header gives a new module."""
        if afresh or binary not in self._modules:
            self._modules[binary] = Module(self, driver.moduleLoadData(binary.read_bytes()))
        return self._modules[binary]

    @reported()
    def capture(self, on: Stream, queue: Callable[[], None]) -> Callable[[], None]:
        """Makes a graph of what `queue` puts on the stream. The result launches it there."""
        on.begin_capture()
        queue()
        graph = on.end_capture()
        graph.upload(on)  # a first launch could otherwise wait for a kernel that spins
        return lambda: graph.launch(on)

    @abstractmethod
    def _describe(self) -> dict[str, Any]:
        """The fields of `Card` that each vendor reports in its own way."""

    @abstractmethod
    def resident_blocks(self, function: int, shape: Shape) -> int: ...

    @abstractmethod
    def prefer_shared_memory(self, function: int, percent: int) -> None:
        """How an SM should split its L1 and shared memory, if it can. -1 is the default."""

    @abstractmethod
    def launch_ex(self, function: int, shape: Shape, arguments: int, on: Stream, how: str) -> None:
        """A cooperative or dependent launch, or one in clusters, as by cuLaunchKernelEx."""


@dataclass(frozen=True)
class Module:
    gpu: Gpu
    handle: int

    @reported()
    def function(self, name: str) -> "Function":
        return Function(self.gpu, driver.moduleGetFunction(self.handle, name))

    @reported()
    def address(self, variable: str) -> int:
        return int(driver.moduleGetGlobal(self.handle, variable))


@dataclass(frozen=True)
class Function:
    gpu: Gpu
    handle: int

    def attribute(self, name: str) -> int:
        """Such as NUM_REGS."""
        which = getattr(driver, f"CU_FUNC_ATTRIBUTE_{name}")
        return int(driver.funcGetAttribute(which, self.handle))

    @reported()
    def resident_blocks(self, shape: Shape) -> int:
        """How many blocks of this shape can run at once. Also opts the kernel in to the shape."""
        room = self.gpu.card.shared_bytes_per_block - self.attribute("SHARED_SIZE_BYTES")
        if shape.shared_bytes > room:
            raise Unsupported(f"needs {shape.shared_bytes} B of shared memory; {room} B are free")
        if shape.threads > (most := self.attribute("MAX_THREADS_PER_BLOCK")):
            raise Unsupported(f"the kernel takes at most {most} threads per block")
        return self.gpu.resident_blocks(self.handle, shape)

    @reported()
    def launch(self, shape: Shape, args: Sequence[Any], on: Stream, how: str = "plain") -> None:
        """`args` are device memory and NumPy scalars or structs; `how` is a header's `launch`."""
        memories = (arg.data if isinstance(arg, cupy.ndarray) else arg for arg in args)
        values = [np.array(np.uint64(m.ptr) if hasattr(m, "ptr") else m) for m in memories]
        pointers = np.array([value.ctypes.data for value in values], "u8")
        if shape.cluster or how in ("cooperative", "dependent"):
            self.gpu.launch_ex(self.handle, shape, pointers.ctypes.data, on, how)
        else:
            extents = *shape.dimensions, shape.shared_bytes
            driver.launchKernel(self.handle, *extents, on.ptr, pointers.ctypes.data, 0)
