"""A parsed PTX module: its kernels, its variables and its source lines."""

import ctypes
import weakref
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ...spec.errors import LabError
from .library import ask, library

MAX_PTX_BYTES = 1 << 26
Extent = tuple[int, int, int]


class SourceLine(NamedTuple):
    file: str
    line: int


class Parameter(NamedTuple):
    """`type` is PTX's, such as `u64`; a struct is an array of `b8`."""

    name: str
    type: str
    bytes: int
    offset: int


class Variable(NamedTuple):
    name: str
    bytes: int
    is_constant: bool


@dataclass(frozen=True)
class Kernel:
    """The extents are those of `.reqntid`, `.maxntid` and `.reqnctapercluster`."""

    index: int
    name: str
    parameters: tuple[Parameter, ...]
    required_block: Extent | None
    largest_block: Extent | None
    required_cluster: Extent | None


class Module:
    """Raises LabError for malformed PTX. What is not modelled stops only a thread that runs it."""

    def __init__(self, ptx: str | bytes) -> None:
        self._text = (ptx.encode(errors="replace") if isinstance(ptx, str) else ptx).rstrip(b"\0")
        if len(self._text) > MAX_PTX_BYTES:
            raise LabError(f"the PTX has {len(self._text):,} bytes; the limit is {MAX_PTX_BYTES:,}")
        self.handle = ctypes.c_void_p()
        size = ctypes.c_uint64(len(self._text))
        facts = ask("bl_parse", self._text, size, ctypes.byref(self.handle))
        weakref.finalize(self, library().bl_free, self.handle)
        self.target: str = facts["target"]
        self.variables = [
            Variable(name, size, bool(c)) for name, _, size, _, c in facts["variables"]
        ]
        self.kernels: dict[str, Kernel] = {}
        for index, name, listed, *extents in facts["kernels"]:
            parameters = tuple(Parameter(*parameter[:4]) for parameter in listed)
            declared = [tuple(extent) if any(extent) else None for extent in extents]
            self.kernels[name] = Kernel(index, name, parameters, *declared)

    def source_lines(self, ptx_line: int) -> tuple[SourceLine, ...]:
        """Where an instruction came from, innermost first, if the PTX has line information."""
        lines = ask("bl_source_lines", self.handle, ptx_line)["lines"]
        return tuple(SourceLine(*line) for line in lines)

    def instruction(self, ptx_line: int) -> str:
        return " ".join(self._lines[ptx_line - 1].decode(errors="replace").split())

    @cached_property
    def _lines(self) -> list[bytes]:
        return self._text.split(b"\n")
