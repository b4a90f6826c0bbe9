"""Reading source text: what a header includes, its hash, and the plain structs in it."""

import hashlib
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from .errors import LabError
from .paths import include_dir

Options = str | Sequence[str]

INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_FIELD = re.compile(r"(\w+)\s*(\*?)\s*(\w+);")


def read_source(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise LabError(f"{path} is not UTF-8 text: save it as UTF-8 ({error.reason})") from None
    except OSError as error:
        raise LabError(f"cannot read {path}: {error.strerror}") from None


def compiler_options(given: Options) -> tuple[str, ...]:
    """Options as a command line has them, with each -I and -D in one piece and paths absolute."""
    items, options = iter(shlex.split(given) if isinstance(given, str) else map(str, given)), []
    for item in items:
        option = item + next(items, "") if item in ("-I", "-D") else item
        if option.startswith("-I"):
            folder = Path(option[2:].strip()).expanduser().resolve()
            if not folder.is_dir():
                raise LabError(f"{option}: there is no such folder")
            option = f"-I{folder}"
        options.append(option)
    return tuple(options)


def with_includes(paths: Iterable[Path], options: Sequence[str] = ()) -> dict[Path, str]:
    """The text of these files and of all that they include by name, CUDA's own headers aside."""
    folders = [*(Path(option[2:]) for option in options if option[:2] == "-I"), include_dir()]
    texts: dict[Path, str] = {}

    def visit(path: Path) -> None:
        if path not in texts:
            texts[path] = read_source(path)
            for name in INCLUDE.findall(texts[path]):
                candidates = (folder / name for folder in (path.parent, *folders))
                if found := next(filter(Path.is_file, candidates), None):
                    visit(found.resolve())

    for path in paths:
        visit(path.resolve())
    return texts


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


def without_comments(code: str) -> str:
    return _STRING_OR_COMMENT.sub(r"\1", code)


def _code(path: Path, text: str) -> str:
    """The text without its comments, nor the spacing that means nothing in its language."""
    if path.suffix == ".py":
        return "\n".join(re.findall(r"(?m)^ *[^#\s].*", text))
    return "".join(without_comments(text).split())


def code_hash(
    paths: Iterable[Path], backend: str = "cuda", options: Sequence[str] = (), facts: str = ""
) -> str:
    """A short hash of the code that a card of this back end runs, its macros, and other `facts`."""
    platform = include_dir() / "platform"
    code = [
        _code(path, text)
        for path, text in with_includes(paths, options).items()
        if platform not in path.parent.parents or path.is_relative_to(platform / backend)
    ]
    macros = [option for option in options if option[:2] != "-I"]
    # The letter keeps spreadsheets from reading a hash such as 12e45 as a number.
    return "h" + digest([*code, *macros, facts])[:7]


@cache
def struct_dtype(header: str, name: str) -> np.dtype:
    """The layout of a plain struct in kernels/, so that Python need not state it again."""
    text = without_comments(read_source(include_dir() / header))
    body = re.search(rf"struct {name} {{(.*?)}};", text, re.DOTALL)
    # An empty struct still takes room as a kernel's argument.
    fields = _FIELD.findall(body[1]) if body else [("u32", "", "none")]
    sizes = {"u32": "u4", "u64": "u8"}
    return np.dtype([(f, "u8" if star else sizes[kind]) for kind, star, f in fields], align=True)


def filled(dtype: np.dtype, fields: Mapping[str, int]) -> np.ndarray:
    """One struct with these fields, and zero in the others."""
    struct = np.zeros((), dtype)
    for name, value in fields.items():
        struct[name] = value
    return struct
