"""Finding barrier headers and reading what they declare, without a compiler."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .card import cuda_target
from .errors import LabError
from .families import FAMILIES, Family
from .paths import include_dir
from .sources import Options, code_hash, compiler_options, read_source

if TYPE_CHECKING:
    import pandas as pd

Selection = str | Path | Iterable[str | Path]

ORDERS = ("nothing", "its own payload", "shared memory", "all memory")
BACKENDS = ("cuda", "hip", "host")
LAUNCHES = ("plain", "cooperative", "stream", "graph", "dependent")
_DEFAULTS = {
    "summary": "",
    "family": "grid",
    "type": "",
    "orders": "all memory",
    "backends": "cuda host",
    "min_arch": "sm_75",
    "participants": "1..65535",
    "grid_size": "any",
    "tunables": "",
    "launch": "plain",
    "needs": "",
}
_DECLARATION = re.compile(rf"^//\s*({'|'.join(_DEFAULTS)})\s*:(.*)$", re.MULTILINE | re.IGNORECASE)
_OUTER_TYPE = re.compile(
    r"^(?:template\s*<[^\n]*>\s*)?(?:struct|class)\s+(\w+)[^;]*?{", re.MULTILINE
)


@dataclass(frozen=True)
class Header:
    """One barrier. `tunables` maps each template argument, in order, to its default and choices."""

    name: str
    path: Path
    summary: str
    family_name: str
    type: str
    orders: str
    backends: tuple[str, ...]
    min_arch: int
    participants: range
    grid_size: str
    tunables: Mapping[str, tuple[int | str, ...]]
    launch: str
    needs: str
    options: tuple[str, ...] = ()

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    def source_hash(self, backend: str = "cuda") -> str:
        """Changes with the barrier's code, its includes, its harness or how it is launched."""
        harness = (include_dir() / file for file in (self.family.harness, self.family.entry_points))
        declared = self.family_name, self.type, self.orders, self.launch, dict(self.tunables)
        return code_hash([self.path, *harness], backend, self.options, repr(declared))

    def instance(self, point: Mapping[str, object]) -> str:
        """The C++ type with the point's tunables filled in."""
        values = [point.get(name, choices[0]) for name, choices in self.tunables.items()]
        arguments = [f"bl::{value}" if isinstance(value, str) else str(value) for value in values]
        return f"{self.type}<{', '.join(arguments)}>" if arguments else self.type


def read_header(path: Path, options: tuple[str, ...] = ()) -> Header:
    path = path.expanduser().resolve()
    text = read_source(path)
    shipped = path.parent.parent == include_dir() and path.parent.name in FAMILIES
    declared = dict(_DEFAULTS)
    if path.parent.name in FAMILIES:
        declared["family"] = path.parent.name
    # Reversed, so that the first line wins over a later comment that only looks like one.
    declared |= {key.lower(): value.strip() for key, value in _DECLARATION.findall(text)[::-1]}

    def one_of(key: str, value: str, choices: Iterable[str]) -> str:
        if value.lower() not in choices:
            raise LabError(f"{path}: `{key}: {value}` must be one of: {', '.join(choices)}")
        return value.lower()

    def matched(key: str, value: str, pattern: str, example: str) -> re.Match[str]:
        if match := re.fullmatch(pattern, value):
            return match
        raise LabError(f"{path}: `{key}: {value}` must read like `{key}: {example}`")

    tunables = {}
    for item in filter(None, map(str.strip, declared["tunables"].split(","))):
        name, choices = matched("tunables", item, r"(\w+)\s*=\s*([\w|]+)", "radix=4").groups()
        tunables[name] = tuple(int(c) if c.isdigit() else c for c in choices.split("|"))
    limits = matched("participants", declared["participants"], r"(\d+)\s*\.\.\s*(\d+)", "1..1024")
    if not 1 <= int(limits[1]) <= int(limits[2]):
        raise LabError(f"{path}: `participants: {limits[0]}` must run upwards, from 1 or more")
    backends = declared["backends"].replace(",", " ").split()
    return Header(
        name=f"{path.parent.name}/{path.stem}" if shipped else path.stem,
        path=path,
        summary=declared["summary"],
        family_name=one_of("family", declared["family"], FAMILIES),
        type=matched("type", declared["type"] or _only_type(path, text), r"[\w:]+", "Mine")[0],
        orders=one_of("orders", declared["orders"], ORDERS),
        backends=tuple(one_of("backends", backend, BACKENDS) for backend in backends),
        min_arch=int(matched("min_arch", declared["min_arch"], r"(?:sm_)?(\d+)a?", "sm_80")[1]),
        participants=range(int(limits[1]), int(limits[2]) + 1),
        grid_size=one_of("grid_size", declared["grid_size"], ("any", "fixed")),
        tunables=tunables,
        launch=one_of("launch", declared["launch"], LAUNCHES),
        needs=declared["needs"],
        options=options,
    )


def _only_type(path: Path, text: str) -> str:
    names = _OUTER_TYPE.findall(text)
    if "Barrier" in names:
        return "Barrier"
    if len(names) != 1:
        found = f"it defines {', '.join(names)}" if names else "it defines no struct or class"
        raise LabError(f"{path}: {found}; name the barrier with a line `// type: Name`")
    return str(names[0])


def shipped_paths() -> dict[str, Path]:
    return {
        f"{family}/{path.stem}": path
        for family in sorted(FAMILIES)
        for path in sorted((include_dir() / family).glob("*.cuh"))
    }


def find(selection: Selection = "*", options: Options = ()) -> list[Header]:
    """Headers by name, glob or path, in the order asked for and once each."""
    shipped, read = shipped_paths(), partial(read_header, options=compiler_options(options))
    found: dict[str, Header] = {}
    for item in [selection] if isinstance(selection, str | Path) else selection:
        paths = [path for name, path in shipped.items() if fnmatchcase(name, str(item))]
        for header in map(read, paths or [_path_of(str(item), shipped)]):
            other = found.setdefault(header.name, header)
            if other.path != header.path:
                raise LabError(f"{other.path} and {header.path} share a name: rename one")
    if not found:
        raise LabError("no barrier was named")
    return list(found.values())


def _path_of(item: str, shipped: Mapping[str, Path]) -> Path:
    path = Path(item).expanduser()
    if path.is_file():
        return path
    if item.removesuffix(".cuh") in shipped:
        return shipped[item.removesuffix(".cuh")]
    if path.suffix:
        raise LabError(f"no such file: {item}")
    same_family = [name for name in shipped if name.split("/")[0] == item.split("/")[0]]
    raise LabError(f"unknown barrier {item!r}; choose from: {', '.join(same_family or shipped)}")


def describe(header: Header) -> dict[str, str]:
    """A header's row of the catalogue."""
    limits = header.participants
    return {
        "barrier": header.name,
        "family": header.family_name,
        "summary": header.summary,
        "orders": header.orders,
        "backends": " ".join(header.backends),
        "min_arch": cuda_target(header.min_arch),
        "participants": f"{limits[0]}..{limits[-1]} {header.family.participants_are}",
        "tunables": ", ".join(f"{k}={'|'.join(map(str, v))}" for k, v in header.tunables.items()),
    }


def barriers(selection: Selection = "*") -> pd.DataFrame:
    """The catalogue: one row for each barrier that `selection` names."""
    import pandas as pd  # slow to import, and the command line lists without it

    return pd.DataFrame(map(describe, find(selection)))
