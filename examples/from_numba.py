"""python from_numba.py: the kernel of smooth.cuh, in numba-cuda."""

import numpy as np
from numba import cuda

from barrierlab.dsl.numba import grid_init, grid_sum, grid_sync, launch, new_state


@cuda.jit
def smooth(x, steps, state):
    grid_init(state)
    n, i = cuda.gridsize(1), cuda.grid(1)
    for step in range(steps):
        ring = step % 2 * n
        mine = x[ring + (i + n - 1) % n] + x[ring + (i + 1) % n]
        x[(step + 1) % 2 * n + i] = mine * n / grid_sum(mine)
        grid_sync()


if __name__ == "__main__":
    blocks = cuda.get_current_device().MULTIPROCESSOR_COUNT
    x = cuda.to_device(np.arange(2 * blocks * 256, dtype=np.float32))
    launch(smooth, blocks, 256, x, 10, new_state())
    print(*x.copy_to_host()[:2])
