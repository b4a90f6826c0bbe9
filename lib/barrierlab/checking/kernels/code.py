"""A compiled kernel, whatever made it, and the values of its parameters."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from ...spec.errors import LabError
from ..ptx import demangled

# What a pointer gets when nothing is given for it.
DEFAULT_BUFFER_BYTES = 16 << 20
MAX_BUFFER_BYTES = 1 << 30
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_ENTRY = re.compile(r"\.entry\s+([\w$%]+)\s*(?:\(([^)]*)\))?([^{;]*){")
_PTX_PARAMETER = re.compile(r"\.([busf])(\d+)\b[^\[]*?([\w$%]+)\s*(?:\[\s*(\d+)\s*\])?\s*$")
_BUFFER = re.compile(r"(\w*)\[(\d+)\](?:=(.+))?")


@dataclass(frozen=True)
class Parameter:
    """`dtype` is of the value or of a pointer's target. PTX does not say which a `.u64` is."""

    name: str
    dtype: np.dtype
    may_be_pointer: bool = False
    may_be_value: bool = True
    is_typed: bool = True
    default_bytes: int = DEFAULT_BUFFER_BYTES


@dataclass(frozen=True)
class Buffer:
    """Global memory that starts as `contents`, or as so many zero bytes."""

    name: str
    bytes: int
    contents: np.ndarray | None = None


Argument = Buffer | bytes


@dataclass(frozen=True)
class Code:
    """One kernel of a PTX module, with one argument for each of its PTX parameters."""

    name: str
    ptx: str
    entry: str
    arguments: tuple[Argument, ...]
    shared_bytes: int = 0
    path: Path | None = None

    @property
    def target(self) -> str:
        return "".join(re.findall(r"\.target\s+(\w+)", self.ptx)[:1])

    def directive(self, name: str) -> tuple[int, ...]:
        """The numbers of one such as `.reqntid`, if the kernel has it."""
        found = re.search(rf"\.{name}\s+([\d,\s]+)", entries(self.ptx)[self.entry][1])
        return tuple(map(int, re.findall(r"\d+", found[1]))) if found else ()


def entries(ptx: str) -> dict[str, tuple[str, str]]:
    """Each kernel's list of parameters and its directives, as text."""
    return {name: (listed, rest) for name, listed, rest in _ENTRY.findall(_COMMENT.sub("", ptx))}


def source_name(entry: str) -> str:
    """A kernel's name as C++ spells it, with any template arguments."""
    signature = demangled(entry).replace("(anonymous namespace)::", "")
    return re.sub(r"\((?:[^()]|\([^()]*\))*\)$", "", signature).removeprefix("void ")


def only_kernel(path: Path, names: Sequence[str]) -> str:
    if not names:
        raise LabError(f"{path} has no kernel")
    if len(names) > 1:
        raise LabError(f"{path} has the kernels {', '.join(names)}: choose one with --kernel")
    return names[0]


def choose_entry(path: Path, ptx: str, name: str | None) -> str:
    names = {entry: source_name(entry) for entry in entries(ptx)}
    if name is None:
        only_kernel(path, list(names.values()))
        return next(iter(names))
    spelling = re.compile(rf"(.*::)?{re.escape(name.replace(' ', ''))}(<.*)?")
    found = [e for e, n in names.items() if e == name or spelling.fullmatch(n.replace(" ", ""))]
    if not found:
        raise LabError(f"{path} has no kernel {name}; it has: {', '.join(names.values())}")
    return only_kernel(path, found)


def ptx_parameters(ptx: str, entry: str) -> list[Parameter]:
    """They are named arg0, arg1 and so on."""
    parameters = []
    for index, text in enumerate(filter(str.strip, entries(ptx)[entry][0].split(","))):
        if not (match := _PTX_PARAMETER.search(text)):
            raise LabError(f"malformed PTX: `{text.strip()}` is not a parameter")
        letter, size, count = match[1], int(match[2]) // 8, match[4]
        if count or size not in (1, 2, 4, 8):
            dtype = np.dtype(f"V{size * int(count or 1)}")
        else:
            dtype = np.dtype(f"{'f' if letter == 'f' and size > 1 else 'u'}{size}")
        fits_address = dtype.itemsize == 8 and letter != "f"
        parameters.append(Parameter(f"arg{index}", dtype, fits_address, is_typed=False))
    return parameters


def buffer_of(name: str, array: np.ndarray) -> Buffer:
    if array.dtype.hasobject or array.nbytes > MAX_BUFFER_BYTES:
        raise LabError(f"{name} must hold numbers, and at most {MAX_BUFFER_BYTES} bytes")
    return Buffer(name, array.nbytes, array)


