"""The user's own kernel, compiled with our headers and launched safely from their own process."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from .compiler import Program, compile_program
from .errors import LabError
from .families import Shape
from .paths import include_dir
from .sources import struct_dtype

Extent = int | Sequence[int]
_SIGNATURE = "host/signature.cuh"
_WARP = 32


@dataclass(frozen=True)
class Parameter:
    """A row of the table in host/signature.cuh."""

    kind: str
    bytes: int
    by_address: bool
    alignment: int
    max_blocks: int
    whole_warps: bool

    def checked(self, given: Any, shape: Shape) -> Any:
        """The argument as the kernel takes it. A refusal reads on from the argument's name."""
        if shape.blocks > self.max_blocks:
            raise LabError(f"takes at most {self.max_blocks} blocks, not {shape.blocks}")
        if self.whole_warps and shape.threads % _WARP:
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


def program(source: str | Path, name: str, options: Sequence[str] = ()) -> Program:
    """The user's file, followed by the table of this kernel's parameters."""
    files = (Path(source).expanduser().resolve(), include_dir() / _SIGNATURE)
    includes = "".join(f'#include "{file.as_posix()}"\n' for file in files)
    table = f"__device__ bl::signature::Table<decltype({name})> bl_signature;\n"
    return Program(includes + table, files, tuple(options))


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


def arguments(parameters: Sequence[Parameter], given: Sequence[Any], shape: Shape) -> list[Any]:
    if len(given) != len(parameters):
        raise LabError(f"the kernel takes {len(parameters)} arguments, not {len(given)}")
    values = []
    for number, (parameter, each) in enumerate(zip(parameters, given, strict=True), 1):
        try:
            values.append(parameter.checked(each, shape))
        except LabError as error:
            raise LabError(f"argument {number} {error}") from None
    return values


class Kernel:
    """An `extern "C"` kernel of the file `source`, on CuPy's current device.

    It is compiled again whenever the file, or any file that it includes, has changed.
    """

    def __init__(self, source: str | Path, name: str, options: Sequence[str] = ()) -> None:
        from .gpu import user_kernel

        self._loaded = user_kernel.Loaded(
            lambda arch: compile_program(program(source, name, options), arch), name
        )
        table = self._loaded.table("bl_signature", struct_dtype(_SIGNATURE, "Parameter"))
        self._parameters = [Parameter(chr(kind), *rest) for kind, *rest in table.tolist()]
        self.sm_count = self._loaded.sm_count

    def new_states(self) -> list[Any]:
        """A zeroed CuPy array for each `bl::StateOf` parameter. It never needs a reset."""
        return [self._loaded.zeros(each.bytes) for each in self._parameters if each.kind == "s"]

    def resident_blocks(self, threads: Extent, shared_bytes: int = 0) -> int:
        """The largest grid whose blocks all run at once."""
        return self._loaded.resident_blocks(launch_shape(1, threads, shared_bytes))

    def __call__(self, blocks: Extent, threads: Extent, *given: Any, shared_bytes: int = 0) -> None:
        """Launches on CuPy's current stream, or raises LabError with nothing launched."""
        shape = launch_shape(blocks, threads, shared_bytes)
        values = arguments(self._parameters, given, shape)
        if shape.blocks > (room := self._loaded.resident_blocks(shape)):
            raise LabError(
                f"{shape.blocks} blocks of {shape.threads} threads cannot be resident: "
                f"at most {room} fit"
            )
        self._loaded.launch(shape, values)
