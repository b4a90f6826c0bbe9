"""What planning needs to know of a GPU, whether it is here or was recorded."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Card:
    name: str
    arch: int
    sm_count: int
    clock_mhz: int
    threads_per_sm: int
    blocks_per_sm: int
    shared_bytes_per_block: int
    l2_bytes: int
    driver: str

    def resident_blocks(self, threads: int) -> int:
        """The most blocks that fit at once, if registers and shared memory set no lower limit."""
        warps = -(-threads // 32)
        return self.sm_count * min(self.blocks_per_sm, self.threads_per_sm // 32 // warps)
