"""Kernel boundaries: each round is a launch."""

from .base import Family
from .grid import Grid


class Launch(Grid):
    name = "launch"
    trial = "LaunchTrial"
    baseline = "launch/stream"
    runner = "barrierlab.gpu.chain:Chain"
    defaults = Family.defaults

    @property
    def includes(self) -> tuple[str, ...]:
        return (self.harness, "harness/launch_kernels.cuh")


FAMILY = Launch()
