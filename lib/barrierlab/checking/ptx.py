"""Compiling to PTX for each architecture that the source tells apart, and reading names back."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ..run.compiler import compile_program
from ..run.programs import Program
from ..spec.paths import include_dir
from ..spec.sources import with_includes

USUAL_ARCH = 90
_ARCHS = (75, 80, 86, 89, 90, 100, 120)
_MANGLED_VARIABLE = re.compile(r"^\.global [^\n=]*?\b(_Z\w+).*;$", re.MULTILINE)
_ARCH_IN_TENS = re.compile(r"\b([7-9]\d|1[0-2]\d)0\b")
_NAMED_ARCH = re.compile(r"(?:_SM_?|\bsm\s*[<>=!]+\s*)(\d+)")


def compile_ptx(program: Program, arch: int | str) -> str:
    """A virtual architecture spares the assembler, which takes most of a compilation's time."""
    with_lines = Program(program.text, program.files, (*program.options, "-lineinfo"))
    path = compile_program(with_lines, f"compute_{arch}", ptx=True)
    ptx = path.read_bytes().rstrip(b"\0").decode(errors="replace")
    # NVRTC keeps every constexpr variable, and libcu++ has hundreds. Each would become a buffer.
    uses = Counter(re.findall(r"\b_Z\w+", ptx))
    return _MANGLED_VARIABLE.sub(lambda match: match[0] if uses[match[1]] > 1 else "", ptx)


def architectures(path: Path, options: Iterable[str], first: int, oldest: int) -> list[int]:
    """`first`, and one more from `oldest` on for each other side of a branch in this source."""
    sources = with_includes([path], [*options])
    text = "".join(t for p, t in sources.items() if include_dir() / "platform" not in p.parents)
    limits = _NAMED_ARCH.findall(text)
    if "__CUDA_ARCH" in text:
        limits += _ARCH_IN_TENS.findall(text)
    # Of a limit that is met exactly, `>=`, `>` and `==` can each take another side.
    sides: dict[tuple[tuple[bool, bool], ...], int] = {}
    for arch in (first, *(arch for arch in _ARCHS if arch >= oldest)):
        sides.setdefault(tuple((arch < int(n), arch > int(n)) for n in limits), arch)
    return list(sides.values())


def demangled(symbol: str) -> str:
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_char_p
    name = demangle(symbol.encode(), None, None, None) if symbol.startswith("_Z") else None
    return name.decode() if name else symbol
