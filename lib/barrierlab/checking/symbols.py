"""From an offset into a compiled subject to its source lines."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from ..spec.paths import include_dir
from ..spec.sources import read_source

Line = tuple[Path, int]


def source_lines(subject: Path, sites: Iterable[int]) -> dict[int, list[Line]]:
    """For each site, the inlined calls that lead to it, innermost first, platform/ left out."""
    asked = "".join(f"{site:#x}\n" for site in sites).encode()
    output = subprocess.check_output(["addr2line", "-a", "-i", "-e", subject], input=asked)
    found: dict[int, list[Line]] = {}
    for line in os.fsdecode(output).splitlines():
        if line.startswith("0x"):
            calls = found[int(line, 16)] = []
            continue
        file, _, number = line.partition(" (discriminator")[0].rpartition(":")
        path = Path(file).resolve()
        if number.isdigit() and path.is_file() and include_dir() / "platform" not in path.parents:
            calls.append((path, int(number)))
    return found


def label(line: Line) -> str:
    path, number = line
    shown = path.relative_to(include_dir()) if include_dir() in path.parents else path.name
    return f"{shown}:{number}"


def code_at(line: Line) -> str:
    path, number = line
    return "".join(read_source(path).split("\n")[number - 1 : number]).strip()
