"""The source text that is compiled: some headers, and the harness around a barrier."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cuda import pathfinder

from ..spec.card import Card
from ..spec.errors import LabError, Unsupported
from ..spec.paths import cache_dir, include_dir, replace_file
from ..spec.plan import Task
from ..spec.sources import INCLUDE, digest, read_source, with_includes

# Longer than the lib's own deadline, so that the lib can say where a hung kernel stands.
POLL_TIMEOUT_MS = 20_000
_EXPORTED = re.compile(r"#ifndef BL_EXPORTED_\w+  // (.+)")


@dataclass(frozen=True)
class Program:
    """Source text, the files that it includes directly, and the compiler's options."""

    text: str
    files: tuple[Path, ...] = ()
    options: tuple[str, ...] = ()


def include_line(path: Path) -> str:
    """C++ has two kinds of quotes for a file's name, and no escape for either."""
    for opening, closing in ('""', "<>"):
        if not {closing, "\n"} & {*str(path)}:
            return f"#include {opening}{path}{closing}\n"
    raise LabError(f"C++ cannot include {str(path)!r}: rename it")


def program_of(*headers: str | Path, body: str = "", options: Sequence[str] = ()) -> Program:
    """Includes each header, by path or by its name under kernels/, before `body`."""
    files = tuple(include_dir() / header for header in headers)
    text = "".join(map(include_line, files)) + body
    return Program(text, files, (f"-DBL_TIMEOUT_MS={POLL_TIMEOUT_MS}", *options))


def task_program(task: Task, options: Sequence[str] = (), card: Card | None = None) -> Program:
    """The harness's kernels around one barrier."""
    header, family, transport = task.header, task.header.family, task.point.get("transport")
    kernels = kernels_for(header.path, header.options)
    body = f"using Subject = {task.subject()};\n#define BL_BOUNDS {family.launch_bounds}\n"
    body += include_line(kernels / family.entry_points)
    options = [*header.options, *options, *library_options(header.needs)]
    options += [f"-D{name}={value:d}" for name, value in task.macros(card).items()]
    if transport:
        options += [f"-DBL_TRANSPORT_{transport.upper()}"]
    if transport == "nvshmem" and header.needs != "nvshmem":
        options += library_options("nvshmem")
    return program_of(kernels / family.harness, header.path, body=body, options=options)


def kernels_for(header: Path, options: Sequence[str] = ()) -> Path:
    """kernels/; or, if the header has copies or exports of its files, a mirror that uses those."""
    if header.is_relative_to(include_dir()):
        return include_dir()
    included = with_includes([header], options)
    ours = {path.relative_to(include_dir()): path for path in include_dir().rglob("*.cuh")}
    theirs = {Path(n): path for path, text in included.items() for n in _EXPORTED.findall(text)}
    for root in {p.parents[1] for p in included if p.match("platform/types.cuh")} - {include_dir()}:
        theirs |= {name: root / name for name in ours if (root / name).is_file()}
    if not theirs:
        return include_dir()
    texts = {name: read_source(path) for name, path in sorted(ours.items())}
    replaced = (name for name in ours.keys() & theirs if name.parts[0] != "harness")
    texts |= {name: include_line(theirs[name]) for name in replaced}
    mirror = cache_dir() / digest(texts.values())
    for name, text in texts.items():
        if not (mirror / name).exists():
            (mirror / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(mirror / name, text.encode())
    return mirror


def without_byte_order_marks(program: Program) -> dict[str, str]:
    """The text of each included file that has one, by the names that include it."""
    texts = with_includes(program.files, program.options)
    names = [name for text in texts.values() for name in INCLUDE.findall(text)]
    marked = [path for path in texts if path.read_bytes().startswith("\ufeff".encode())]
    return {n: texts[p] for p in marked for n in (str(p), *names) if Path(n).name == p.name}


def nvshmem_headers() -> Path:
    if folder := pathfinder.find_nvidia_header_directory("nvshmem"):
        return Path(folder)
    raise Unsupported("needs NVSHMEM: install barrierlab[nvshmem]")


def library_options(name: str) -> list[str]:
    """The options for a library that a header `needs`."""
    if not name:
        return []
    if name == "nvshmem":
        return [f"-I{nvshmem_headers()}", "-rdc=true", "-default-device"]
    for root in filter(None, (os.environ.get("CUTLASS_PATH"), sys.prefix)):
        if Path(root, "include/cutlass/arch/barrier.h").is_file():
            # CUTLASS names libcu++ as cccl/cuda/std/..., from the folder above.
            cccl = Path(pathfinder.find_nvidia_header_directory("cccl") or root)
            return [f"-I{Path(root, 'include')}", f"-I{cccl.parent}", "-default-device"]
    raise Unsupported("needs cutlass: install it from conda-forge, or set CUTLASS_PATH")
