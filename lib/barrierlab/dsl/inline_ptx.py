"""Turns the coroutines of operations.cu into inline PTX, in the syntax that LLVM takes.

`grid_init` declares their registers for the whole kernel, and runs each up to its first yield.
Every later call is another copy of the code, entered after a yield and left at the next. The
assembler drops whatever a copy cannot reach.

All three languages compile through LLVM, so one text serves them all. The result is `$0` and the
argument `$1`. An operation with no result still has an output, because Triton requires one.
"""

import math
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..run.compiler import compile_program, nvrtc
from ..run.programs import Program, include_line
from ..spec.card import cuda_target
from ..spec.errors import LabError
from ..spec.sources import digest, with_includes

_SOURCE = Path(__file__).with_name("operations.cu")
_COROUTINES = ("grid_sync", "grid_sum")
_CONSTRAINTS = {"grid_init": "=r,l", "grid_sync": "=r", "grid_sum": "=f,f"}
_LEAST_ARCH = 75
# Without grid_init, the assembler reports an unknown symbol. This name then says what is missing.
_STATE = "bl_made_by_grid_init"
_SHARED = re.compile(r"(?:\.\w+ )?\.shared \.align \d+ \.b8 (\w+)\[(\d+)\];")
_DECLARATIONS = re.compile(r"(?:\s*\.(?:reg|local)\s[^;]*;)*")
_YIELD = re.compile(r"/\* yield (\S+) (\S+) \*/")
# Swizzled tiles need 1,024-byte alignment, and Triton assumes it of dynamic shared memory, which
# begins where the static variables end.
_SHARED_ALIGNMENT = 1024


@dataclass(frozen=True)
class InlinePtx:
    text: str
    constraints: str


class _Coroutine:
    """One kernel's PTX, with no name that the user's kernel or the other coroutine may have."""

    def __init__(self, module: str, name: str) -> None:
        body = module.split(f".entry {name}(")[1].split(".visible .entry")[0]
        body = _SHARED.sub("", body[body.index("{") + 1 : body.rindex("}")])
        body = re.sub(r"%([a-z]{1,2}(?:\d+|<\d+>)|SPL?)(?!\w)", rf"%bl_{name}_\1", body)
        body = re.sub(r"ld\.param\.\w+\s+(\S+), \[\w+\];", rf"mov.b64 \1, {_STATE};", body)
        body = body.replace("$", "bl_")
        self._code = _DECLARATIONS.sub("", body, count=1)
        # The compiler may copy a yield, so this register says which one the coroutine stopped at.
        self._place = f"bl_{name}_place"
        self.declarations = f"{body.removesuffix(self._code)}\n.reg .b32 {self._place};"

    def _spliced(self, entry: str, has_value: bool) -> str:
        pieces = _YIELD.split(self._code)
        code = pieces[0]
        yields = zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True)
        for place, (result, argument, rest) in enumerate(yields):
            give = f"mov.b32 $0, {result};" if has_value else ""
            take = f"mov.b32 {argument}, $1;" if has_value else ""
            code += f"{give}\nmov.b32 {self._place}, {place};\nbra bl_yielded;\n"
            code += f"bl_resume_{place}:\n{take}{rest}"
        return f"{{\n{entry}\n{code}\nbl_yielded:\n}}"

    def started(self) -> str:
        return self._spliced("", has_value=False)

    def resumed(self, has_value: bool) -> str:
        entry = ".reg .pred bl_is_here;\n"
        for place in range(1, len(_YIELD.findall(self._code))):
            entry += f"setp.eq.b32 bl_is_here, {self._place}, {place};\n"
            entry += f"@bl_is_here bra bl_resume_{place};\n"
        return self._spliced(f"{entry}bra bl_resume_0;", has_value)


@cache
def _module(arch: int) -> str:
    if arch < _LEAST_ARCH:
        raise LabError(f"the grid barrier needs {cuda_target(_LEAST_ARCH)} or later")
    program = Program(include_line(_SOURCE), (_SOURCE,))
    ptx = compile_program(program, cuda_target(arch), ptx=True).read_text()
    return re.sub(r"//.*", "", ptx)


def _initialisation(module: str) -> str:
    """The declarations stand outside any braces, so that later operations see them."""
    lines = [f".reg .b64 {_STATE};", f"mov.b64 {_STATE}, $1;"]
    for name, size in dict(_SHARED.findall(module)).items():
        padded = math.ceil(int(size) / _SHARED_ALIGNMENT) * _SHARED_ALIGNMENT
        lines.append(f".shared .align {_SHARED_ALIGNMENT} .b8 {name}[{padded}];")
    for coroutine in (_Coroutine(module, name) for name in _COROUTINES):
        lines += [coroutine.declarations, coroutine.started()]
    return "\n".join(lines)


def inline_ptx(operation: str, arch: int) -> InlinePtx:
    """`grid_init`, `grid_sync` or `grid_sum`, for an architecture such as 90."""
    if operation == "grid_init":
        text = _initialisation(_module(arch))
    else:
        text = _Coroutine(_module(arch), operation).resumed(has_value=operation == "grid_sum")
    lines = filter(None, map(str.strip, text.splitlines()))
    return InlinePtx("\n".join(lines), _CONSTRAINTS[operation] + ",~{memory}")


def constant(name: str) -> int:
    """`state_bytes` or `max_blocks`, which are the same on every architecture."""
    (value,) = re.findall(rf"\.u32 {name} = (\d+);", _module(_LEAST_ARCH))
    return int(value)


def version() -> str:
    """Changes whenever the generated PTX may."""
    sources = with_includes([_SOURCE]).values()
    return digest([nvrtc().version, Path(__file__).read_text(), *sources])