def by_name(
    names: Sequence[str], listed: Sequence[Any], named: Mapping[str, Any]
) -> dict[str, Any]:
    """The values given, by position or by name. A name may be a position, counted from 0."""
    if len(listed) > len(names):
        raise LabError(f"the kernel takes {len(names)} arguments, not {len(listed)}")
    given = dict(zip(names, listed, strict=False))
    for key, value in named.items():
        name = names[int(key)] if key.isdigit() and int(key) < len(names) else key
        if name not in names:
            raise LabError(f"the kernel has no parameter {key}; it has: {', '.join(names)}")
        if name in given:
            raise LabError(f"{name} is given twice")
        given[name] = value
    return given


def bind(
    parameters: Sequence[Parameter], listed: Sequence[Any], named: Mapping[str, Any]
) -> tuple[Argument, ...]:
    given = by_name([each.name for each in parameters], listed, named)
    return tuple(_argument(each, given.get(each.name)) for each in parameters)


def _argument(parameter: Parameter, given: Any) -> Argument:
    name = parameter.name
    if isinstance(given, str):
        given = _parsed(parameter, given)
    if given is None:
        if parameter.may_be_pointer:
            return Buffer(name, parameter.default_bytes)
        raise LabError(f"{name} is not a pointer, so it needs a value: give --arg {name}=VALUE")
    if isinstance(given, np.ndarray) and given.ndim and parameter.may_be_pointer:
        wanted = parameter.dtype
        is_number = parameter.is_typed and wanted.kind in "iuf" and wanted.itemsize > 1
        same_bits = given.itemsize == wanted.itemsize and {given.dtype.kind, wanted.kind} <= {*"iu"}
        if is_number and given.dtype != wanted and not same_bits:
            raise LabError(f"{name} must hold {wanted}, not {given.dtype}")
        return buffer_of(name, given)
    if not parameter.may_be_value:
        if isinstance(given, Integral) and given == 0:
            return bytes(8)  # a null pointer
        raise LabError(f"{name} is a pointer: give a NumPy array, or as text `float32[256]`")
    return _value(parameter, given)


def _value(parameter: Parameter, given: Any) -> bytes:
    dtype = parameter.dtype
    is_numpy = isinstance(given, np.generic | np.ndarray)
    if (
        is_numpy
        and given.nbytes == dtype.itemsize
        and (dtype.kind == "V" or not parameter.is_typed)
    ):
        return bytes(given.tobytes())
    if not parameter.is_typed and dtype.kind == "u" and isinstance(given, Real):
        # PTX declares signed numbers as unsigned, and some compilers declare floats as bits.
        if not isinstance(given, Integral) and dtype.itemsize > 1:
            dtype = np.dtype(f"f{dtype.itemsize}")
        elif given < 0:
            dtype = np.dtype(f"i{dtype.itemsize}")
    if dtype.kind != "V" and isinstance(given, Real | np.bool_):
        with np.errstate(all="ignore"), suppress(OverflowError):
            value = np.array(given).astype(dtype)
            if dtype.kind == "f" or value == given:
                return value.tobytes()
    wanted = f"a NumPy value of {dtype.itemsize} bytes" if dtype.kind == "V" else f"one {dtype}"
    raise LabError(f"{parameter.name} must be {wanted}, and {given!r} is not")


def number(text: str) -> int | float:
    with suppress(ValueError):
        return int({"true": "1", "false": "0"}.get(text, text), 0)
    try:
        return float(text)
    except ValueError:
        raise LabError(f"{text!r} is not a number, a .npy file or like `float32[256]`") from None


def _parsed(parameter: Parameter, text: str) -> Any:
    """A number, `file.npy`, or `TYPE[COUNT]=FILL` with the type and the fill optional."""
    try:
        if text.endswith(".npy"):
            return np.load(text)
        if not (match := _BUFFER.fullmatch(text)):
            return number(text)
        if not (match[1] or (parameter.is_typed and parameter.dtype.itemsize)):
            raise ValueError("it needs a type, as in `float32[256]`")
        c_names = {"float": "float32", "int": "int32", "unsigned": "uint32"}
        dtype = np.dtype(c_names.get(match[1], match[1]) or parameter.dtype)
        if int(match[2]) * dtype.itemsize > MAX_BUFFER_BYTES:
            raise ValueError(f"a buffer has at most {MAX_BUFFER_BYTES} bytes")
        array = np.zeros(int(match[2]), dtype)
        if match[3]:
            array[:] = number(match[3])
        return array
    except (OSError, EOFError, TypeError, ValueError, OverflowError) as error:
        raise LabError(f"{parameter.name}={text}: {error}") from None
