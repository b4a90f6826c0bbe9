"""Primitives as one header that needs no other file of ours."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..spec.catalogue import find
from ..spec.errors import LabError
from ..spec.paths import ROOT, include_dir
from ..spec.sources import digest, read_source, with_includes
from .version import __version__

_LOCAL_INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')
_DIRECTIVE = re.compile(r"\s*#\s*(if|el|endif|pragma\s+once)")


def export(*names: str) -> str:
    """One header for these primitives, globs, or other files of kernels/ such as host/launch.cuh.

    Each file inside keeps a guard of its own, so that several exports can be included together.
    """
    if not names:
        raise LabError("name a primitive to export, such as grid/tuned")
    paths = list(dict.fromkeys(path for name in names for path in _paths_of(str(name))))
    notice = [
        f"barrierlab {__version__}, exported as one file. It provides:",
        *(f"  {_name(path)}" for path in paths),
        "",
        *read_source(ROOT / "LICENSE").splitlines(),
    ]
    lines = [f"// {line}".rstrip() for line in notice]
    written: set[Path] = set()
    for path in paths:
        lines += _guarded(path, written)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).rstrip() + "\n"


def _paths_of(name: str) -> list[Path]:
    file = (include_dir() / name).resolve()
    paths = [file] if file.is_file() else [header.path for header in find(name)]
    if not all(path.is_relative_to(include_dir()) for path in paths):
        raise LabError(f"{name} is not one of barrierlab's headers, which `barrierlab list` names")
    return paths


def _name(path: Path) -> str:
    return path.relative_to(include_dir()).as_posix()


def _guarded(path: Path, written: set[Path]) -> Iterator[str]:
    """The file with its includes in place, unless `written` says that the compiler has seen it."""
    if path in written:
        return
    written.add(path)
    guard = "BL_EXPORTED_" + re.sub(r"\W", "_", _name(path)).upper()
    edition = f"0x{digest(with_includes([path]).values())[:7]}"
    yield from ("", f"#ifndef {guard}  // {_name(path)}", f"#define {guard} {edition}")
    yield from _expanded(path, written)
    yield f"#elif {guard} != {edition}"
    yield '#error "these files come from different versions of barrierlab: export both again"'
    yield from (f"#endif  // {guard}", "")


def _expanded(path: Path, written: set[Path]) -> Iterator[str]:
    # What one branch of an #if includes is missing from its other branches, and after them.
    branches = [written]
    for line in read_source(path).splitlines():
        if include := _LOCAL_INCLUDE.match(line):
            yield from _guarded((path.parent / include[1]).resolve(), branches[-1])
            continue
        directive = match[1] if (match := _DIRECTIVE.match(line)) else ""
        if directive in ("el", "endif"):
            branches.pop()
        if directive in ("if", "el"):
            branches.append(set(branches[-1]))
        if not directive.startswith("pragma"):
            yield line
