"""The twins of rounds.cu in Triton, on our primitives or on Inductor's barrier."""

import triton
import triton.language as tl
from torch._inductor.runtime.triton_helpers import x_grid_barrier

from barrierlab.dsl.triton import grid_init, grid_sum, grid_sync


@triton.jit
def meet(state, OURS: tl.constexpr):
    if OURS:
        grid_sync()
    else:
        x_grid_barrier(state.to(tl.pointer_type(tl.uint32)))


@triton.jit(do_not_specialize=["rounds"])
def bare(x, rounds, state, THREADS: tl.constexpr, BLOCKS: tl.constexpr, OURS: tl.constexpr):
    if OURS:
        grid_init(state)
    for _ in range(rounds):
        meet(state, OURS)
    tl.store(x + tl.program_id(0) * THREADS + tl.arange(0, THREADS), rounds)


@triton.jit(do_not_specialize=["rounds"])
def with_data(x, rounds, state, THREADS: tl.constexpr, BLOCKS: tl.constexpr, OURS: tl.constexpr):
    if OURS:
        grid_init(state)
    n = BLOCKS * THREADS
    mine = tl.program_id(0) * THREADS + tl.arange(0, THREADS)
    theirs = (mine + THREADS) % n
    for done in range(rounds):
        tl.store(x + (~done & 1) * n + mine, tl.load(x + (done & 1) * n + theirs) + 1)
        meet(state, OURS)


@triton.jit
def sum_as_inductor_does(value, turn, state, BLOCKS: tl.constexpr):
    """Each program stores its partial sum, and adds up all of them after the barrier."""
    ROOM: tl.constexpr = triton.next_power_of_2(BLOCKS)
    partials = (state + 1024).to(tl.pointer_type(tl.float32)) + turn * ROOM
    tl.store(partials + tl.program_id(0), tl.sum(value))
    meet(state, False)
    blocks = tl.arange(0, ROOM)
    return tl.sum(tl.load(partials + blocks, blocks < BLOCKS, other=0.0))


@triton.jit(do_not_specialize=["rounds"])
def float_sum(x, rounds, state, THREADS: tl.constexpr, BLOCKS: tl.constexpr, OURS: tl.constexpr):
    if OURS:
        grid_init(state)
    mine = tl.program_id(0) * THREADS + tl.arange(0, THREADS)
    step = tl.load(x + mine) + 1
    mean = 0.0
    for done in range(rounds):
        if OURS:
            total = grid_sum(mean + step)
        else:
            total = sum_as_inductor_does(mean + step, done & 1, state, BLOCKS)
        mean = total * (1.0 / (BLOCKS * THREADS))
    tl.store(x + mine, mean)
