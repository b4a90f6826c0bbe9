"""python from_cute.py: the kernel of smooth.cuh, in CuTe DSL."""

import cutlass
from cutlass import cute

from barrierlab.dsl.cute import grid_init, grid_sum, grid_sync, launch, new_state


@cute.kernel
def smooth(x: cute.Tensor, steps: cutlass.Int32, state: cute.Tensor):
    grid_init(state)
    threads = cute.arch.block_dim()[0]
    n = cute.arch.grid_dim()[0] * threads
    i = cute.arch.block_idx()[0] * threads + cute.arch.thread_idx()[0]
    for step in range(steps):
        ring = step % 2 * n
        mine = x[ring + (i + n - 1) % n] + x[ring + (i + 1) % n]
        x[(step + 1) % 2 * n + i] = mine * n / grid_sum(mine)
        grid_sync()


@cute.jit
def run(x: cute.Tensor, steps: cutlass.Int32, state: cute.Tensor):
    launch(smooth(x, steps, state), (cute.size(x) // 512, 1, 1), (256, 1, 1))


if __name__ == "__main__":
    import cupy

    blocks = cupy.cuda.Device().attributes["MultiProcessorCount"]
    x = cupy.arange(2 * blocks * 256, dtype="float32")
    run(cute.runtime.from_dlpack(x), 10, new_state())
    print(*x[:2].get())
