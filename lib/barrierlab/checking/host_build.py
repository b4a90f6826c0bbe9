"""Compiling the model, and a barrier to run under it, with the host's C++ compiler."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from ..run.cache import cached
from ..run.programs import Program, program_of
from ..spec.errors import CompileError, Unsupported
from ..spec.paths import include_dir
from ..spec.plan import Trial
from ..spec.sources import with_includes

COMPILE_DEADLINE_S = 60
_COMMON = ("-std=c++17", "-DBL_HOST", "-shared", "-fPIC", "-pipe", "-fno-exceptions", "-w")
# The fortified longjmp refuses to change stacks.
_MODEL = (
    "-O2",
    "-U_FORTIFY_SOURCE",
    "-fno-semantic-interposition",
    "-Wl,-Bsymbolic",
    "-ldl",
    "-lrt",
)
# The sanitizer's hooks without its library, which the model replaces. -Og keeps each access as
# it is written.
_SUBJECT = (
    *("-Og", "-g1", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-gnu-unique"),
    *("-fsanitize=thread", "-nodefaultlibs", "-fno-threadsafe-statics", "-Wl,-z,relro"),
    "--param=tsan-distinguish-volatile=1",
    "--param=tsan-instrument-func-entry-exit=0",
)


@cache
def _compiler_version() -> str:
    for tool in ("g++", "addr2line"):
        if shutil.which(tool) is None:
            raise Unsupported(f"needs {tool} on the PATH: install GCC 11 or later, with binutils")
    return subprocess.check_output(["g++", "--version"], text=True)


def _build(program: Program, options: Sequence[str]) -> Path:
    version = _compiler_version()
    folders = (include_dir(), include_dir() / "platform/host/include")
    options = (*_COMMON, *options, *(f"-I{folder}" for folder in folders))

    def build() -> tuple[bytes, Iterable[Path]]:
        with tempfile.TemporaryDirectory() as folder:
            command = ["g++", "-xc++", "-", *options, *program.options, "-o", f"{folder}/out"]
            try:
                done = subprocess.run(
                    command,
                    input=os.fsencode(program.text),
                    capture_output=True,
                    timeout=COMPILE_DEADLINE_S,
                )
            except subprocess.TimeoutExpired:
                raise CompileError(f"g++ did not end in {COMPILE_DEADLINE_S} s") from None
            if done.returncode:
                raise CompileError(done.stderr.decode(errors="replace"))
            return Path(folder, "out").read_bytes(), with_includes(program.files)

    return cached((program, version, options), build)


def build_model() -> Path:
    return _build(program_of("platform/host/model/entry.cpp"), _MODEL)


def build_subject(trial: Trial) -> Path:
    """The harness's checking loop around one barrier."""
    body = f'using Subject = {trial.subject()};\n#include "harness/host.cuh"\n'
    program = program_of(trial.header.family.harness, trial.header.path, body=body)
    files = (*program.files, include_dir() / "harness/host.cuh")
    return _build(Program(program.text, files, program.options), _SUBJECT)
