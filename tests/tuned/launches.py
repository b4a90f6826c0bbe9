"""Runs inside the worker."""

import cupy
import numpy as np

from barrierlab.run.gpu import gpu
from barrierlab.spec.card import Shape


def launches(built, calls):
    """Each call is (blocks, threads, rounds, values). All share one state, never reset."""
    module = gpu().load(built)
    state, results = np.uint64(module.address("the_state")), []
    for blocks, threads, rounds, values in calls:
        with gpu().stream() as on:
            on_card = cupy.asarray(values)
            arguments = [state, on_card, np.int32(rounds)]
            module.function("run").launch(Shape(blocks, threads), arguments, on)
            gpu().wait(on)
            results.append(on_card.get())
    return results
