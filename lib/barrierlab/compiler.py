"""Compiling with NVRTC or hipRTC. Neither needs a GPU, and both have the same C interface."""

import ctypes
import json
import os
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cuda import pathfinder

from .errors import LabError, Unsupported
from .paths import cache_dir, include_dir
from .plan import Trial
from .sources import digest, with_includes, without_byte_order_marks
from .worker import Worker

CUDA_ARCHS = ("sm_75", "sm_80", "sm_90", "sm_100", "sm_120")
HIP_ARCHS = ("gfx90a", "gfx942", "gfx1100")
# Longer than the host's own deadline, so that the host can say where a hung kernel stands.
POLL_TIMEOUT_MS = 20_000
MAX_COMPILERS = 12
# Optional header libraries: a file that shows one is there, and where else it may be.
_LIBRARIES = {"cutlass": ("cutlass/arch/barrier.h", "CUTLASS_PATH")}


class CompileError(LabError):
    """The compiler's own messages, which name the file and line."""


@dataclass(frozen=True)
class Program:
    """Source text. `files` are the local files that it includes, whose edits must recompile it."""

    text: str
    files: tuple[Path, ...]
    options: tuple[str, ...] = ()


def program_of(*headers: str | Path, body: str = "", options: Sequence[str] = ()) -> Program:
    """Includes each header, by path or by its name under kernels/, before `body`."""
    files = tuple(include_dir() / header for header in headers)
    includes = "".join(f'#include "{file.as_posix()}"\n' for file in files)
    return Program(includes + body, files, (f"-DBL_TIMEOUT_MS={POLL_TIMEOUT_MS}", *options))


def trial_program(trial: Trial, options: Sequence[str] = ()) -> Program:
    """The harness's kernels around one barrier."""
    header, family = trial.header, trial.header.family
    *harness, entry_points = family.includes
    mode = "loaded" if family.is_loaded(trial.point) else "bare"
    body = (
        f"using Subject = {trial.subject()};\n"
        f"constexpr auto mode = bl::harness::Mode::{mode};\n"
        f"#define BL_BOUNDS {family.launch_bounds}\n"
        f'#include "{entry_points}"\n'
    )
    libraries = sorted({header.needs, family.needs(trial.point)} - {""})
    needs = [option for name in libraries for option in _library_options(name)]
    needs += [f"-D{macro}" for macro in family.defines(trial.point)]
    program = program_of(*harness, header.path, body=body, options=(*needs, *options))
    return Program(program.text, (*program.files, include_dir() / entry_points), program.options)


def nvshmem_headers() -> Path:
    if folder := pathfinder.find_nvidia_header_directory("nvshmem"):
        return Path(folder)
    raise Unsupported("needs NVSHMEM: install barrierlab[nvshmem]")


def _library_options(name: str) -> tuple[str, ...]:
    if name == "nvshmem":
        return (f"-I{nvshmem_headers()}", "-rdc=true", "-default-device")
    if name not in _LIBRARIES:
        raise LabError(f"`needs: {name}` must be one of: {', '.join(_LIBRARIES)}, nvshmem")
    marker, variable = _LIBRARIES[name]
    for root in filter(None, (os.environ.get(variable), sys.prefix)):
        if Path(root, "include", marker).is_file():
            nvrtc()  # tells the path finder where to look, before it remembers a miss
            # CUTLASS names libcu++ as cccl/cuda/std/..., from the folder above.
            cccl = Path(pathfinder.find_nvidia_header_directory("cccl") or root)
            return (f"-I{Path(root, 'include')}", f"-I{cccl.parent}", "-default-device")
    raise Unsupported(f"needs {name}: install it from conda-forge, or set {variable}")


def _strings(texts: Iterable[str]) -> ctypes.Array[ctypes.c_char_p]:
    encoded = [text.encode() for text in texts]
    return (ctypes.c_char_p * len(encoded))(*encoded)


