"""The harness around one barrier, as PTX for the executor."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..run.programs import Program, include_line, kernels_for, task_program
from ..spec.card import cuda_target
from ..spec.plan import Task
from .ptx import USUAL_ARCH, compile_ptx, demangled
from .traces import DEVICE_CODE

WIDE_WAVE = 64


@dataclass(frozen=True)
class Target:
    """An NVIDIA architecture, or a header's HIP side on waves of 64."""

    arch: int = USUAL_ARCH
    warp_size: int = 32

    def __str__(self) -> str:
        return f"HIP's waves of {WIDE_WAVE}" if self.is_hip else cuda_target(self.arch)

    @property
    def is_hip(self) -> bool:
        return self.warp_size == WIDE_WAVE


@dataclass(frozen=True)
class Build:
    """A program whose kernels are numbered as its `subjects` are."""

    program: Program
    target: Target
    subjects: tuple[str, ...]

    def ptx(self) -> str:
        return compile_ptx(self.program, self.target.arch)


def build_of(tasks: Sequence[Task], target: Target, moved: Sequence[Task] = ()) -> Build:
    """The usual program of tasks that share their macros, with the checker's own kernels.

    Those of `moved` can also have their counters moved in mid-launch.
    """
    header, subjects = tasks[0].header, tuple(dict.fromkeys(task.subject() for task in tasks))
    kernels, prelude = kernels_for(header.path, header.options), ""
    options = [f"-DBL_IS_KERNEL_BOUNDARY={header.family.is_kernel_boundary:d}"]
    if target.is_hip:
        options += ["-default-device", f"-I{DEVICE_CODE}"]
        threads = include_line(kernels / "platform/hip/threads.cuh").removeprefix("#include")
        prelude = f"#define BL_HIP_THREADS{threads}{include_line(DEVICE_CODE / 'wide_waves.cuh')}"
    usual = task_program(tasks[0], options)
    text = prelude + usual.text.removesuffix(include_line(kernels / header.family.entry_points))
    text += include_line(DEVICE_CODE / "entries.cuh")
    for number, subject in enumerate(subjects):
        text += f"using Subject{number} = {subject};\nBL_CHECK({number}, Subject{number})\n"
        if any(task.subject() == subject for task in moved):
            text += f"BL_CHECK_MOVED({number}, Subject{number})\n"
    return Build(Program(text, usual.files, usual.options), target, subjects)


def barrier_type(ptx: str) -> str:
    """The type that the compiler took for the barrier, less any template arguments."""
    (symbol,) = re.findall(r"\.entry\s+(\w*bl_subject\w+)", ptx)
    name = demangled(symbol).replace("(anonymous namespace)::", "")
    return "".join(re.findall(r"Trial<([\w:]+)", name)[:1])
