"""The kernels of rings.cuh, for the executor and for a GPU."""

from pathlib import Path

import numpy as np

from barrierlab.checking.executor import Machine, Module
from barrierlab.run.compiler import compile_program
from barrierlab.run.programs import library_options, program_of
from barrierlab.spec.catalogue import find

RINGS = Path(__file__).with_name("rings.cuh")
BARRIERS = [h.name for h in find("grid/*") if h.launch == "plain" and h.orders != "nothing"]
GROUPS = ["NamedBarrierGroup<64, 32>", "SoftwareBarrierGroup<64, 32>"]


def machine_for(program, arch="sm_90"):
    return Machine(Module(compile_program(program, arch, ptx=True).read_text().rstrip("\0")))


def turned(values):
    return np.roll(values, -3 * 37, axis=-1)


def whole_grid(name, barrier=None):
    (header,) = find(name)
    body = f"""using Barrier = {barrier or header.instance({})};
__device__ Barrier::State the_state;
extern "C" __global__ void run(Barrier::State* state, unsigned* values, int n) {{
  whole_grid<Barrier>(state, values, n);
}}"""
    options = library_options(header.needs) if header.needs else []
    return program_of(header.path, RINGS, body=body, options=options)


def two_heads(group):
    body = f"""__device__ bl::TallyPages the_state[2];
extern "C" __global__ void run(bl::TallyPages* states, unsigned* values, int) {{
  consumers_of_two_heads<bl::{group}>(states, values);
}}"""
    return program_of("support/warp_groups.cuh", RINGS, body=body)