class _Rtc:
    def __init__(self, prefix: str, path: str, folders: Iterable[str | None]) -> None:
        self._prefix, self._library = prefix, ctypes.CDLL(path)
        self._options = ["-std=c++17", *(f"-I{f}" for f in (include_dir(), *folders) if f)]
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

    def compile(self, program: Program, options: Sequence[str], output: str) -> bytes:
        handle = ctypes.c_void_p()
        clean = without_byte_order_marks(program.files)  # NVRTC takes one for a stray token
        headers = len(clean), _strings(clean.values()), _strings(clean)
        self._call(
            "CreateProgram", ctypes.byref(handle), program.text.encode(), b"harness", *headers
        )
        try:
            array = _strings([*self._options, *options])
            if self._call("CompileProgram", handle, len(array), array):
                log = self._fetch(handle, "ProgramLog").decode(errors="replace")
                raise CompileError(log.rstrip("\0\n"))
            return self._fetch(handle, output)
        finally:
            self._call("DestroyProgram", ctypes.byref(handle))


@cache
def nvrtc() -> _Rtc:
    if Path(sys.prefix, "conda-meta").is_dir():
        # The path finder looks there, and an environment that was never activated has not set it.
        os.environ["CONDA_PREFIX"] = sys.prefix
    try:
        path = pathfinder.load_nvidia_dynamic_lib("nvrtc").abs_path
    except pathfinder.DynamicLibNotFoundError:
        raise Unsupported("NVRTC is not installed: see the README's install step") from None
    folders = map(pathfinder.find_nvidia_header_directory, ("cudart", "cccl"))
    return _Rtc("nvrtc", str(path), [*folders, str(include_dir() / "platform/rtc")])


@cache
def hiprtc() -> _Rtc:
    for root in filter(None, (sys.prefix, os.environ.get("ROCM_PATH"))):
        if Path(root, "lib/libhiprtc.so").exists():
            return _Rtc("hiprtc", str(Path(root, "lib/libhiprtc.so")), ())
    raise Unsupported("hipRTC is not installed: install hip-runtime-amd, or set ROCM_PATH")


def _cache_path(program: Program, key: Sequence[str]) -> Path:
    texts = with_includes(program.files).values()
    return cache_dir() / digest([json.dumps([key, program.options]), program.text, *texts])[:32]


def cached(program: Program, key: Sequence[str], build: Callable[[], bytes]) -> Path:
    """The file that `build` gives, built again whenever the program or an included file changed."""
    path = _cache_path(program, key)
    if not path.exists():
        binary = build()
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            partial.write(binary)
        Path(partial.name).replace(path)
    return path


def compile_program(program: Program, arch: str, *, ptx: bool = False) -> Path:
    """The cubin, PTX or AMD code object for an architecture such as `sm_90` or `gfx942`."""
    if arch.startswith("gfx"):
        rtc, option, output = hiprtc(), f"--offload-arch={arch}", "Code"
    else:
        rtc, option, output = nvrtc(), f"-arch={arch}", "PTX" if ptx else "CUBIN"
    options = (option, *program.options)
    return cached(
        program, (rtc.version, arch, output), lambda: rtc.compile(program, options, output)
    )


def compile_all(programs: Iterable[Program], arch: str) -> list[Path]:
    """Each program's cubin. Processes share the work, because NVRTC's threads wait on its locks."""
    programs = list(programs)
    paths = {p: _cache_path(p, (nvrtc().version, arch, "CUBIN")) for p in dict.fromkeys(programs)}
    missing = deque(program for program, path in paths.items() if not path.exists())

    def work(worker: Worker) -> None:
        worker.call("os:nice", 10)  # whatever is being timed meanwhile keeps its core
        with suppress(IndexError):
            while program := missing.popleft():
                paths[program] = worker.call(f"{__name__}:compile_program", program, arch)

    workers = [Worker() for _ in range(min(len(missing), os.cpu_count() or 1, MAX_COMPILERS))]
    with ThreadPoolExecutor(MAX_COMPILERS) as pool:
        try:
            for job in as_completed(pool.submit(work, worker) for worker in workers):
                job.result()
        finally:
            missing.clear()
            for worker in workers:
                worker.stop()
    return [paths[program] for program in programs]
