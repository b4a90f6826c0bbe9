from typing import Any

from numba import cuda, uint32, uint64

from barrierlab import device as bl

STAGES = 2


def pass_rows(totals: Any, items: int) -> None:
    """Warp 0 passes `items` rows of numbers to warp 1, which adds them up."""
    full = cuda.shared.array(STAGES, uint64)
    empty = cuda.shared.array(STAGES, uint64)
    rows = cuda.shared.array((STAGES, 32), uint32)
    thread = cuda.threadIdx.x
    lane = thread & 31
    if thread < STAGES:
        bl.init(bl.pointer(full, thread), 32)
        bl.init(bl.pointer(empty, thread), 32)
    bl.named_sync(0, 64)

    start = bl.nanoseconds()
    total = uint64(0)
    if thread < 32:
        for lap in range(uint32(items // STAGES)):
            for stage in range(STAGES):
                bl.wait(bl.pointer(empty, stage), lap + 1)  # the first lap passes at once
                rows[stage, lane] = lap + lane
                bl.arrive(bl.pointer(full, stage))
    else:
        for lap in range(uint32(items // STAGES)):
            for stage in range(STAGES):
                bl.wait(bl.pointer(full, stage), lap)
                total += rows[stage, 31 - lane]
                bl.arrive(bl.pointer(empty, stage))
        totals[lane] = total
        totals[32 + lane] = bl.nanoseconds() - start
