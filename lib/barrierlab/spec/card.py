"""What planning needs to know of a GPU, whether it is here or was recorded, and of a launch."""

from dataclasses import dataclass


def cuda_target(arch: int) -> str:
    return f"sm_{arch}"


@dataclass(frozen=True)
class Card:
    """On an AMD card, `arch` is 0, an SM is a compute unit and a warp is a wavefront."""

    name: str
    arch: int
    sm_count: int
    clock_mhz: int
    threads_per_sm: int
    blocks_per_sm: int
    shared_bytes_per_block: int
    l2_bytes: int
    driver: str
    vendor: str = "NVIDIA"
    backend: str = "cuda"
    target: str = ""
    warp_size: int = 32
    wall_clock_khz: int = 1_000_000

    def __post_init__(self) -> None:
        object.__setattr__(self, "target", self.target or cuda_target(self.arch))

    def resident_blocks(self, threads: int) -> int:
        """The most blocks that fit at once, if registers and shared memory set no lower limit."""
        warps, room = -(-threads // self.warp_size), self.threads_per_sm // self.warp_size
        return self.sm_count * min(self.blocks_per_sm, room // warps)


@dataclass(frozen=True)
class Shape:
    """One launch. `cluster` is blocks per cluster, or 0; `payload_bytes` sizes `Run::payload`."""

    blocks: int
    threads: int
    payload_bytes: int = 0
    shared_bytes: int = 0
    cluster: int = 0
    # How `blocks` and `threads` are folded into a second and third dimension.
    grid_yz: tuple[int, int] = (1, 1)
    block_yz: tuple[int, int] = (1, 1)

    @property
    def dimensions(self) -> tuple[int, ...]:
        """The grid's x, y and z, then the block's."""
        pairs = (self.blocks, self.grid_yz), (self.threads, self.block_yz)
        return tuple(size for total, (y, z) in pairs for size in (total // (y * z), y, z))
