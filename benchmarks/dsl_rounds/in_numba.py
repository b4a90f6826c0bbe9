"""The twins of rounds.cu in numba-cuda."""

from barrierlab.dsl.numba import grid_init, grid_sum, grid_sync

# isort: split
from numba import cuda, float32, int32, uint32


@cuda.jit
def bare(x, rounds, state):
    grid_init(state)
    for _ in range(rounds):
        grid_sync()
    x[cuda.grid(1)] = rounds


@cuda.jit
def with_data(x, rounds, state):
    grid_init(state)
    n = int32(cuda.gridsize(1))
    mine = int32(cuda.grid(1))
    theirs = int32((mine + cuda.blockDim.x) % n)
    for done in range(rounds):
        x[uint32((~done & 1) * n + mine)] = x[uint32((done & 1) * n + theirs)] + float32(1)
        grid_sync()


@cuda.jit
def float_sum(x, rounds, state):
    grid_init(state)
    scale = float32(1) / float32(cuda.gridsize(1))
    step = x[cuda.grid(1)] + float32(1)
    mean = float32(0)
    for _ in range(rounds):
        mean = grid_sum(mean + step) * scale
    x[cuda.grid(1)] = mean
