"""Python kernels that note what each operation did."""

import numpy as np
from numba import cuda, uint32, uint64

from barrierlab import device as bl


def counts(notes, numbers):
    barriers = cuda.shared.array(2, uint64)
    barrier = bl.pointer(barriers, 1)
    if cuda.threadIdx.x == 0:
        bl.init(barrier, 9)
        bl.inval(barrier)
        bl.init(barrier, numbers[4])
        bl.arrive_count(barrier, 3)
        notes[0] = bl.peek(barrier, 0)
        notes[1] = bl.try_wait(barrier, 0)
        notes[2] = bl.try_wait_if(numbers[0] == 1, barrier, 0)
        notes[3] = bl.try_wait_if(numbers[1] == 1, barrier, 0)
        bl.arrive(barrier)
        notes[4] = bl.peek(barrier, 0)
        notes[5] = bl.try_wait(barrier, 0)


def transactions(notes, numbers):
    barriers = cuda.shared.array(1, uint64)
    tile = cuda.shared.array(8, uint32, alignment=16)
    barrier = bl.pointer(barriers, 0)
    if cuda.threadIdx.x == 0:
        bl.init(barrier, 1)
        bl.expect_tx(barrier, 24)
        bl.arrive(barrier)
        notes[0] = bl.peek(barrier, 0)
        bl.complete_tx(barrier, 24)
        notes[1] = bl.peek(barrier, 0)

        bl.arrive_expect_tx(barrier, 16)
        notes[2] = bl.peek(barrier, 1)
        bl.bulk_copy(barrier, bl.pointer(tile, 0), bl.pointer(numbers, 4), 16)
        bl.wait(barrier, 1)
        notes[3] = tile[3]

        bl.cp_async_16(bl.pointer(tile, 4), bl.pointer(numbers, 12))
        bl.arrive_after_copies(barrier)
        bl.wait(barrier, 2)
        notes[4] = tile[7]


def named(notes, numbers):
    word = cuda.shared.array(1, uint32)
    if cuda.threadIdx.x == 0:
        word[0] = 0
    cuda.syncthreads()
    if cuda.threadIdx.x < 32:
        bl.named_sync(2, 64)
        notes[0] = word[0]
    else:
        start = bl.nanoseconds()
        while bl.nanoseconds() - start < 50_000:
            pass
        word[0] = 7
        bl.named_arrive(numbers[2], 64)


def peers(notes, numbers):
    barriers = cuda.shared.array(2, uint64)
    tile = cuda.shared.array(8, uint32, alignment=16)
    counted, copied = bl.pointer(barriers, 0), bl.pointer(barriers, 1)
    role = bl.cluster_rank() if cuda.threadIdx.x == 0 else 2
    if role < 2:
        bl.init(counted, 3)
        bl.init(copied, 1)
        bl.init_fence()
    bl.cluster_arrive_relaxed()
    bl.cluster_wait()
    if role == 0:
        bl.peer_expect_tx(counted, 1, 8)
        bl.peer_arrive(counted, 1, 3)
        bl.peer_arrive_expect_tx(copied, 1, 16)
    bl.cluster_arrive()
    bl.cluster_wait()
    if role == 1:
        notes[0] = bl.try_wait(counted, 0)
        notes[1] = bl.try_wait(copied, 0)
        bl.complete_tx(counted, 8)
        notes[2] = bl.try_wait(counted, 0)
    bl.cluster_arrive()
    bl.cluster_wait()
    if role == 0:
        tile[7] = numbers[6]
        bl.async_proxy_fence()
        bl.peer_bulk_copy(copied, 1, bl.pointer(tile, 0), bl.pointer(tile, 4), 16)
    if role == 1:
        bl.wait_for_peers(copied, 0)
        notes[3] = tile[3]
    bl.cluster_arrive()
    bl.cluster_wait()


def notes_of(name, count):
    """Called in the worker."""
    notes = cuda.to_device(np.full(count, 99, "u4"))
    numbers = cuda.to_device(np.arange(16, dtype="u4"))
    kernel = cuda.jit(globals()[name])
    if name == "peers":
        bl.launch_clusters(kernel, 1, 2, 64, notes, numbers)
    else:
        kernel[1, 64](notes, numbers)
    return notes.copy_to_host().tolist()
