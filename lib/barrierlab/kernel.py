"""The user's own kernel, compiled with our headers and launched safely from their own process."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from .run.compiler import build
from .run.gpu import gpu
from .run.gpu.common import cupy
from .run.programs import Program, include_line, kernels_for
from .spec.card import Shape
from .spec.errors import KernelLost, LabError
from .spec.sources import Options, compiler_options, struct_dtype

Extent = int | Sequence[int]
_SIGNATURE = "host/signature.cuh"


@dataclass(frozen=True)
class Parameter:
    """A row of the table in host/signature.cuh."""

    kind: str
    bytes: int
    by_address: bool
    alignment: int
    max_blocks: int
    whole_warps: bool

    def checked(self, given: Any, shape: Shape, warp_size: int) -> Any:
        """The argument as the kernel takes it. A refusal reads on from the argument's name."""
        if shape.blocks > self.max_blocks:
            raise LabError(f"takes at most {self.max_blocks} blocks, not {shape.blocks}")
        if self.whole_warps and shape.threads % warp_size:
            raise LabError(f"needs whole warps, and {shape.threads} threads are not")
        return self._array(given) if self.by_address else self._value(given)

    @property
    def _dtype(self) -> np.dtype:
        return np.dtype(f"{self.kind}{self.bytes}")

    def _array(self, given: Any) -> Any:
        if not hasattr(getattr(given, "data", None), "ptr"):
            raise LabError(f"must be a CuPy array, not {type(given).__name__}")
        if self.kind == "s" and given.nbytes < self.bytes:
            raise LabError(f"is too small a state: {given.nbytes} bytes, not {self.bytes}")
        if self.kind == "s" and not given.flags.c_contiguous:
            raise LabError("is a state with gaps in it")
        if given.data.ptr % self.alignment:
            raise LabError(f"is not aligned to {self.alignment} bytes")
        if self.kind not in "sV" and given.dtype != self._dtype:
            raise LabError(f"must hold {self._dtype}, not {given.dtype}")
        return given

    def _value(self, given: Any) -> np.ndarray:
        if self.kind == "V":
            if not isinstance(given, np.generic | np.ndarray) or given.nbytes != self.bytes:
                raise LabError(f"must be a NumPy value of {self.bytes} bytes")
            return np.array(given)
        if isinstance(given, Real | np.bool_):
            with np.errstate(all="ignore"), suppress(OverflowError):
                value = np.array(given).astype(self._dtype)
                if self.kind == "f" or value == given:
                    return value
        raise LabError(f"must fit {self._dtype}, and {given!r} does not")


def program(source: str | Path, name: str, options: Options = ()) -> Program:
    """The user's file, followed by the table of this kernel's parameters."""
    path, options = Path(source).expanduser().resolve(), compiler_options(options)
    files = path, kernels_for(path, options) / _SIGNATURE
    includes = "".join(map(include_line, files))
    table = f"__device__ bl::signature::Table<decltype({name})> bl_signature;\n"
    return Program(includes + table, files, options)


def _extent(name: str, given: Extent) -> tuple[int, tuple[int, int]]:
    sizes = [*given] if isinstance(given, Sequence) else [given]
    if not 1 <= len(sizes) <= 3 or not all(isinstance(n, Integral) and n > 0 for n in sizes):
        raise LabError(f"{name}={given!r} is not valid; it takes one to three positive integers")
    x, y, z, *_ = [*map(int, sizes), 1, 1]
    return math.prod((x, y, z)), (y, z)


def launch_shape(blocks: Extent, threads: Extent, shared_bytes: int) -> Shape:
    (grid, grid_yz), (block, block_yz) = _extent("blocks", blocks), _extent("threads", threads)
    if not isinstance(shared_bytes, Integral) or shared_bytes < 0:
        raise LabError(f"shared_bytes={shared_bytes!r} is not valid; it takes 0 or more")
    return Shape(grid, block, shared_bytes=shared_bytes, grid_yz=grid_yz, block_yz=block_yz)


def arguments(
    parameters: Sequence[Parameter], given: Sequence[Any], shape: Shape, warp_size: int = 32
) -> list[Any]:
    if len(given) != len(parameters):
        raise LabError(f"the kernel takes {len(parameters)} arguments, not {len(given)}")
    values = []
    for number, (parameter, each) in enumerate(zip(parameters, given, strict=True), 1):
        try:
            values.append(parameter.checked(each, shape, warp_size))
        except LabError as error:
            raise LabError(f"argument {number} {error}") from None
    return values


class Kernel:
    """An `extern "C"` kernel of the file `source`, on CuPy's current device.

    It is compiled again whenever the file, or any file that it includes, has changed.
    """

    def __init__(self, source: str | Path, name: str, options: Options = ()) -> None:
        self._gpu = gpu()
        (binary,) = build(self._gpu.card, program(source, name, options))
        module = self._gpu.load(binary, afresh=True)
        try:
            self._function = module.function(name)
        except KernelLost:
            raise LabError(f'{name} must be declared `extern "C" __global__`') from None
        address, row = module.address("bl_signature"), struct_dtype(_SIGNATURE, "Parameter")
        table = self._gpu.read(address + 8, row, int(self._gpu.read(address, "u8")[0]))
        self._parameters = [Parameter(chr(kind), *rest) for kind, *rest in table.tolist()]
        self.sm_count = self._gpu.card.sm_count

    def new_states(self) -> list[Any]:
        """A zeroed CuPy array for each `bl::StateOf` parameter. It never needs a reset."""
        with self._gpu.device:
            states = [cupy.zeros(each.bytes, "u1") for each in self._parameters if each.kind == "s"]
            cupy.cuda.get_current_stream().synchronize()  # the launch may be on any stream
        return states

    def resident_blocks(self, threads: Extent, shared_bytes: int = 0) -> int:
        """The largest grid whose blocks all run at once."""
        with self._gpu.device:
            return self._function.resident_blocks(launch_shape(1, threads, shared_bytes))

    def __call__(self, blocks: Extent, threads: Extent, *given: Any, shared_bytes: int = 0) -> None:
        """Launches on CuPy's current stream, or raises LabError with nothing launched."""
        shape, device = launch_shape(blocks, threads, shared_bytes), self._gpu.device
        values = arguments(self._parameters, given, shape, self._gpu.card.warp_size)
        if any(each.device != device for each in values if isinstance(each, cupy.ndarray)):
            raise LabError(f"the kernel is on device {device.id}, and an array is not")
        if shape.blocks > (room := self.resident_blocks(threads, shared_bytes)):
            raise LabError(
                f"{shape.blocks} blocks of {shape.threads} threads cannot be resident: "
                f"at most {room} fit"
            )
        # Cooperative, so that the grid starts only when all of it fits, whatever else is running.
        with device:
            self._function.launch(shape, values, cupy.cuda.get_current_stream(), "cooperative")
