"""Runs a kernel of operations.cuh. Called in the worker."""

import cupy

from barrierlab.run.gpu import gpu
from barrierlab.spec.card import Shape


def notes_of(binary, name):
    notes, numbers = cupy.zeros(32, "u4"), cupy.arange(16, dtype="u4")
    cupy.cuda.Device().synchronize()
    shape = Shape(3, 64, cluster=3) if name.startswith(("peer", "bad_rank")) else Shape(1, 64)
    gpu().load(binary).function(name).launch(shape, [notes, numbers], gpu().stream())
    gpu().wait(gpu().stream(), 10)
    count, *values = notes.get().tolist()
    return values[:count]
