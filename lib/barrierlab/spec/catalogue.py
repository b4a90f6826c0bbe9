"""Finding barrier headers and reading what they declare, without a compiler."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

from .errors import LabError
from .families import FAMILIES, Family
from .paths import include_dir
from .sources import Options, code_hash, compiler_options, read_source, without_comments

Selection = str | Path | Iterable[str | Path]
ORDERS = ("nothing", "its own payload", "shared memory", "all memory")
_TUNABLE = r"(\w+)\s*=\s*([\w|]+)"
_COMMENT = re.compile(r"^//[ \t]*(\w+)[ \t]*:(.*)", re.MULTILINE)
_BRACE_OR_TYPE = re.compile(
    r"namespace\s*(?P<namespace>[\w:]*)\s*{|[{}]|(?:typedef[^;{]*|define)\s(?P<alias>Barrier)\b"
    r"|(?P<defaults>template\s*<[^,=>]*=[^;{}]*?>\s*)?\b(?:(?P<using>using)|struct|class)\s+"
    r"(?:\w+\s*\([^{;]*?\)\s*)?(?P<name>\w+)\s*(?=final|{|:[^:]|(?(using)=|{))"
)


@dataclass(frozen=True)
class Header:
    """One barrier. Each declaration is annotated with its default and the pattern of its values."""

    name: str
    path: Path
    summary: Annotated[str, "", ".*"]
    family: Annotated[Family, "grid", "|".join(FAMILIES)]
    type: Annotated[str, "Barrier", r"[\w:]+(<.*>)?"]
    orders: Annotated[str, "all memory", "|".join(ORDERS)]
    backends: Annotated[tuple[str, ...], "cuda", r"((cuda|hip|host)[, ]*)+"]
    min_arch: Annotated[int, "sm_75", r"(sm_)?\d+a?"]
    participants: Annotated[range, "1..65535", r"\d+\s*\.\.\s*\d+"]
    grid_size: Annotated[str, "any", "any|fixed"]
    dimensions: Annotated[int, "3", "1|2|3"]
    zeroed: Annotated[str, "once", "once|each launch"]
    # Each template argument, in order, with its choices. The first is its default.
    tunables: Annotated[Mapping[str, tuple[int | str, ...]], "", rf"({_TUNABLE}(\s*,\s*)?)*"]
    launch: Annotated[str, "plain", "plain|cooperative|stream|graph|dependent"]
    needs: Annotated[str, "", "cutlass|nvshmem"]
    options: tuple[str, ...] = ()

    def source_hash(self, backend: str = "cuda") -> str:
        """Changes with the barrier's code, its includes, its harness or how it is launched."""
        harness = (include_dir() / file for file in (self.family.harness, self.family.entry_points))
        declared = self.family.name, self.type, self.orders, self.launch, dict(self.tunables)
        return code_hash([self.path, *harness], backend, self.options, repr(declared))

    def instance(self, point: Mapping[str, object]) -> str:
        """The C++ type with the point's tunables filled in."""
        values = [point.get(name, choices[0]) for name, choices in self.tunables.items()]
        arguments = [f"bl::{value}" if isinstance(value, str) else str(value) for value in values]
        return f"{self.type}<{', '.join(arguments)}>" if arguments else self.type


_DECLARATIONS = {
    key: hint.__metadata__
    for key, hint in Header.__annotations__.items()
    if hasattr(hint, "__metadata__")
}


def _is_prose(key: str, value: str) -> bool:
    if " " not in value or key in ("backends", "tunables"):
        return False
    first_words = [choice.partition(" ")[0] for choice in _DECLARATIONS[key][1].split("|")]
    return not (value.lower().split()[0] in first_words or re.match(r"(sm_)?\d", value))


def _declarations(path: Path, text: str, code: str) -> dict[str, str]:
    """The first of each. A remark may follow its value, as a comment or in brackets."""
    found: dict[str, str] = {}
    text = re.sub(r"(tunables:.*,)\n//(?=\s*\w+=)", r"\1", text)
    for word, value in ((word, value.strip()) for word, value in _COMMENT.findall(text)):
        key = word.lower()
        if key not in _DECLARATIONS or key in found or (word == "Type" and value not in code):
            continue
        default, pattern = _DECLARATIONS[key]
        if key != "summary":
            value = re.sub(r"\s*(//|/\*|\s\().*", "", value)
        if re.fullmatch(pattern, value, re.IGNORECASE):
            found[key] = value if key in ("summary", "type", "tunables") else value.lower()
        elif word == key and not _is_prose(key, value):
            choices, example = pattern.replace("|", ", "), f"{key}: {default or 'radix=4'}"
            rule = f"read like `{example}`" if "+" in pattern else f"be one of: {choices}"
            raise LabError(f"{path}: `{key}: {value}` must {rule}")
    return found


