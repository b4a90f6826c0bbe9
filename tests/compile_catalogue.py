"""Compiles every barrier with the NVRTC of the Python that runs this, and prints its version."""

from barrierlab.checking.points import points_of
from barrierlab.run.compiler import compile_all, compile_program, nvrtc
from barrierlab.run.programs import program_of, task_program
from barrierlab.spec.catalogue import find
from barrierlab.spec.plan import task_at

if __name__ == "__main__":
    tasks = [task_at(header, points_of(header.family)[0]) for header in find()]
    # NVSHMEM's own headers need a later compiler.
    programs = [task_program(task) for task in tasks if task.header.needs != "nvshmem"]
    assert all(b"bl_minimal" in path.read_bytes() for path in compile_all(programs, "sm_90"))
    compile_program(program_of(body="#include <crt/host_defines.h>"), "sm_90")
    print(nvrtc().version)
