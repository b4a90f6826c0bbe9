"""Compiles every barrier with the NVRTC of the Python that runs this, and prints its version."""

from barrierlab.run.compiler import compile_all, compile_program, nvrtc
from barrierlab.run.programs import program_of, trial_program
from barrierlab.spec.catalogue import find
from barrierlab.spec.plan import trial_at

if __name__ == "__main__":
    trials = [trial_at(header, header.family.examples()[0]) for header in find()]
    # NVSHMEM's own headers need a later compiler.
    programs = [trial_program(trial) for trial in trials if trial.header.needs != "nvshmem"]
    assert all(b"bl_minimal" in path.read_bytes() for path in compile_all(programs, "sm_90"))
    compile_program(program_of(body="#include <crt/host_defines.h>"), "sm_90")
    print(nvrtc().version)
