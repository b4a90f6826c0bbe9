"""python from_triton.py: the kernel of smooth.cuh, in Triton."""

import triton
import triton.language as tl

from barrierlab.dsl.triton import grid_init, grid_sum, grid_sync, launch, new_state


@triton.jit
def smooth(x, steps, state, BLOCK: tl.constexpr):
    grid_init(state)
    n = tl.num_programs(0) * BLOCK
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    for step in range(steps):
        ring = x + step % 2 * n
        mine = tl.load(ring + (i + n - 1) % n) + tl.load(ring + (i + 1) % n)
        tl.store(x + (step + 1) % 2 * n + i, mine * n / grid_sum(mine))
        grid_sync()


if __name__ == "__main__":
    import torch

    blocks = torch.cuda.get_device_properties().multi_processor_count
    x = torch.arange(2 * blocks * 256, dtype=torch.float32, device="cuda")
    launch(smooth, blocks, x, 10, new_state(), BLOCK=256)
    print(*x[:2].tolist())
