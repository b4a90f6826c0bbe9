"""From what the executor found to a finding at the user's own files and lines."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from ..spec.errors import LabError
from ..spec.paths import cache_dir, include_dir
from ..spec.sources import read_source
from . import executor
from .ptx import demangled
from .scenarios import Finding, Step

Line = tuple[Path, int]
DEVICE_CODE = Path(__file__).with_name("device")
# The name of the text that the lib puts round a header.
_GLUE = "harness"


@cache
def _resolved(file: str) -> Path:
    return Path(file).resolve()


def _our_folder(path: Path) -> str:
    """Its folder in kernels/, or in a copy or a mirror of that, if it has one."""
    if path.is_relative_to(DEVICE_CODE):
        return "harness" if path.stem == "entries" else "platform"
    for folder in path.parents[:-1]:
        if (
            folder.name in ("platform", "harness")
            and (folder.parent / "platform/types.cuh").exists()
        ):
            return folder.name
    return ""


def is_harness(path: Path) -> bool:
    return _our_folder(path) == "harness"


def calls(lines: Iterable[executor.SourceLine]) -> list[Line]:
    """The inlined calls that lead to an instruction, innermost first, less our platform's."""
    found = [(_resolved(file), number) for file, number in lines if number]
    return [line for line in found if _our_folder(line[0]) != "platform" and line[0].name != _GLUE]


def label(line: Line) -> str:
    path, number = line
    if path.is_relative_to(include_dir()):
        return f"{path.relative_to(include_dir())}:{number}"
    is_mirrored = path.is_relative_to(cache_dir())
    return f"{path.parent.name}/{path.name}:{number}" if is_mirrored else f"{path.name}:{number}"


def _readable(text: str) -> str:
    """Variables by their names in the source."""
    return re.sub(r"\b_Z\w+", lambda name: demangled(name[0]).rpartition("::")[2], text)


def _is_bookkeeping(step: executor.Step) -> bool:
    lines = calls(step.lines)
    is_ours = bool(lines) and is_harness(lines[0][0])
    return is_ours and (" fault+" in step.what or lines[0][0].is_relative_to(DEVICE_CODE))


def _step(step: executor.Step, path: Path) -> Step:
    """At its line in the user's file, else at the innermost line that there is, else in the PTX."""
    lines = calls(step.lines)
    for line in [line for line in lines if line[0] == path] + lines:
        try:
            code = "".join(read_source(line[0]).split("\n")[line[1] - 1 : line[1]]).strip()
        except LabError:  # PTX may have been made on another machine, or from a notebook's cell
            code = step.instruction
        return Step(step.who, _readable(step.what), label(line), code)
    name = path.name if path.suffix == ".ptx" else "PTX"
    return Step(step.who, _readable(step.what), f"{name}:{step.ptx_line}", step.instruction)


def finding_of(found: executor.Finding, path: Path, printed: str) -> Finding:
    """What a kernel printed last often says why it trapped."""
    steps = tuple(_step(step, path) for step in found.trace if not _is_bookkeeping(step))
    message = _readable(found.message)
    if found.kind == "trap" and printed.strip():
        message += f", after printing: {printed.strip().splitlines()[-1]}"
    if found.kind == "unmodelled" and steps:
        message += f", at {steps[-1].where}"
    return Finding(found.kind, message, steps)
