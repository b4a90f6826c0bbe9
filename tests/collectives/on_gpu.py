"""Runs inside the worker."""

import cupy
import numpy as np

from barrierlab.run.gpu import gpu
from barrierlab.spec.card import Shape


def launch_in_turn(built, calls, mode="plain"):
    module = gpu().load(built)
    state, results = np.uint64(module.address("the_state")), []
    for blocks, threads, count, values in calls:
        with gpu().stream() as on:
            on_card = cupy.asarray(values.view("u1"))
            arguments = [state, on_card, np.int32(count)]
            module.function("run").launch(Shape(blocks, threads), arguments, on, mode)
            gpu().wait(on)
            results.append(on_card.get().view(values.dtype))
    return results
