"""Runs inside the worker."""

import cupy
import numpy as np

from barrierlab.families import Shape
from barrierlab.gpu import driver


def launches(built, calls):
    """Each call is (blocks, threads, rounds, values). All share one state, never reset."""
    module = driver.load(built)
    state, results = np.uint64(module.address("the_state")), []
    for blocks, threads, rounds, values in calls:
        with driver.stream() as on:
            on_card = cupy.asarray(values)
            arguments = [state, on_card, np.int32(rounds)]
            module.kernel("run").launch(Shape(blocks, threads), arguments, on)
            driver.wait(on)
            results.append(on_card.get())
    return results
