"""From a .cu file as people write it, host code and all, to the PTX of one kernel."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ...run.programs import Program, include_line, kernels_for, library_options
from ...spec.errors import CompileError, LabError, Unsupported
from ...spec.paths import cache_dir, replace_file
from ...spec.sources import digest, read_source, struct_dtype, with_includes
from ..ptx import compile_ptx
from .code import (
    Code,
    Parameter,
    bind,
    choose_entry,
    entries,
    only_kernel,
    ptx_parameters,
    source_name,
)
from .declarations import Declaration, blanked, code_of, declarations

_SIGNATURE = "host/signature.cuh"
_RUNS_ON_DEVICE = re.compile(r"\b__(global|device|constant|shared|managed)__\b")
_RUNS_ON_HOST = re.compile(r"<<<|\bmain\s*\(|\bcuda(Malloc|Mem|Free|DeviceSync|Launch|Get[DEL])")
_ERROR = re.compile(r"^(.*)\((\d+)\): (?:catastrophic )?error", re.MULTILINE)
# nvcc declares these unasked. As templates, they give way to CUDA's own if its header is included.
AS_NVCC_DOES = "".join(
    f"template <int = 0> __device__ void {name}() "
    f'{{ asm volatile("griddepcontrol.{action};" ::: "memory"); }}\n'
    for name, action in (
        ("cudaTriggerProgrammaticLaunchCompletion", "launch_dependents"),
        ("cudaGridDependencySynchronize", "wait"),
    )
)
_MATH_MACROS = "".join(
    f"#ifndef {name}\n#define {name} {value}\n#endif\n"
    for name, value in (
        ("INFINITY", "__int_as_float(0x7f800000)"),
        ("NAN", "__int_as_float(0x7fffffff)"),
        ("M_PI", math.pi),
    )
)
_MOST_ATTEMPTS = 6
# NVRTC has no standard library. libcu++ has these for device code, and the rest serve host code.
_FROM_LIBCUDACXX = "array cassert cfloat climits cmath cstddef limits tuple type_traits utility"
_AS_STD = "#include <cuda/std/cstddef>\nnamespace std { using namespace cuda::std; }\n"
_FOR_THE_HOST = (
    "algorithm atomic chrono cstdlib cstring ctime cuda.h cuda_profiler_api.h cuda_runtime_api.h "
    "device_launch_parameters.h fstream functional inttypes.h iomanip iostream map memory mutex "
    "numeric random set sstream stdbool.h stdexcept stdlib.h string string.h thread time.h "
    "unistd.h unordered_map vector bits/stdc++.h sys/time.h thrust/device_vector.h "
    "thrust/host_vector.h"
)


def _standard_headers() -> Path:
    """A folder of stand-ins."""
    texts = dict.fromkeys(
        _FOR_THE_HOST.split(), "namespace std { using ::size_t, ::min, ::max; }\n"
    )
    for name in _FROM_LIBCUDACXX.split():
        text = f"#include <cuda/std/{name}>\n{_AS_STD}"
        texts |= dict.fromkeys([name, f"{name[1:]}.h"] if name[0] == "c" else [name], text)
    texts["cassert"] = texts["assert.h"] = texts["math.h"] = ""  # NVRTC declares these by itself
    folder = cache_dir() / digest(map(repr, texts.items()))
    for name, text in texts.items():
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(folder / name, text.encode())
    return folder


def _without(text: str, removed: Iterable[Declaration]) -> str:
    """Directives stay, since a conditional may end outside the declaration that it begins in."""
    for each in removed:
        pieces = re.split(r"(?m)(^[ \t]*#(?:\\\n|.)*)", text[each.start : each.end])
        pieces[::2] = map(blanked, pieces[::2])
        text = text[: each.start] + "".join(pieces) + text[each.end :]
    return text


class CudaSource:
    def __init__(self, path: Path, options: Sequence[str]) -> None:
        self.path, self._original = path, read_source(path)
        found = list(declarations(self._original))
        self._kernels = dict(filter(None, (each.kernel() for each in found)))
        self._may_be_host = [each for each in found if not _RUNS_ON_DEVICE.search(each.code)]
        on_host = (each for each in self._may_be_host if _RUNS_ON_HOST.search(each.code))
        self._text = _without(self._original, on_host)
        self._signature = kernels_for(path, options) / _SIGNATURE
        self._options = (*options, f"-I{path.parent}", f"-I{_standard_headers()}")
        with suppress(Unsupported):
            if re.search(r"<cut(lass|e)/|\"cut(lass|e)/", "".join(self._texts(options))):
                self._options += tuple(library_options("cutlass"))
        self._options = tuple(dict.fromkeys([*self._options, "-default-device"]))

    def _texts(self, options: Sequence[str]) -> Iterable[str]:
        return with_includes([self.path], options).values()

    def kernel_name(self, wanted: str | None, arch: int | str) -> str:
        """The C++ name of the kernel that is wanted, or of the only one."""
        if wanted is not None and wanted.startswith("_Z"):
            return source_name(wanted)
        base, bracket, arguments = (wanted or "").partition("<")
        names = [name for name in self._kernels if f"::{name}".endswith(f"::{base}") or not base]
        if not names:  # it may come from a macro or an included file
            if bracket:
                return str(wanted)
            return source_name(choose_entry(self.path, self._compile("", arch), wanted))
        name = only_kernel(self.path, names)
        if bracket:
            return name + bracket + arguments
        launches = re.findall(
            rf"\b{name.rpartition(':')[2]}\s*(<[^;{{}}]*?>)\s*(?:<<<|\()", code_of(self._original)
        )
        return only_kernel(self.path, [name + each for each in dict.fromkeys(launches)] or [name])

    def code(
        self, name: str, arch: int | str, listed: Sequence[Any], named: Mapping[str, Any]
    ) -> Code:
        """The compiler says which kernel the name is, and what its parameters are."""
        ptx = self._compile(
            f'#line 1 "bl_choice"\n{include_line(self._signature)}'
            f"__device__ auto bl_kernel = &{name};\n"
            f"__device__ bl::signature::Table<decltype({name})> bl_signature;\n",
            arch,
            name,
        )
        entry = "".join(re.findall(r"\bbl_kernel = ([\w$]+)", ptx))
        if entry not in entries(ptx):
            raise LabError(f"{name} is not a __global__ function that {self.path} defines")
        parameters = self._parameters(ptx, entry, self._kernels.get(name.partition("<")[0], []))
        return Code(name, ptx, entry, bind(parameters, listed, named))

    @staticmethod
    def _parameters(ptx: str, entry: str, names: Sequence[str]) -> list[Parameter]:
        untyped, row = ptx_parameters(ptx, entry), struct_dtype(_SIGNATURE, "Parameter")
        initial = "".join(re.findall(r"\.b8 bl_signature\[\d+\] = {(.*?)}", ptx))
        table = bytes(map(int, re.findall(r"\d+", initial))).ljust(1 << 16, b"\0")
        names = names if len(names) == len(untyped) else [""] * len(untyped)
        is_own = [name and names.count(name) == 1 for name in names]
        names = [names[i] if is_own[i] else each.name for i, each in enumerate(untyped)]
        parameters = []
        for name, each in zip(names, np.frombuffer(table, row, len(names), 8), strict=True):
            kind, size, is_pointer = chr(each["kind"]), int(each["bytes"]), bool(each["by_address"])
            if kind == "s":
                parameters.append(Parameter(name, np.dtype("u1"), True, False, default_bytes=size))
            else:
                parameters.append(
                    Parameter(name, np.dtype(f"{kind}{size}"), is_pointer, not is_pointer)
                )
        return parameters

    def _compile(self, tail: str, arch: int | str, name: str = "") -> str:
        """Leaves out each declaration that fails to compile and that the device has no part in."""
        quoted = str(self.path).replace("\\", "\\\\").replace('"', '\\"')
        earlier = ""
        for _ in range(_MOST_ATTEMPTS):
            text = f'{AS_NVCC_DOES}{_MATH_MACROS}#line 1 "{quoted}"\n{self._text}\n{tail}'
            try:
                return compile_ptx(Program(text, (self.path,), self._options), arch)
            except CompileError as error:
                log = str(error)
            places = _ERROR.findall(log)
            failed = [e for e in self._may_be_host if self._has_error(e, places)]
            if (shorter := _without(self._text, failed)) == self._text:
                break
            self._text, earlier = shorter, earlier or log
        files = {file for file, _ in places}
        if files == {"bl_choice"}:
            raise LabError(
                f"{name} does not name one kernel of {self.path}. If it is a template, give its "
                f"arguments, as in --kernel '{name.partition('<')[0]}<float, 128>'\n{log}"
            )
        if files - {os.fspath(self.path), "bl_choice"}:
            log += (
                "\nNVRTC takes no host code in an included file. If that is the cause, put it "
                "under `#ifndef __CUDACC_RTC__`, or check the output of `nvcc -ptx -lineinfo`."
            )
        # What the kernel lacks may be something that was left out for an error of its own.
        raise CompileError(f"{earlier}\n{log}" if earlier and "undefined" in log else log)

    def _has_error(self, declaration: Declaration, places: Iterable[tuple[str, str]]) -> bool:
        start = declaration.end - len(declaration.code.lstrip())
        first, last = (self._text.count("\n", 0, at) + 1 for at in (start, declaration.end))
        return any(file == str(self.path) and first <= int(line) <= last for file, line in places)
