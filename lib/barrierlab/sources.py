"""Reading C++ text: what a header includes, its hash, and the plain structs in it."""

import hashlib
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from .errors import LabError
from .paths import include_dir

_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
_COMMENT = re.compile(r"//[^\n]*")
_FIELD = re.compile(r"(\w+)\s*(\*?)\s*(\w+);")


def read_source(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise LabError(f"{path} is not UTF-8 text: save it as UTF-8 ({error.reason})") from None
    except OSError as error:
        raise LabError(f"cannot read {path}: {error.strerror}") from None


def with_includes(paths: Iterable[Path]) -> dict[Path, str]:
    """The text of these files and of all that they include from beside them or from kernels/."""
    texts: dict[Path, str] = {}

    def visit(path: Path) -> None:
        if path not in texts:
            texts[path] = read_source(path)
            for name in _INCLUDE.findall(texts[path]):
                found = [f for f in (path.parent / name, include_dir() / name) if f.is_file()]
                if found:
                    visit(found[0].resolve())

    for path in paths:
        visit(path.resolve())
    return texts


def without_byte_order_marks(paths: Iterable[Path]) -> dict[str, str]:
    """The text of each included file that has one, by the names that include it."""
    texts = with_includes(paths)
    names = [name for text in texts.values() for name in _INCLUDE.findall(text)]
    marked = [path for path in texts if path.read_bytes().startswith(BOM_UTF8)]
    return {
        name: texts[path]
        for path in marked
        for name in (path.as_posix(), *names)
        if Path(name).name == path.name
    }


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()


def code_hash(paths: Iterable[Path]) -> str:
    """A short hash of the code that a GPU runs: comments, spacing and the CPU checker aside."""
    host = include_dir() / "platform" / "host"
    texts = (text for path, text in with_includes(paths).items() if host not in path.parents)
    # The letter keeps spreadsheets from reading a hash such as 12e45 as a number.
    return "h" + digest("".join(_COMMENT.sub("", text).split()) for text in texts)[:7]


@cache
def struct_dtype(header: str, name: str) -> np.dtype:
    """The layout of a plain struct in kernels/, so that Python need not state it again."""
    text = _COMMENT.sub("", read_source(include_dir() / header))
    body = re.search(rf"struct {name} {{(.*?)}};", text, re.DOTALL)
    fields = _FIELD.findall(body[1]) if body else [("u32", "", "none")]
    sizes = {"u32": "u4", "u64": "u8"}
    return np.dtype([(f, "u8" if star else sizes[kind]) for kind, star, f in fields], align=True)


def filled(dtype: np.dtype, fields: Mapping[str, int]) -> np.ndarray:
    """One struct with these fields, and zero in the others."""
    struct = np.zeros((), dtype)
    for name, value in fields.items():
        struct[name] = value
    return struct
