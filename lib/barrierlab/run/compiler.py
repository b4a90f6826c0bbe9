"""Compiling with NVRTC or hipRTC. Neither needs a GPU, and both have the same C interface."""

import ctypes
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from cuda import pathfinder

from ..spec.card import Card
from ..spec.errors import CompileError, KernelLost, Unsupported
from ..spec.paths import include_dir
from ..spec.sources import with_includes
from .cache import cached
from .programs import Program, without_byte_order_marks
from .worker import Worker

MAX_COMPILERS = 12
_NO_CRT = "\nInstall nvidia-cuda-crt for that header, or under CUDA 12 nvidia-cuda-nvcc-cu12."


def _strings(texts: Iterable[str]) -> ctypes.Array[ctypes.c_char_p]:
    encoded = [os.fsencode(text) for text in texts]
    return (ctypes.c_char_p * len(encoded))(*encoded)


class Compiler:
    def __init__(self, prefix: str, library: str, folders: Iterable[str | None]) -> None:
        self._prefix, self._library = prefix, ctypes.CDLL(library)
        self.options = ["-std=c++17", *(f"-I{f}" for f in (include_dir(), *folders) if f)]
        major, minor = ctypes.c_int(), ctypes.c_int()
        self._call("Version", ctypes.byref(major), ctypes.byref(minor))
        self.version = f"{prefix} {major.value}.{minor.value}"

    def _call(self, name: str, *arguments: object) -> int:
        return int(getattr(self._library, self._prefix + name)(*arguments))

    def _fetch(self, handle: ctypes.c_void_p, what: str) -> bytes:
        size = ctypes.c_size_t()
        self._call(f"Get{what}Size", handle, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        self._call(f"Get{what}", handle, buffer)
        return buffer.raw

    def compile(self, program: Program, target: str, ptx: bool) -> tuple[bytes, list[Path]]:
        """The code, and the files that the compiler says it read."""
        with tempfile.NamedTemporaryFile() as log:
            if self._prefix == "hiprtc":
                listing = ["-Xclang", "-header-include-file", "-Xclang", log.name]
                code = self._compile(program, [f"--offload-arch={target}", *listing], "Code")
                names = log.read().splitlines()
            else:
                # NVRTC has no -M, but its front end's listing marks each file that it enters.
                options = [f"-arch={target}", f"-Xcudafe=--list={log.name}"]
                code = self._compile(program, options, "PTX" if ptx else "CUBIN")
                names = re.findall(rb'\nL \d+ "(.*)" 1', log.read())
        read = [Path(os.fsdecode(re.sub(rb"\\(.)", rb"\1", name))) for name in {*names}]
        return code, [*read, *with_includes(program.files, program.options)]

    def _compile(self, program: Program, options: list[str], output: str) -> bytes:
        handle, text = ctypes.c_void_p(), os.fsencode(program.text)
        clean = without_byte_order_marks(program)  # NVRTC takes one for a stray token
        headers = len(clean), _strings(clean.values()), _strings(clean)
        self._call("CreateProgram", ctypes.byref(handle), text, b"harness", *headers)
        try:
            # The user's folders come first, so that their copy of a header wins over ours.
            # CPATH, which NVRTC ignores, comes last: it may hold another CUDA's headers.
            inherited = [f"-I{f}" for f in os.environ.get("CPATH", "").split(os.pathsep) if f]
            array = _strings([*program.options, *self.options, *options, *inherited])
            if self._call("CompileProgram", handle, len(array), array):
                log = self._fetch(handle, "ProgramLog").decode(errors="replace")
                advice = _NO_CRT if 'open source file "crt/' in log else ""
                raise CompileError(log.rstrip("\0\n") + advice)
            return self._fetch(handle, output)
        finally:
            self._call("DestroyProgram", ctypes.byref(handle))


@cache
def nvrtc() -> Compiler:
    try:
        path = pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path
    except pathfinder.DynamicLibNotFoundError:
        raise Unsupported("NVRTC is not installed: see the README's install step") from None
    cudart, cccl = map(pathfinder.find_nvidia_header_directory, ("cudart", "cccl"))
    crt = cudart and f"{cudart}/../../cuda_nvcc/include"  # where CUDA 12's wheels keep crt/
    return Compiler("nvrtc", str(path), [cudart, cccl, crt, str(include_dir() / "platform/rtc")])


@cache
def hiprtc() -> Compiler:
    for root in filter(None, (os.environ.get("ROCM_PATH"), sys.prefix, "/opt/rocm")):
        if Path(root, "lib/libhiprtc.so").exists():
            return Compiler("hiprtc", str(Path(root, "lib/libhiprtc.so")), ())
    raise Unsupported("hipRTC is not installed: install hip-runtime-amd, or set ROCM_PATH")


def compiler_for(target: str) -> Compiler:
    return hiprtc() if target.startswith("gfx") else nvrtc()


def _key(program: Program, target: str, ptx: bool) -> object:
    return compiler_for(target).version, compiler_for(target).options, program, target, ptx


def compile_program(program: Program, target: str, *, ptx: bool = False) -> Path:
    """The cubin, PTX or AMD code object for a target such as `sm_90` or `gfx942`."""
    key = _key(program, target, ptx)
    return cached(key, lambda: compiler_for(target).compile(program, target, ptx))


def _compile_in_worker(program: Program, target: str) -> tuple[bytes, list[Path]]:
    os.nice(max(10 - os.nice(0), 0))  # whatever is being timed meanwhile keeps its core
    return compiler_for(target).compile(program, target, False)


def compile_all(programs: Sequence[Program], target: str) -> list[Path]:
    """Each program's binary. Processes share the work, since NVRTC's threads wait on its locks."""
    keyed = [(program, _key(program, target, False)) for program in dict.fromkeys(programs)]
    untaken, paths = iter(keyed), dict[Program, Path]()

    def work(worker: Worker) -> None:
        """The worker's process starts only for a program that nobody else has compiled or begun."""
        for program, key in untaken:
            paths[program] = cached(key, partial(worker.call, _compile_in_worker, program, target))

    workers = [Worker() for _ in range(min(len(keyed), os.cpu_count() or 1, MAX_COMPILERS))]
    with ThreadPoolExecutor(MAX_COMPILERS) as pool:
        try:
            for job in as_completed(pool.submit(work, worker) for worker in workers):
                job.result()
        except KernelLost as lost:
            raise CompileError(f"the compiler did not finish: {lost}") from None
        finally:
            keyed.clear()  # so that no thread takes another
            for worker in workers:
                worker.close()
    return [paths[program] for program in programs]


def build(card: Card, *programs: Program) -> list[Path]:
    """Each program's binary for this card. HIP code cannot ask for its clocks' rates."""
    if card.backend == "hip":
        rates = {"WALL": card.wall_clock_khz, "SHADER": 1000 * card.clock_mhz}
        macros = tuple(f"-DBL_{clock}_CLOCK_KHZ={khz}" for clock, khz in rates.items())
        programs = tuple(replace(each, options=each.options + macros) for each in programs)
    if len({*programs}) == 1:
        return [compile_program(programs[0], card.target)] * len(programs)
    return compile_all(programs, card.target)