def _type_name(path: Path, code: str, wanted: str, has_arguments: bool) -> str:
    """The name to give the compiler, which then says what type that is."""
    scopes: list[str | None] = []
    names = {}
    for token in _BRACE_OR_TYPE.finditer(code):
        if token[0] == "}":
            del scopes[-1:]
        elif token[0].endswith("{"):
            scopes.append(token["namespace"])
        elif None not in scopes and (not token["using"] or wanted.endswith(token["name"])):
            name = "::".join([*filter(None, scopes), token["name"] or token["alias"]])
            names[name] = name + ("<>" if token["defaults"] and not has_arguments else "")
    matches = [wanted] if wanted in names else [n for n in names if n.endswith(f"::{wanted}")]
    needs_only_type = not matches and wanted == "Barrier" and (names or "#include" not in code)
    if needs_only_type and len(matches := [*names]) != 1:
        found = f"it defines {', '.join(names) or 'no struct or class'}"
        raise LabError(f"{path}: {found}; name the barrier with a line `// type: Name`")
    return names[matches[0]] if len(matches) == 1 else wanted


def read_header(path: Path, options: tuple[str, ...] = ()) -> Header:
    path = path.expanduser().resolve()
    text, folder = read_source(path), path.parent.name
    code = without_comments(text)
    declared = {key: default for key, (default, _) in _DECLARATIONS.items()}
    declared["family"] = folder if folder in FAMILIES else "grid"
    declared["launch"] = "cooperative" if "this_grid" in code else "plain"
    declared |= _declarations(path, text, code)
    first, last = map(int, declared["participants"].split(".."))
    if not 1 <= first <= last:
        raise LabError(f"{path}: `participants: {first}..{last}` must run upwards, from 1 or more")
    tunables = {
        name: tuple(int(c) if c.isdigit() else c for c in choices.split("|"))
        for name, choices in re.findall(_TUNABLE, declared["tunables"])
    }
    return Header(
        name=f"{folder}/{path.stem}" if path.parent == include_dir() / folder else path.stem,
        path=path,
        family=FAMILIES[declared["family"]],
        type=_type_name(path, code, declared["type"], bool(tunables)),
        backends=tuple(re.findall("cuda|hip", declared["backends"]) or ["cuda"]),
        min_arch=int(declared["min_arch"].strip("sm_a")),
        participants=range(first, last + 1),
        dimensions=int(declared["dimensions"]),
        tunables=tunables,
        options=options,
        **{k: declared[k] for k in ("summary", "orders", "grid_size", "zeroed", "launch", "needs")},
    )


def shipped_paths() -> dict[str, Path]:
    return {
        f"{family}/{path.stem}": path
        for family in sorted(FAMILIES)
        for path in sorted((include_dir() / family).glob("*.cuh"))
    }


def find(selection: Selection = "*", options: Options = ()) -> list[Header]:
    """Headers by name, glob or path, in the order asked for and once each."""
    shipped, options = shipped_paths(), compiler_options(options)
    found: dict[str, Header] = {}
    for item in [selection] if isinstance(selection, str | Path) else selection:
        paths = [path for name, path in shipped.items() if fnmatchcase(name, str(item))]
        for header in (read_header(p, options) for p in paths or [_path_of(str(item), shipped)]):
            if (other := found.setdefault(header.name, header)).path != header.path:
                raise LabError(f"{other.path} and {header.path} share a name: rename one")
    if not found:
        raise LabError("no barrier was named")
    return list(found.values())


def _path_of(item: str, shipped: Mapping[str, Path]) -> Path:
    if (path := Path(item).expanduser()).is_file():
        return path
    if item.removesuffix(".cuh") in shipped:
        return shipped[item.removesuffix(".cuh")]
    if path.suffix:
        raise LabError(f"no such file: {item}")
    same_family = [name for name in shipped if name.split("/")[0] == item.split("/")[0]]
    raise LabError(f"unknown barrier {item!r}; choose from: {', '.join(same_family or shipped)}")
